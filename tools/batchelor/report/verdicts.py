"""Whether the fields were sound, resolved and stationary in the averaging window."""

import math
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from .._criteria import FlowCriteria
from .._errors import NotRecorded
from .._estimates import Estimate, estimate
from .._mixing import buoyant_scalars
from .._scalar import Scalar
from .._stationarity import rows_over_steps
from .._window import Window
from .study import Labelled, Study

# The limits of resolution are the run's own criteria. These are for what only the report judges.
ERROR_MARGIN = 1.25
FEWEST_POINTS = 4
# Of the variance that long steps lose, over what χ dissipates, and the grid error that goes with
# it. Well below that error, the loss is the step's.
LOSS_LIMIT, ERROR_WITH_LOSS = 0.02, 0.008
# Of a mean source against its sink, which are equal over a long stationary window.
IMBALANCE = 0.25
# Of the work of buoyancy that the flow's grid leaves out, over the rate of mixing.
NOTABLE_IN_MIXING = 0.02
# Of a dissipation's mean over the rows against its mean over all the steps, and of its mean over
# enough samples against that over the rows.
ROW_BIAS, SAMPLE_BIAS, FEWEST_TO_JUDGE = 0.05, 0.2, 5


@dataclass(frozen=True)
class Verdict:
    label: str
    good: bool
    text: str

    @property
    def finding(self) -> str:
        """Its opening words, such as "under-resolved"."""
        return self.text.partition(":")[0]

    def __str__(self) -> str:
        return f"{self.label} — {self.text}"


def _unstable(label: str, sign: str) -> Verdict:
    """No field of such a run is judged, since they all share its step."""
    advice = "the time step must be shorter, and a finer grid would need it shorter still"
    return Verdict(label, False, f"unstable run: {sign}; {advice}.")


def _defined(reach: xr.DataArray) -> xr.DataArray:
    return reach.where((reach > 0) & (reach < math.inf))


def _in_three_dimensions(series: xr.Dataset) -> xr.DataArray:
    """Kolmogorov's and Batchelor's scales bound the small scales of such a flow alone."""
    return series["varying_axes"] == 3


def _failing(series: xr.Dataset, criteria: FlowCriteria) -> xr.DataArray:
    """kmax·η in the rows where the flow is under-resolved, and NaN in the others."""
    reach, tail = _defined(series["kmax_eta"]), series["enstrophy_tail"]
    counts = _in_three_dimensions(series) | (tail > criteria.most_enstrophy_tail)
    return reach.where((reach < criteria.least_kmax_eta) & counts)


def _so_far(window: Window) -> xr.Dataset:
    """The rows up to the window's end. Advice must hold for them all, since the run is repeated."""
    return window.history.sel(time=slice(None, float(window.series["time"][-1])))


def _judge_flow(label: str, window: Window) -> Verdict:
    series, criteria, limit = window.series, window.criteria, window.criteria.least_kmax_eta
    reach, tail = _defined(series["kmax_eta"]), series["enstrophy_tail"]
    if not reach.count():
        return Verdict(label, False, "no verdict: kmax·η is undefined without dissipation.")
    if (failing := _failing(series, criteria)).count():
        text = f"kmax·η falls to {_below(float(failing.min()))}, and the limit is {limit:g}"
        rows = _so_far(window)
        points = _points_for(window, rows.isel(time=int(np.nanargmin(_failing(rows, criteria)))))
        return Verdict(label, False, f"under-resolved: {text}; grid.points = {points} would do.")
    least = float(reach.min())
    if least >= limit:
        text = f"kmax·η ≥ {least:.2f}, and the limit is {limit:g}"
    else:
        most = float(tail.where(reach < limit).max())
        text = (
            f"the flow is not three-dimensional, and the top third of its wavenumbers holds at most"
            f" {most:.2g} of the enstrophy; the limit is {criteria.most_enstrophy_tail:g}"
        )
    return Verdict(label, True, f"resolved: {text}.")


