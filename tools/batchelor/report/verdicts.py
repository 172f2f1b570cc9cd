"""Whether the fields were resolved and stationary in the averaging window."""

import math
from dataclasses import dataclass

import xarray as xr

from .study import Study

# Those of the solver's own warnings.
FLOW_LIMIT = 1.0
SCALAR_LIMIT = 1.5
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


def _imbalance(label: str, name: str, ratio: float) -> list[Verdict]:
    text = f"out of balance: {name} is {ratio:.2g}, so the window is in a transient or too short."
    return [Verdict(label, False, text)] if abs(ratio - 1) > IMBALANCE else []


def verdicts(study: Study) -> list[Verdict]:
    found = []
    for flow in study.flows:
        values = flow.field.series["kmax_eta"]
        found.append(_judge(f"{flow.label}: flow", "kmax·η", values, FLOW_LIMIT, "grid.points"))
        ratio = flow.field.averages["power_over_dissipation"].mean
        found += _imbalance(f"{flow.label}: flow", "injected power / ε", ratio)
    for scalar in study.scalars:
        values = scalar.field.window.series[f"{scalar.field.name}.kmax_eta_b"]
        found.append(_judge(scalar.label, "kmax·η_B", values, SCALAR_LIMIT, "refine"))
        ratio = scalar.field.averages["production_over_dissipation"].mean
        found += _imbalance(scalar.label, "production / χ", ratio)
    return found
