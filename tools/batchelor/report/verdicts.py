"""Whether the fields were resolved and stationary in the averaging window."""

import math
from dataclasses import dataclass, replace

import xarray as xr

from .._errors import NotRecorded
from .._window import Estimate, Scalar
from .study import Study

# Those of the solver's own warnings.
FLOW_LIMIT = 1.0
SCALAR_LIMIT = 1.5
# Of the grid error, which is about the relative error in χ: what SCALAR_LIMIT is meant to ensure.
ERROR_LIMIT = 0.02
# Of a mean source against its sink, which are equal over a long stationary window.
IMBALANCE = 0.25


@dataclass(frozen=True)
class Verdict:
    label: str
    good: bool
    text: str


def _judge(label: str, symbol: str, values: xr.DataArray, limit: float, grid: str) -> Verdict:
    least = float(values.min())
    if not 0 < least < math.inf:
        return Verdict(label, False, f"no verdict: {symbol} is undefined without dissipation.")
    if least >= limit:
        return Verdict(
            label, True, f"resolved: {symbol} ≥ {least:.2f}, and the limit is {limit:g}."
        )
    advice = f"{grid} must be {math.ceil(100 * limit / least) / 100:.2f} times as large"
    text = f"under-resolved: {symbol} falls to {least:.2f}, and the limit is {limit:g}; {advice}."
    return Verdict(label, False, text)


def _judge_adapting(label: str, scalar: Scalar) -> Verdict:
    """By its grid error. kmax·η_B is no guide before the smallest scales form, or after."""
    series, tolerance = scalar.window.series, scalar.settings["refine_tolerance"]
    try:
        error = scalar.grid_error().sel(time=series["time"])
    except NotRecorded:
        return Verdict(label, False, "no verdict: a grid that adapts is judged by output.budgets.")
    if not error.count():
        return Verdict(label, False, "no verdict: the grid error is undefined without dissipation.")
    refine = series[f"{scalar.name}.refine"]
    held, most = float(error.where(refine == scalar.refine).max()), float(error.max())
    if held > tolerance:
        text = (
            f"the grid error reaches {held:.2g} at max_refine, and the tolerance is {tolerance:g}"
        )
        return Verdict(label, False, f"under-resolved: {text}; max_refine must be larger.")
    text = f"the grid error reaches {most:.2g}, and the limit is {ERROR_LIMIT:g}"
    if most > ERROR_LIMIT:
        advice = "refine_tolerance must be smaller, unless memory held the grid back"
        return Verdict(label, False, f"under-resolved: {text}; {advice}.")
    span = " to ".join(f"{value:g}" for value in sorted({int(refine.min()), int(refine.max())}))
    return Verdict(label, True, f"resolved on refine {span}: {text}.")


def _judge_losses(verdict: Verdict, scalar: Scalar) -> Verdict:
    """Long steps damp what the grid cannot carry, so their loss may overrule a good verdict."""
    loss = scalar.unexplained_loss()
    if math.isnan(loss):
        return verdict
    text = f"the scheme {'loses' if loss >= 0 else 'gains'} {abs(loss):.2%} of what χ dissipates"
    if not verdict.good or abs(loss) <= ERROR_LIMIT:
        return replace(verdict, text=f"{verdict.text} Beside that, {text}.")
    text += f", and the limit is {ERROR_LIMIT:.0%}"
    if loss < 0:
        return Verdict(verdict.label, False, f"inaccurate: {text}; the steps must be shorter.")
    advice = "refine_tolerance must be smaller" if scalar.adapts else "refine must be larger"
    return Verdict(verdict.label, False, f"under-resolved: {text}; {advice}.")


def _imbalance(label: str, name: str, ratio: Estimate | None) -> list[Verdict]:
    if ratio is None or not abs(ratio.mean - 1) > IMBALANCE:
        return []
    text = f"{name} is {ratio.mean:.2g}, so the window is in a transient or too short."
    return [Verdict(label, False, f"out of balance: {text}")]


def verdicts(study: Study) -> list[Verdict]:
    found = []
    for flow in study.flows:
        label, averages = f"{flow.label}: flow", flow.field.averages
        values = flow.field.series["kmax_eta"]
        found.append(_judge(label, "kmax·η", values, FLOW_LIMIT, "grid.points"))
        if ratio := averages.get("sources_over_dissipation"):
            found += _imbalance(label, "(injected power + buoyancy's) / ε", ratio)
        else:
            found += _imbalance(label, "injected power / ε", averages["power_over_dissipation"])
    for entry in study.scalars:
        label, scalar, averages = entry.label, entry.field, entry.field.averages
        if scalar.adapts:
            verdict = _judge_adapting(label, scalar)
        else:
            values = scalar.window.series[f"{scalar.name}.kmax_eta_b"]
            verdict = _judge(label, "kmax·η_B", values, SCALAR_LIMIT, "refine")
        found.append(_judge_losses(verdict, scalar) if scalar.takes_long_steps else verdict)
        if scalar.reacts:
            ratio = averages.get("sources_over_dissipation")
            found += _imbalance(label, "production by reaction / χ", ratio)
        else:
            found += _imbalance(label, "production / χ", averages["production_over_dissipation"])
    return found