def _judge_buoyancy(verdict: Verdict, window: Window) -> Verdict:
    """kmax·η cannot see the force of scalars that are finer than the flow's grid."""
    deck, limit = window.run.deck, window.criteria.most_unresolved_buoyancy_work
    if all(deck["scalars"][name].get("scheme") == "spectral" for name in buoyant_scalars(deck)):
        return verdict
    share = window.averages.get("unresolved_work_over_dissipation", Estimate(math.nan)).mean
    if math.isnan(share):
        text = "The work of buoyancy that its grid leaves out is unknown"
        return replace(verdict, text=f"{verdict.text} {text}.")
    text = f"grid leaves out work of buoyancy that is {share:.2g} of ε, and the limit is {limit:g}"
    if share <= limit:
        coefficient = window.averages.get("mixing_coefficient", Estimate(math.nan)).mean
        if share > NOTABLE_IN_MIXING * coefficient > 0:
            text += f". The rate of mixing may be too high by as much, or {share / coefficient:.0%}"
        return replace(verdict, text=f"{verdict.text} Its {text}.")
    # That work falls at least as fast as the square of the spacing. This aims at half the limit.
    used = np.array(window.points) > FEWEST_POINTS
    spacing = max(window.spacing()[used if used.any() else ~used])
    spacing /= math.sqrt(2 * min(share, 1) / limit)
    points = [
        n if n <= FEWEST_POINTS < max(window.points) else max(n, 2 * math.ceil(side / spacing / 2))
        for n, side in zip(window.points, window.length, strict=True)
    ]
    text += f"; grid.points = {points[0] if len(set(points)) == 1 else points} would do"
    if verdict.finding == "under-resolved":
        return replace(verdict, text=f"{verdict.text} Its {text} for that.")
    return Verdict(verdict.label, False, f"under-resolved: its {text}.")


def _below(value: float) -> str:
    """Rounded down, so that what fails a limit is not shown to equal it."""
    return f"{math.floor(100 * value) / 100:.2f}" if value >= 0.01 else f"{value:.2g}"


def _points_for(window: Window, row: xr.Dataset) -> int | list[int]:
    """The even numbers of points at which the row's kmax·η would be the usual one."""
    kept = math.pi * window.criteria.kmax_over_nyquist  # kmax h
    eta = float(row["kolmogorov_scale"])
    counted = kept * eta / float(row["kmax_eta"])
    wanted = kept * eta / window.criteria.usual_kmax_eta
    points = []
    for n, side in zip(window.points, window.length, strict=True):
        # kmax·η has left out any axis of a wider spacing, so the flow does not vary along it.
        idle = side / n > 1.001 * counted or n <= FEWEST_POINTS < max(window.points)
        stays = idle and not _in_three_dimensions(row)
        points.append(n if stays else max(n, 2 * math.ceil(side / wanted / 2)))
    return points[0] if len(set(points)) == 1 else points


def _refine_for(scalar: Scalar, error: float, target: float = math.inf) -> int:
    """The refine that brings an error down to the usual one, or to a lower target."""
    target = min(target, scalar.criteria.usual_grid_error)
    return math.ceil(scalar.refine * ERROR_MARGIN * math.pow(error / target, 0.25))


def _advice(scalar: Scalar, refine: int) -> str:
    key, most = "max_refine" if scalar.max_refine else "refine", scalar.criteria.most_refine
    # The grid error understates a front that is far thinner than the spacing.
    refine = max(refine, scalar.criteria.refine_for_initial)
    if scalar.is_spectral:
        other = f', or scheme = "runge-kutta" with refine = {max(refine, 2)}'
        return "more grid.points would do" + ("" if "radiation" in scalar.extras else other)
    if refine > most:
        return f"{key} = {most} would do with {math.ceil(refine / most)} times the grid.points"
    return f"{key} = {refine} would do"


def _grid_error(scalar: Scalar) -> xr.DataArray:
    """At every row of the run. It is NaN where it is undefined or was not recorded."""
    history = scalar.window.history
    error = history.get(f"{scalar.name}.grid_error", history["energy"] * np.nan)
    return error.where(np.isfinite(error))


