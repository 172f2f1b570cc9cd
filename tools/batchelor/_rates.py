"""Columns that series.csv lacks, but from whose columns they follow."""

from typing import Any

import numpy as np
import xarray as xr


def with_rates(series: xr.Dataset, deck: dict[str, Any]) -> xr.Dataset:
    """Adds the sources that buoyancy and reactions bring, where they act."""
    powers = []
    for name, scalar in deck.get("scalars", {}).items():
        for axis, component in zip("xyz", scalar.get("buoyancy", [0] * 3), strict=True):
            if component:
                powers.append(component * series[f"{name}.flux_{axis}"].fillna(0))
        for content, rate in [("mean", "reaction_rate"), ("variance", "reactive_production")]:
            integral = series.get(f"{name}.{content}_by_reaction")
            if integral is not None and integral.count() > 1:
                known = integral.dropna("time")
                slope = np.gradient(known) / np.gradient(known["time"])
                series = series.assign({f"{name}.{rate}": known.copy(data=slope)})
    return series.assign(buoyancy_power=sum(powers)) if powers else series


def grid_error(series: xr.Dataset, deck: dict[str, Any], name: str) -> xr.DataArray:
    """Of an adapting scalar: its sink over χ, less one, with the solver's allowance for round-off.

    Without that allowance, a field that has become uniform would seem unresolved.
    """
    scalar, grid = deck["scalars"][name], deck["grid"]
    mean, variance = series[f"{name}.mean"], series[f"{name}.variance"]
    per_area = np.sum((np.ones(3) * grid["points"] / grid["length"]) ** 2)
    epsilon = np.finfo(np.float32 if scalar["precision"] == "single" else np.float64).eps
    squares = 2 * spread(series, name) + 1e4 * epsilon * (variance + mean**2)
    diffusivity = deck["flow"]["viscosity"] / scalar["schmidt"]
    round_off = 2 * diffusivity * per_area * series[f"{name}.refine"] ** 2 * epsilon * squares
    chi = series[f"{name}.dissipation"]
    excess = (series[f"{name}.sink_over_dissipation"] - 1) * chi - round_off
    return xr.DataArray(excess.clip(0) / (chi + round_off))


def spread(series: xr.Dataset, name: str) -> xr.DataArray:
    """The mean square of θ about its first mean. It is the variance, unless the mean moves."""
    mean = series[f"{name}.mean"]
    return series[f"{name}.variance"] + (mean - float(mean.dropna("time")[0])) ** 2
