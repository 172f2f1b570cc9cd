"""What oceanographers report of a run. Each is a function of time averages, and not the reverse.

Those of the series are formed from the fluxes and the dissipation, which every release has written.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ._estimates import Estimate, Formula, estimate

Table = dict[str, Any]
# The columns that a quantity needs, and its formula.
Recipe = tuple[list[str], Formula]

SORTED = ("mixing_rate", "dissipation")  # the datasets of /velocity that `sorted_averages` takes


def buoyant_scalars(deck: Table) -> list[str]:
    """From heat to salt. Heat diffuses faster, or else stabilises more."""
    scalars = {n: s for n, s in deck.get("scalars", {}).items() if any(s.get("buoyancy", ()))}
    return sorted(scalars, key=lambda n: (scalars[n]["schmidt"], -_stability(scalars[n]), n))


def _stability(scalar: Table) -> float:
    """Its part of N²."""
    return float(np.dot(scalar["mean_gradient"], scalar["buoyancy"]))


def _over(numerator: xr.DataArray, denominator: xr.DataArray) -> xr.DataArray:
    return numerator / denominator.where(denominator != 0)


def _fluxes(*names: str) -> list[str]:
    return [f"{name}.flux_{axis}" for name in names for axis in "xyz"]


def _flux_along(vector: list[float], name: str, means: xr.Dataset) -> xr.DataArray:
    x, y, z = (weight * means[flux] for weight, flux in zip(vector, _fluxes(name), strict=True))
    return x + y + z


def _eddy_diffusivity(deck: Table, name: str, means: xr.Dataset) -> xr.DataArray:
    gradient = deck["scalars"][name]["mean_gradient"]
    squared = float(np.dot(gradient, gradient)) or np.nan
    return 0 - _flux_along(gradient, name, means) / squared  # which is never a negative zero


def _nusselt(deck: Table, name: str, means: xr.Dataset) -> xr.DataArray:
    diffusivity = float(deck["flow"]["viscosity"] / deck["scalars"][name]["schmidt"])
    return 1 + _eddy_diffusivity(deck, name, means) / (diffusivity or np.nan)


def _of_stratification(viscosity: float, frequency: float) -> Iterator[tuple[str, Recipe]]:
    def froude(m: xr.Dataset) -> xr.DataArray:
        return _over(m["dissipation"], frequency * m["fluctuation_energy"])

    def reynolds(m: xr.Dataset) -> xr.DataArray:
        return m["dissipation"] / ((viscosity or np.nan) * frequency**2)

    yield "ozmidov_scale", (["dissipation"], lambda m: (m["dissipation"] / frequency**3) ** 0.5)
    yield "buoyancy_reynolds", (["dissipation"], reynolds)
    yield "froude", (["dissipation", "fluctuation_energy"], froude)


def _of_pair(deck: Table, heat: str, salt: str) -> Iterator[tuple[str, Recipe]]:
    def of_diffusivities(m: xr.Dataset) -> xr.DataArray:
        return _over(_eddy_diffusivity(deck, salt, m), _eddy_diffusivity(deck, heat, m))

    def of_fluxes(m: xr.Dataset) -> xr.DataArray:
        fast, slow = (_flux_along(deck["scalars"][n]["buoyancy"], n, m) for n in (heat, salt))
        return _over(-fast, slow)

    yield "eddy_diffusivity_ratio", (_fluxes(heat, salt), of_diffusivities)
    yield "flux_ratio", (_fluxes(heat, salt), of_fluxes)


def _recipes(deck: Table) -> Iterator[tuple[str, Recipe]]:
    for name, scalar in deck.get("scalars", {}).items():
        if any(scalar["mean_gradient"]):
            columns = _fluxes(name)
            yield f"{name}.eddy_diffusivity", (columns, partial(_eddy_diffusivity, deck, name))
            yield f"{name}.nusselt", (columns, partial(_nusselt, deck, name))
    buoyant = buoyant_scalars(deck)
    if (squared := sum(_stability(deck["scalars"][name]) for name in buoyant)) > 0:
        yield from _of_stratification(deck["flow"]["viscosity"], squared**0.5)
    if len(buoyant) > 1:
        yield from _of_pair(deck, buoyant[0], buoyant[-1])


def series_averages(
    deck: Table, series: xr.Dataset, owner: str | None = None
) -> dict[str, Estimate]:
    """By the names of their columns. With an `owner`, only that scalar's, or the flow's for ""."""
    return {
        name: estimate(series[columns].dropna("time"), formula)
        for name, (columns, formula) in _recipes(deck)
        if owner in (None, name.rpartition(".")[0]) and set(columns) <= set(series)
    }


def sorted_efficiency(values: xr.Dataset) -> xr.DataArray:
    """It is undefined where the scalars unmix, as fingers do."""
    rate = values["mixing_rate"]
    return (rate / (rate + values["dissipation"]).where(rate > 0)).where(rate != 0, 0)


def sorted_averages(samples: xr.Dataset) -> dict[str, Estimate]:
    samples = samples[list(SORTED)].dropna("time")
    formulas: dict[str, Formula] = {
        "mixing_rate": lambda m: m["mixing_rate"],
        "sorted_mixing_efficiency": sorted_efficiency,
        "mixing_coefficient": lambda m: _over(m["mixing_rate"], m["dissipation"]),
    }
    return {name: estimate(samples, formula) for name, formula in formulas.items()}
