"""Columns that series.csv lacks, but from whose columns they follow."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from ._estimates import Estimate, estimate
from ._upgrade import SINKS

# The terms of the budgets that have columns of their own, or that are no sources or sinks.
_FLOW_TERMS = {"forcing", "viscosity", "buoyancy", "splitting", "rotation"}
_SCALAR_TERMS = {"gradient", "advection", "diffusion", "regridding"}
_ADJECTIVES = {"reaction": "reactive", "radiation": "radiative"}


def flow_extras(terms: Iterable[str]) -> list[str]:
    """Those terms of the energy's budget whose rates only the budget records."""
    return [term for term in terms if term not in _FLOW_TERMS]


def scalar_extras(terms: Iterable[str]) -> list[str]:
    """Likewise for the variance of a scalar, apart from its reactions."""
    return [term for term in terms if term not in {*_SCALAR_TERMS, "reaction"}]


def terms_of(series: xr.Dataset, content: str) -> list[str]:
    """The terms that the series has of the budget of "energy", "dye.variance" or the like."""
    prefix = f"{content}_by_"
    return [str(name).removeprefix(prefix) for name in series if str(name).startswith(prefix)]


def mean_sources(series: xr.Dataset, scalar: str) -> list[str]:
    """The terms of the budget that may move a scalar's mean far. A random forcing has no mean."""
    terms = terms_of(series, f"{scalar}.mean")
    return [term for term in terms if term not in {*_SCALAR_TERMS, "forcing"}]


def feeds(series: xr.Dataset, term: str, scalar: str = "") -> bool:
    """Whether that term may keep up the energy, or the scalar of that name."""
    integral = series.get(f"{scalar}.variance_by_{term}" if scalar else f"energy_by_{term}")
    if integral is None or integral.count() < 2:
        return term not in SINKS
    # A uniform source adds no variance itself, but a reaction may make some of what it adds.
    return f"{scalar}.mean_by_{term}" in series or bool((integral.diff("time") > 0).any())


def _rates(series: xr.Dataset, scalar: str) -> dict[str, str]:
    """For each integral of the flow's budget, or of a scalar's, the rate that is formed from it."""
    if not scalar:
        return {f"energy_by_{t}": f"{t}_power" for t in flow_extras(terms_of(series, "energy"))}
    return {
        f"{scalar}.variance_by_{term}": f"{scalar}.{_ADJECTIVES.get(term, term)}_production"
        for term in terms_of(series, f"{scalar}.variance")
        if term not in _SCALAR_TERMS
    }


def with_rates(series: xr.Dataset, deck: dict[str, Any]) -> xr.Dataset:
    """Adds the sources that the couplings bring, where they act."""
    powers, rates = [], _rates(series, "")
    for name, scalar in deck.get("scalars", {}).items():
        for axis, component in zip("xyz", scalar.get("buoyancy", [0] * 3), strict=True):
            if component:
                powers.append(component * series[f"{name}.flux_{axis}"].fillna(0))
        rates |= {f"{name}.mean_by_reaction": f"{name}.reaction_rate"} | _rates(series, name)
    for term, rate in rates.items():
        if term in series and series[term].count() > 1:
            known = series[term].dropna("time")
            slope = np.gradient(known) / np.gradient(known["time"])
            series = series.assign({rate: known.copy(data=slope)})
    return series.assign(buoyancy_power=sum(powers)) if powers else series


def sources(series: xr.Dataset, scalar: str = "") -> list[str]:
    """The columns of all that changes the energy, or a variance, apart from its dissipation."""
    names = [f"{scalar}.production"] if scalar else ["injected_power", "buoyancy_power"]
    return [name for name in [*names, *_rates(series, scalar).values()] if name in series]


def balances(series: xr.Dataset, scalar: str, defined: bool, extras: bool) -> dict[str, Estimate]:
    """The mean sources of the flow, or of the scalar of that name, over its mean sinks."""
    terms = sources(series, scalar)
    sink = f"{scalar}.dissipation" if scalar else "dissipation"
    rates = series[[*terms, sink]].dropna("time")
    if len(terms) < 2 or not rates.sizes["time"]:
        return {}

    def over_dissipation(means: xr.Dataset) -> xr.DataArray:
        return (means[terms].to_dataarray().sum("variable") / means[sink]).where(defined)

    # Another sink may far outweigh the dissipation, which is then no measure of a balance.
    def over_sinks(means: xr.Dataset) -> xr.DataArray:
        each = means[terms].to_dataarray()
        gains, losses = each.clip(min=0).sum("variable"), each.clip(max=0).sum("variable")
        return (gains / (means[sink] - losses)).where(defined)

    found = {"sources_over_dissipation": estimate(rates, over_dissipation)}
    return found | ({"sources_over_sinks": estimate(rates, over_sinks)} if extras else {})


def spread(series: xr.Dataset, name: str) -> xr.DataArray:
    """The mean square of θ about its first mean. It is the variance, unless the mean moves."""
    mean = series[f"{name}.mean"]
    return series[f"{name}.variance"] + (mean - float(mean.dropna("time")[0])) ** 2
