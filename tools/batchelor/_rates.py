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


def spread(series: xr.Dataset, name: str) -> xr.DataArray:
    """The mean square of θ about its first mean. It is the variance, unless the mean moves."""
    mean = series[f"{name}.mean"]
    return series[f"{name}.variance"] + (mean - float(mean.dropna("time")[0])) ** 2
