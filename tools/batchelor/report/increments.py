"""The figures of structure functions, and of the densities of increments."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr

from .._averaging import average, flatness, skewness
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
