"""The figures of structure functions, and of the densities of increments."""

from collections.abc import Iterator
from functools import partial

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.colors import to_hex

from .._averaging import ROUND_OFF, Array, Average, average, flatness, skewness
from .._errors import NotRecorded
from .._laws import at_separations, logarithmic_slope
from .._scalar import Scalar
from .._window import Window
from .distributions import gaussian, where
from .drawing import Chart, Curve, Panel, Plot
from .fluxes import along_axes
from .study import Labelled, Profile, Study
from .style import paler

SEPARATIONS_SHOWN = 4


def _of_scalar(scalar: Scalar, axis: str, name: str) -> Profile:
    samples = scalar.recorded(f"/structure_functions_{axis}", "moments").dropna(
        "separation", how="all"
    )
    samples["moments"] = samples["moments"].where(samples["chi"].notnull())
    viscosity = scalar.window.viscosity

    def formula(m: xr.Dataset) -> xr.DataArray:
        if name == "second":
            return m["moments"].sel(order=2, drop=True) / (
                m["chi"] * (viscosity / m["epsilon"]) ** 0.5
            )
        return (skewness if name == "skewness" else flatness)(m["moments"])

    return samples["separation"].to_numpy() / scalar.batchelor_scale, average(samples, formula)


def _of_velocity(window: Window, axis: str, name: str) -> Profile:
    samples = window.recorded(f"/structure_functions_{axis}", "longitudinal", "transverse")

    def formula(m: xr.Dataset) -> xr.DataArray:
        unit = m["epsilon"] * m["separation"]
        if name == "flatness":
            return flatness(m["longitudinal"])
        if name == "third":
            return -m["longitudinal"].sel(order=3, drop=True) / unit
        return m[name].sel(order=2, drop=True) / unit ** (2 / 3)

    return samples["separation"].to_numpy() / window.kolmogorov_scale, average(samples, formula)


def structure_functions(study: Study) -> Iterator[Plot]:
    labels = {
        "second": r"$\langle\delta\theta^2\rangle/(\chi\tau_\eta)$",
        "skewness": r"$\langle\delta\theta^3\rangle/\langle\delta\theta^2\rangle^{3/2}$",
        "flatness": r"$\langle\delta\theta^4\rangle/\langle\delta\theta^2\rangle^2$",
    }
    panels = [
        Panel(name, r"$r/\eta_B$", label, curves, "xy" if name == "second" else "x")
        for name, label in labels.items()
        for curves in [
            along_axes(study, study.sampled_scalars, partial(_of_scalar, name=name), True)
        ]
    ]
    caption = "Of increments over a separation r along each axis."
    yield Chart("structure-functions", "Structure functions of the scalars", caption, panels)
    labels = {
        "longitudinal": r"$\langle\delta u_L^2\rangle/(\varepsilon r)^{2/3}$",
        "transverse": r"$\langle\delta u_T^2\rangle/(\varepsilon r)^{2/3}$",
        "third": r"$-\langle\delta u_L^3\rangle/(\varepsilon r)$",
        "flatness": r"$\langle\delta u_L^4\rangle/\langle\delta u_L^2\rangle^2$",
    }
    panels = [
        Panel(name, r"$r/\eta$", label, curves, "x")
        for name, label in labels.items()
        for curves in [along_axes(study, study.sampled_flows, partial(_of_velocity, name=name))]
    ]
    caption += " In an inertial range the third moment would reach 4/5."
    yield Chart(
        "velocity-structure-functions", "Structure functions of the velocity", caption, panels
    )