def _judge_fixed(label: str, scalar: Scalar) -> Verdict:
    series, rows, criteria = scalar.window.series, _so_far(scalar.window), scalar.criteria
    reach = _defined(rows[f"{scalar.name}.kmax_eta_b"]).where(_in_three_dimensions(rows))
    errors = _grid_error(scalar).sel(time=rows["time"])
    least = float(reach.sel(time=series["time"]).min())
    # What a grid has once failed to carry stays in the field, so earlier rows count as well.
    most, worst = float(errors.sel(time=series["time"]).max()), float(errors.max())
    faults, refines = [], []
    lowest, limit = criteria.least_kmax_eta_b, criteria.most_grid_error
    # The advice names a refine for a scheme that has all the modes of its grid.
    kept = scalar.window.criteria.kmax_over_nyquist if scalar.is_spectral else scalar.refine
    wanted = criteria.usual_kmax_eta_b * kept
    if least < lowest:
        faults.append(f"kmax·η_B falls to {_below(least)}, and the limit is {lowest:g}")
        refines.append(math.ceil(wanted / float(reach.min())))
    if worst > limit:
        when = "" if most == worst else f" at t = {float(errors.idxmax()):.4g}, before the window"
        faults.append(f"the grid error reaches {worst:.2g}{when}, and the limit is {limit:g}")
        refines.append(_refine_for(scalar, worst))
        # In any flow, a front that has outrun the grid may sharpen down to Batchelor's scale.
        if (in_any_flow := _defined(rows[f"{scalar.name}.kmax_eta_b"])).count():
            refines.append(math.ceil(wanted / float(in_any_flow.min())))
    if faults:
        text = f"under-resolved: {'; '.join(faults)}; {_advice(scalar, max(refines))}."
        return Verdict(label, False, text)
    grounds = []
    if not math.isnan(least):
        grounds.append(f"kmax·η_B ≥ {least:.2f}, and the limit is {lowest:g}")
    if not math.isnan(most):
        grounds.append(f"the grid error reaches {max(most, 0):.2g}, and the limit is {limit:g}")
    if not grounds:
        return Verdict(label, False, "no verdict: kmax·η_B and the grid error are both unknown.")
    if math.isnan(most):
        grounds.append("the grid error, which would show a sharp front, is unknown")
    return Verdict(label, True, f"resolved: {'; '.join(grounds)}.")


def _judge_adapting(label: str, scalar: Scalar) -> Verdict:
    """By its grid error. kmax·η_B is no guide before the smallest scales form, or after."""
    series, tolerance = scalar.window.series, scalar.tolerance
    errors, limit = _grid_error(scalar), scalar.criteria.most_grid_error
    error = errors.sel(time=series["time"])
    if not error.count():
        return Verdict(label, False, "no verdict: the grid error is undefined or was not recorded.")
    refine = series[f"{scalar.name}.refine"]
    held, most = float(error.where(refine == scalar.refine).max()), float(error.max())
    at_limit = scalar.window.history[f"{scalar.name}.refine"] == scalar.refine
    earlier = float(errors.where(at_limit & (errors["time"] < series["time"][0])).max())
    if scalar.max_refine and (held > tolerance or earlier > max(tolerance, limit)):
        worst = float(np.fmax(held, earlier))
        when = "" if worst == held else " before the window"
        text = f"the grid error reaches {worst:.2g} at max_refine{when}, and the tolerance is"
        larger = _refine_for(scalar, worst, tolerance / 2)
        advice = f"max_refine must be larger, and {_advice(scalar, larger)}"
        return Verdict(label, False, f"under-resolved: {text} {tolerance:g}; {advice}.")
    text = f"the grid error reaches {most:.2g}, and the limit is {limit:g}"
    if most > limit:
        advice = "refine_tolerance must be smaller"
        return Verdict(label, False, f"under-resolved: {text}; {advice}.")
    span = " to ".join(f"{value:g}" for value in sorted({int(refine.min()), int(refine.max())}))
    return Verdict(label, True, f"resolved on refine {span}: {text}.")


