"""Signs in a series that a run has gone unstable. Earlier releases let such a run finish."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ._averaging import Array
from ._rates import mean_sources

# How far a content may pass what its sources could supply. The bounds are rough between rows.
MARGIN = 100
# No scheme of the solver is stable above 3.
ABSURD_CFL = 100

Sign = tuple[str, NDArray[np.bool_]]  # what is wrong, and in which rows


def failure(series: xr.Dataset, deck: dict[str, Any], fed: set[str]) -> str:
    """The earliest sign in any field, with its time. It is empty for a sound run.

    `fed` names the scalars that have a source with no known bound, and has "" if the flow does.
    """
    with np.errstate(all="ignore"):
        found = _first_times(series, _flow_signs(series, deck, "" in fed))
        for name in deck.get("scalars", {}):
            started = np.logical_or.accumulate(series[f"{name}.batchelor_scale"].notnull().values)
            started |= np.logical_or.accumulate(series[f"{name}.variance"].notnull().values)
            if started.any():
                rows = series.isel(time=started)
                found += _first_times(rows, _scalar_signs(rows, deck, fed, name))
    time, text = min(found, key=lambda sign: sign[0], default=(0, ""))
    return text and f"{text} at t = {time:.4g}"


def reacting(deck: dict[str, Any]) -> set[str]:
    return {
        name
        for reaction in deck.get("reactions", {}).values()
        for name in [
            *reaction.get("reactants", []),
            reaction.get("product"),
            reaction.get("scalar"),
        ]
        if name
    }


def _first_times(series: xr.Dataset, signs: Iterator[Sign]) -> list[tuple[float, str]]:
    time = series["time"].to_numpy()
    return [(float(time[np.argmax(rows)]), text) for text, rows in signs if np.any(rows)]


def _flow_signs(series: xr.Dataset, deck: dict[str, Any], is_fed: bool) -> Iterator[Sign]:
    energy, time = series["energy"].to_numpy(), series["time"].to_numpy()
    yield "the velocity is not finite", ~np.isfinite(energy + series["enstrophy"].to_numpy())
    yield f"the CFL number is above {ABSURD_CFL}", series["cfl"].to_numpy() > ABSURD_CFL
    unexplained = "the energy is more than its sources explain"
    yield unexplained, _gains(series, "energy", 0)
    forcing = deck["flow"].get("forcing", {})
    if not is_fed and "buoyancy_power" not in series and forcing.get("kind") != "frozen-shells":
        # A stochastic force is held for a step, however short its memory.
        held = max(1, float(series["dt"].max()) / forcing.get("correlation_time", math.inf))
        supply = forcing.get("power", 0) * held * (time - time[0])
        growth = np.exp(2 * forcing.get("rate", 0) * (time - time[0]))  # under linear forcing
        yield unexplained, energy > MARGIN * (energy[0] * growth + supply)


def _scalar_signs(
    series: xr.Dataset, deck: dict[str, Any], fed: set[str], name: str
) -> Iterator[Sign]:
    variance, mean, chi = (
        series[f"{name}.{q}"].values for q in ("variance", "mean", "dissipation")
    )
    time = series["time"].to_numpy()
    yield f"{name} is not finite", ~np.isfinite(variance + mean + chi)
    # Advection and diffusion make no new extremes, so only G and reactions can widen the range.
    reach = _first_extreme(series, name)
    if name in reacting(deck):
        reach = 1 + sum(_first_extreme(series, other) for other in reacting(deck))
    speed = np.sqrt(2 * np.fmax.accumulate(series["energy"].to_numpy()))
    gradient = math.hypot(*deck["scalars"][name]["mean_gradient"])
    bound = MARGIN * (reach + gradient * speed * (time - time[0] + series["dt"].to_numpy())) ** 2
    unexplained = f"the variance of {name} is more than its sources explain"
    # Nothing bounds a formula or a random source, nor what a reaction passes on from one.
    partners = reacting(deck) if name in reacting(deck) else {name}
    # A flow that starts from rest may come and go between two rows, and then bounds nothing.
    if (speed[0] > 0 or not gradient) and not partners & fed:
        yield unexplained, variance > bound
    floor = (1e-4 if mean_sources(series, name) else 1e-12) * np.fmax.accumulate(mean**2)
    yield unexplained, _gains(series, f"{name}.variance", floor)


def _first_extreme(series: xr.Dataset, name: str) -> float:
    extremes = np.fmax(-series[f"{name}.minimum"].values, series[f"{name}.maximum"].values)
    known = extremes[~np.isnan(extremes)]
    return float(known[0]) if known.size else 0


def _gains(series: xr.Dataset, content: str, floor: float | Array) -> NDArray[np.bool_]:
    """The rows in which the residual is a gain of over half of all that the budget accounts for."""
    if f"{content}_residual" not in series:
        return np.zeros(series.sizes["time"], bool)
    residual = series[f"{content}_residual"].to_numpy()
    terms = [series[name].to_numpy() for name in series if str(name).startswith(f"{content}_by_")]
    opening = series[content].to_numpy() - residual - sum(terms)
    # A source that oscillates takes back what it gave, but the residual remembers the steps.
    accounted = np.fmax.accumulate(abs(opening) + sum(map(abs, terms)))
    return np.asarray(residual > 0.5 * accounted + floor)