def _slopes(field: Window | Scalar) -> tuple[Array, Average[xr.DataArray]]:
    """d ln<|δ|^p> / d ln r, as the mean over the axes along which the field varies."""
    name = "absolute_moments" if isinstance(field, Scalar) else "absolute_longitudinal"
    lines = {}
    for axis in "xyz":
        line = field.recorded(f"/structure_functions_{axis}", name)[name]
        # A grid that adapts has only some separations in all its samples.
        line = line.dropna("order", how="all").isel(order=slice(1, None))
        lines[axis] = line.sel(separation=line.sel(order=2).notnull().all("time").to_numpy())
    largest = max(line.sel(order=2).to_numpy().max(initial=0) for line in lines.values())
    lines = {
        axis: line.rename(separation=axis)
        for axis, line in lines.items()
        if line.sizes["separation"] >= 3 and line.sel(order=2).max() > ROUND_OFF * largest
    }
    if not lines:
        raise NotRecorded("a local slope was not recorded: the field is uniform")
    own = [line[axis].to_numpy() for axis, line in lines.items()]
    shared = max(own, key=lambda r: r[0])
    shared = shared[shared <= min(r[-1] for r in own) * (1 + 1e-9)]

    def formula(m: xr.Dataset) -> xr.DataArray:
        # Each moment to the power 2/p begins as r², as the second moment does.
        roots = (m[f"along_{a}"].rename({a: "separation"}) ** (2 / m["order"]) for a in lines)
        slopes = [at_separations(logarithmic_slope(root), shared) for root in roots]
        return sum(slopes[1:], slopes[0]) / len(slopes) * m["order"] / 2

    samples = xr.Dataset({f"along_{axis}": line for axis, line in lines.items()})
    scale = field.batchelor_scale if isinstance(field, Scalar) else field.kolmogorov_scale
    return shared / scale, average(samples, formula)


def local_slopes(study: Study) -> Iterator[Plot]:
    flows = {flow.field.run: flow for flow in study.sampled_flows}
    scalars = {(s.window.run, s.field.name): s for s in study.sampled_scalars}
    found = [
        (entry.label, r"$r/\eta$", "u_L", *slopes)
        for entry, slopes in study.each(list(flows.values()), _slopes, False)
    ]
    found += [
        (entry.label, r"$r/\eta_B$", r"\theta", *slopes)
        for entry, slopes in study.each(list(scalars.values()), _slopes, False)
    ]
    highest = max((int(slopes.mean["order"].max()) for *_, slopes in found), default=1)
    panels = []
    for label, xlabel, variable, r, slopes in found:
        curves = [
            Curve(f"p = {p}", r, slopes.mean.sel(order=p), slopes.error.sel(order=p), to_hex(shade))
            for p in slopes.mean["order"].to_numpy()
            for shade in [mpl.colormaps["viridis"](0.9 * (p - 1) / max(highest - 1, 1))]
        ]
        ylabel = rf"$d\,\ln\langle|\delta {variable}|^p\rangle\,/\,d\,\ln r$"
        panels.append(Panel(label, xlabel, ylabel, curves, "x", title=label))
    caption = (
        "Means over the axes, for each order p that was recorded. A slope is p where the field is"
        " smooth, and a plateau is a scaling exponent. High orders need long runs."
    )
    yield Chart("local-slopes", "Local slopes of the structure functions", caption, panels)


def _densities(field: Window | Scalar) -> xr.DataArray:
    """Along z, at a few of the separations that every sample has."""
    density = field.recorded("/increment_z_pdf", "density")["density"]
    density = density.dropna("time", how="all").dropna("separation")
    count = density.sizes["separation"]
    chosen = np.linspace(0, count - 1, min(count, SEPARATIONS_SHOWN)).round().astype(int)
    return density.isel(separation=chosen)


def _increment_panel(
    entry: Labelled[Window] | Labelled[Scalar], densities: xr.DataArray, symbol: str
) -> Panel:
    curves = []
    for number, density in enumerate(densities.transpose("separation", ...)):
        found = average(density)
        x, y = where(found, found.mean > 0)
        label = f"{entry.label}, r = {float(density['separation']):.3g}"
        curves.append(Curve(label, x, y.mean, y.error, paler(entry.colour, 1 - number / 4.5)))
    xlabel = rf"$\delta {symbol}/\delta {symbol}_\mathrm{{rms}}$"
    return Panel(entry.label, xlabel, "PDF", [*curves, gaussian()], "y")


def increment_pdfs(study: Study) -> Iterator[Plot]:
    flows = {flow.field.run: flow for flow in study.sampled_flows}
    scalars = {(s.field.window.run, s.field.name): s for s in study.sampled_scalars}
    panels = [
        _increment_panel(*found, "w")
        for found in study.each(list(flows.values()), _densities, False)
    ]
    panels += [
        _increment_panel(*found, r"\theta")
        for found in study.each(list(scalars.values()), _densities, False)
    ]
    caption = "Of increments along z. Their tails widen as the separation r shrinks."
    yield Chart("increment-pdfs", "Probability densities of increments", caption, panels)