def _judge_losses(verdict: Verdict, scalar: Scalar) -> Verdict:
    """Long steps damp what the grid cannot carry, so their loss may overrule a good verdict."""
    loss = scalar.unexplained_loss()
    if not math.isfinite(loss):
        return verdict
    text = f"the scheme {'loses' if loss >= 0 else 'gains'} {abs(loss):.2%} of what χ dissipates"
    if not verdict.good or abs(loss) <= LOSS_LIMIT:
        return replace(verdict, text=f"{verdict.text} Beside that, {text}.")
    text += f", and the limit is {LOSS_LIMIT:.0%}"
    error = float(_grid_error(scalar).sel(time=scalar.window.series["time"]).max())
    if loss < 0 or (error < ERROR_WITH_LOSS and not scalar.adapts):
        return Verdict(verdict.label, False, f"inaccurate: {text}; the steps must be shorter.")
    advice = "refine_tolerance must be smaller"
    if not scalar.adapts:
        advice = _advice(scalar, _refine_for(scalar, loss))
    return Verdict(verdict.label, False, f"under-resolved: {text}; {advice}.")


def _imbalance(label: str, name: str, ratio: Estimate | None) -> list[Verdict]:
    if ratio is None or not abs(ratio.mean - 1) > IMBALANCE:
        return []
    text = f"{name} is {ratio.mean:.2g}, so the window is in a transient or too short."
    return [Verdict(label, False, f"out of balance: {text}")]


def _on_rows(label: str, name: str, ratio: float, allowance: float = 0) -> list[Verdict]:
    if not abs(ratio - 1) > ROW_BIAS + allowance:
        return []
    text = f"the rows give {ratio:.2f} times the mean {name} of all the steps"
    advice = "every average may be biased, and output.series_every must be smaller"
    return [Verdict(label, False, f"too few rows: {text}; {advice}.")]


def _on_samples(label: str, name: str, window: Window, group: str, mean: float) -> list[Verdict]:
    """Samples that keep step with a rhythm agree with each other, but not with the series."""
    try:
        samples = window.samples(group, "dissipation")
    except NotRecorded:
        return []
    found = estimate(samples, lambda m: m["dissipation"] / mean)
    bias = abs(found.mean - 1)
    if samples.sizes["time"] < FEWEST_TO_JUDGE or not bias > max(
        SAMPLE_BIAS, 3 * found.least_error
    ):
        return []
    text = f"they give {found.mean:.2f} times the mean {name} of the series"
    advice = "spectra, moments and PDFs need another output.statistics_interval"
    return [Verdict(label, False, f"biased samples: {text}; {advice}.")]


def _on_trend(label: str, trend: str, quantity: str, window: Window) -> list[Verdict]:
    if not trend:
        return []
    shown = "its averages mean little" if window.is_chosen else "it is not averaged"
    text = f"{quantity} keeps {trend} through the window, so {shown}; the run must be longer"
    return [Verdict(label, False, f"still {trend}: {text}.")]


def _on_splitting(label: str, window: Window) -> list[Verdict]:
    """Long steps exchange energy with buoyant scalars only to second order."""
    if "energy_by_splitting" not in window.series:
        return []
    gained = window.series.isel(time=-1) - window.series.isel(time=0)
    error = float(gained["energy_by_splitting"])
    energy = float(window.history["fluctuation_energy"].max())
    size = max(-float(gained["energy_by_viscosity"]), energy)
    if window.is_uniform() or not abs(error) > LOSS_LIMIT * size:
        return []
    text = f"long steps {'gain' if error > 0 else 'lose'} {abs(error) / size:.1%} of the energy"
    text += f" in its exchange with the scalars, and the limit is {LOSS_LIMIT:.0%}"
    return [Verdict(label, False, f"inaccurate: {text}; the steps must be shorter.")]


