"""The figures of dye: its cloud, its concentrations, and the means at each concentration."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import xarray as xr

from .._averaging import average
from .._scalar import Scalar
from .distributions import where
from .drawing import Chart, Curve, Panel, Plot
from .study import Labelled, Profile, Study
from .symbols import AGE

# Of the bins that a scalar gets by default, the figures show this share of the peak and more.
FAINTEST = 1e-6


def _spread(scalar: Scalar) -> xr.DataArray:
    """The cloud's mean square distance from its centroid, along each axis."""
    spread = scalar.window.throughout.samples(scalar.group, "spread")["spread"]
    axis = spread["axis"]
    return spread.sel(axis=axis, other_axis=axis).drop_vars("other_axis")


def clouds(study: Study) -> Iterator[Plot]:
    dyes = [entry for entry in study.scalars if entry.field.dye]
    radii, peaks, variances = [], [], []
    for entry, spread in study.each(dyes, _spread, usual=False):
        age = spread["time"] - entry.field.since_release["time"][0]
        radius = spread.sum("axis", skipna=False) ** 0.5
        even = math.hypot(*entry.field.window.length) / math.sqrt(12)
        radii += [
            entry.curve(age, radius),
            Curve(
                "a box that is evenly filled", age[[0, -1]], even, style=":", run=entry.window.run
            ),
        ]
    for entry in dyes:
        scalar, variance = entry.field, entry.field.since_release["variance"]
        start = variance["time"][0]
        if scalar.dye:
            peak = scalar.dye.peak
            peaks.append(entry.curve(peak["time"] - start, peak))
        if scalar.only_mixes:
            share = variance / variance[0]
            variances.append(entry.curve(share["time"] - start, share))
            if math.isfinite(time := scalar.averages["mixing_time"].mean):
                variances.append(
                    Curve("mixing time", time, 1 / math.e, style="o", run=entry.window.run)
                )
    panels = [
        Panel("spread", AGE, r"$r_\mathrm{rms}$", radii, ylim=(0, None)),
        Panel("peak", AGE, r"$\theta_{\max}$", peaks, "y"),
        Panel(
            "variance", AGE, r"$\langle\theta'^2\rangle/\langle\theta'^2\rangle_0$", variances, "y"
        ),
    ]
    caption = "The dye starts at t₀, and its peak is measured from the clear fluid."
    if radii:
        caption += (
            " The radius is about the centroid, and is that of an open flow only until the"
            " cloud wraps round the box."
        )
    if variances:
        caption += " The mixing time is that in which the variance falls to 1/e of its first value."
    yield Chart("cloud", "Spread and dilution of the dye", caption, panels)


def _bins(scalar: Scalar) -> dict[str, object]:
    """Those of the deck, if it gives any."""
    return dict(scalar.window.run.deck.get("output", {}).get("bins", {}).get(scalar.name, {}))


def _is_logarithmic(scalar: Scalar) -> bool:
    return _bins(scalar).get("spacing", "log") == "log"


def _shown(scalar: Scalar, amounts: xr.DataArray) -> xr.DataArray:
    """The bins, or the levels, that have any fluid and are not too faint."""
    filled, levels = amounts > 0, amounts[amounts.dims[0]]
    return filled if _bins(scalar) else filled & (levels > FAINTEST * levels.where(filled).max())


def _distribution(scalar: Scalar, name: str) -> Profile:
    samples = scalar.window.samples(f"{scalar.group}/concentration_pdf", name)[name]
    found = average(samples.rename(level="bin") if "level" in samples.dims else samples)
    return where(found, _shown(scalar, found.mean))


def _mean_given(given: Scalar, owner: str, quantity: str) -> Profile:
    group = f"scalars/{owner}/{quantity}_given_{given.name}"
    samples = given.window.samples(group, "sums", "counts", "below", "above")
    points = samples["counts"].sum("bin") + samples["below"] + samples["above"]
    shares = samples[["sums", "counts"]] / points  # the points change where a grid adapts
    shown = _shown(given, average(shares["counts"]).mean)
    return where(average(shares, lambda m: m.sums / m.counts), shown)


def _sampled(study: Study) -> list[Labelled[Scalar]]:
    """A scalar of both signs needs bins of its own."""
    return [
        entry
        for entry in study.sampled_scalars
        if _bins(entry.field) or (entry.field.dye and entry.field.dye.clear == 0)
    ]


def concentrations(study: Study) -> Iterator[Plot]:
    quantities: list[tuple[str, str, Callable[[Scalar], Profile]]] = [
        ("density", r"$p(\theta)$", partial(_distribution, name="density")),
        ("share_above", r"$V(>\theta)/V$", partial(_distribution, name="share_above")),
        (
            "dissipation",
            r"$\langle\chi\,|\,\theta\rangle$",
            lambda scalar: _mean_given(scalar, scalar.name, "dissipation"),
        ),
    ]
    panels = []
    for is_logarithmic in (True, False):
        entries = [e for e in _sampled(study) if _is_logarithmic(e.field) == is_logarithmic]
        for name, ylabel, read in quantities:
            if curves := study.curves(entries, read, usual=False):
                log: Literal["", "y", "xy"] = "y" if name != "dissipation" else ""
                log = "xy" if is_logarithmic else log
                panels.append(Panel(name, r"$\theta$", ylabel, curves, log))
    caption = (
        "On fixed bins of θ itself. The density counts the whole box, with the fluid that lies"
        " outside the bins. V(>θ) is the volume above θ. Empty bins are left out."
    )
    yield Chart("concentration", "Concentrations", caption, panels)


def means_by_concentration(study: Study) -> Iterator[Plot]:
    """A figure for each scalar, with a panel for each mean that is conditioned on it."""
    for scalar in study.scalars:
        given, window = scalar.field, scalar.field.window
        entries = [
            entry
            for entry in _sampled(study)
            if (entry.field.window.run, entry.field.name) == (window.run, given.name)
        ]
        log: Literal["", "x"] = "x" if _is_logarithmic(given) else ""
        xlabel = rf"$\theta$ of {given.name}"
        panels = [
            Panel(f"{owner}.{quantity}", xlabel, f"mean {words} of {owner}", curves, log)
            for quantity, words in (("theta", r"$\theta$"), ("reaction_rate", "reaction rate"))
            for owner in window.scalar_names
            for read in [partial(_mean_given, owner=owner, quantity=quantity)]
            if (curves := study.curves(entries, read, usual=False))
        ]
        caption = f"Means over the points that have each value of {given.name}."
        name = study.file_name("given", window, given.name)
        yield Chart(name, f"Means conditioned on {scalar.label}", caption, panels)