def _on_flow(label: str, window: Window) -> list[Verdict]:
    if window.failure:
        return [_unstable(label, window.failure)]
    name, ratio = (
        "(injected power + buoyancy's) / ε",
        window.averages.get("sources_over_dissipation"),
    )
    if ratio is None:
        name, ratio = "injected power / ε", window.averages["power_over_dissipation"]
    if window.extras:
        name, ratio = "sources / sinks of energy", window.averages.get("sources_over_sinks")
    found = [_judge_buoyancy(_judge_flow(label, window), window), *_on_splitting(label, window)]
    if window.is_driven:
        found += _imbalance(label, name, ratio)
        found += _on_trend(label, window.trend, "the energy", window)
    if window.is_averaged and not window.is_uniform():
        bias = rows_over_steps(window.series, "dissipation", "energy_by_viscosity")
        found += _on_rows(label, "ε", bias)
        found += _on_samples(label, "ε", window, "velocity", window.averages["dissipation"].mean)
    return found


def _was_always_uniform(scalar: Scalar) -> bool:
    whole = copy(scalar.window)
    whole.series = _so_far(scalar.window)
    return whole.is_uniform(scalar.name) and not scalar.mean_gradient.any()


def _is_unaveraged_plume(scalar: Scalar) -> bool:
    """It is meant to be a transient, so no balance is asked of it."""
    return scalar.name in scalar.window.young_plumes and not scalar.is_averaged


def _on_scalar(label: str, scalar: Scalar) -> list[Verdict]:
    if scalar.window.failure:
        return [_unstable(label, scalar.window.failure)]
    if _was_always_uniform(scalar):
        return [Verdict(label, True, "resolved: it is uniform, apart from round-off.")]
    verdict = _judge_adapting(label, scalar) if scalar.adapts else _judge_fixed(label, scalar)
    if not verdict.good and float(_grid_error(scalar).max()) <= scalar.tolerance:
        verdict = _judge_adapting(label, scalar)  # it was free to refine, and had no need to
    if scalar.takes_long_steps:
        verdict = _judge_losses(verdict, scalar)
    name, ratio = "production / χ", scalar.averages.get("production_over_dissipation")
    if scalar.reacts:
        name, ratio = "production by reaction / χ", scalar.averages.get("sources_over_dissipation")
    if scalar.extras:
        name, ratio = "sources / sinks of variance", scalar.averages.get("sources_over_sinks")
    found, window = [verdict], scalar.window
    if _is_unaveraged_plume(scalar):
        text = "its mean keeps growing, so it is shown against time and not averaged"
        text += "; --start gives averages" * scalar.is_driven
        found.append(Verdict(label, True, f"gathering: {text}."))
    elif scalar.is_driven:
        found += _imbalance(label, name, ratio)
        quantity = "its variance" if scalar.trend else "the flow's energy"
        found += _on_trend(label, scalar.trend or window.trend, quantity, window)
    if scalar.is_averaged and not window.is_uniform(scalar.name):
        columns = f"{scalar.name}.dissipation", f"{scalar.name}.variance_by_diffusion"
        # The budget's sink exceeds χ by the grid error.
        error = float(_grid_error(scalar).sel(time=window.series["time"]).fillna(0).max())
        found += _on_rows(label, "χ", rows_over_steps(window.series, *columns), error)
        found += _on_samples(label, "χ", window, scalar.group, scalar.averages["dissipation"].mean)
    return found


def remarks_on(entry: Labelled[Window] | Labelled[Scalar]) -> list[Verdict]:
    """All that must go with a field's numbers: its verdicts, and whether it decays."""
    if isinstance(field := entry.field, Window):
        label = f"{entry.label}: flow"
        found, decays = _on_flow(label, field), not (field.is_driven or field.is_uniform())
        found += [Verdict(label, False, f"rows missing: {field.caveat}.")] * bool(field.caveat)
    else:
        label = entry.label
        found, decays = (
            _on_scalar(label, field),
            not (field.is_driven or _is_unaveraged_plume(field)),
        )
    text = "decaying: nothing keeps it stationary, so it is shown against time and not averaged."
    return found + [Verdict(label, True, text)] * decays


def remarks(study: Study) -> list[Verdict]:
    found = [*map(remarks_on, study.flows), *map(remarks_on, study.scalars)]
    return [verdict for each in found for verdict in each]
