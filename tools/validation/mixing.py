"""The two studies of stationary mixing."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from batchelor import Run
from batchelor._errors import reading
from batchelor._estimates import Estimate, estimate
from batchelor._laws import FIT_RANGE, KRAICHNAN_CONSTANT, kraichnan
from batchelor._scalar import Scalar
from batchelor._window import Window
from batchelor.report import histories, planes, statistics
from batchelor.report.drawing import Chart, Curve, Panel, Plot
from batchelor.report.sheets import colour
from batchelor.report.study import Study
from batchelor.report.verdicts import SCALAR_LIMIT

from .results import Check, Result, describe, exactly, near, table
from .running import PLANES

SETTLING_TIME = 3  # nine Kolmogorov times, for the scales that the finer grids add


def _settled(run: Run) -> Window:
    first, last = map(float, run.series()["time"][[0, -1]])
    return Window(run, first + min(SETTLING_TIME, (last - first) / 4))


def _describe(window: Window) -> str:
    span = f"t = {window.start:.3g} to {window.end:.3g}, {window.eddy_times:.1f} large-eddy times"
    return f"{describe(window.run)} Averaged over {span}."


def _renamed(case: str, plots: Iterator[Plot]) -> list[Plot]:
    return [replace(plot, name=f"{case}-{plot.name}") for plot in plots]


def _ratio(first: Scalar, second: Scalar, name: str) -> Estimate:
    """Of an average of two scalars. They share a flow, so most of its fluctuation cancels."""
    pair = [first, second]
    if f"{first.name}.{name}" in first.window.series:
        columns = [first.window.series[f"{scalar.name}.{name}"] for scalar in pair]
        both = xr.Dataset({"column": xr.concat(columns, "pair")})
        return estimate(both, lambda m: m["column"].isel(pair=0) / m["column"].isel(pair=1))
    formula = dict(first.formulas())[name]
    both = xr.concat([scalar.moments() for scalar in pair], "pair")
    return estimate(both, lambda m: formula(m.isel(pair=0)) / formula(m.isel(pair=1)))


def _isotropy(window: Window) -> Check:
    """Yaglom's sum and the skewnesses are taken along the axes, which must be typical lines."""

    def ratio(means: xr.Dataset) -> xr.DataArray:
        squares = means["gradient_moments"].sel(order=2, drop=True)
        along = sum(squares.isel(component=d, axis=d, drop=True) for d in range(3))
        return 5 * along / squares.sum(["component", "axis"])

    found = estimate(window.samples("velocity", "gradient_moments"), ratio)
    return near("isotropy: 15ν⟨(∂u/∂x)²⟩ / ε, over the three axes", 1, 0.1, found)


def _yaglom(scalar: Scalar) -> Check:
    balance, eta = scalar.yaglom(), scalar.window.kolmogorov_scale
    r = float(balance.mean["separation"].sel(separation=2 * eta, method="nearest"))
    mean, error = (float(part["total"].sel(separation=r)) for part in (balance.mean, balance.error))
    quantity = f"Sc {scalar.schmidt:g}: Yaglom's sum over (2/3) χ r, at r = {r / eta:.1f} η"
    return near(quantity, 1, 0.05, Estimate(mean, error))


def _each_scalar(scalars: list[Scalar]) -> Iterator[Check]:
    for s in scalars:
        quantity = f"Sc {s.schmidt:g}: production / χ"
        yield exactly(quantity, 1, s.averages["production_over_dissipation"])
    for s in scalars:
        yield near(f"Sc {s.schmidt:g}: mixed skewness", -0.5, 0.1, s.averages["mixed_skewness"])
    yield from map(_yaglom, scalars)
    for s in scalars:
        quantity = f"Sc {s.schmidt:g}: gradient skewness along G"
        yield Check(quantity, "0.3 to 3", s.averages["gradient_skewness_along"], 0.3, 3)
    for s in scalars:
        quantity = f"Sc {s.schmidt:g}: gradient skewness across G"
        yield exactly(quantity, 0, s.averages["gradient_skewness_across"])


def _high_schmidt(lower: Scalar, highest: Scalar) -> Iterator[Check]:
    quantity = f"gradient skewness along G, Sc {highest.schmidt:g} over Sc {lower.schmidt:g}"
    expected = f"below 1; {(highest.schmidt / lower.schmidt) ** -0.45:.2f} by Sc^−0.45"
    yield Check(quantity, expected, _ratio(highest, lower, "gradient_skewness_along"), 0, 1)
    label, constant = f"Sc {highest.schmidt:g}", highest.averages["kraichnan_constant"]
    yield near(f"{label}: Kraichnan's constant", KRAICHNAN_CONSTANT, 0.5, constant)
    k, spectrum = highest.spectrum()
    fitted = (FIT_RANGE[0] <= k) & (k <= FIT_RANGE[1])
    misfit = spectrum.mean.to_numpy()[fitted] / kraichnan(k[fitted], constant.mean) - 1
    quantity = f"{label}: r.m.s. relative departure from that form, where it is fitted"
    yield Check(quantity, "below 0.1", Estimate(math.sqrt(np.mean(misfit**2))), 0, 0.1)


def _picture(scalar: Scalar) -> Iterator[Plot]:
    path = scalar.window.run.directory / PLANES
    if path.exists():
        with reading(path), np.load(path) as file:
            arrays = {name: (("z", "x"), file[name]) for name in ("theta_y", "dissipation_y")}
            cuts = xr.Dataset(arrays, {name: file[name] for name in ("time", "x", "z")})
        cuts["chi"] = scalar.window.history[f"{scalar.name}.dissipation"].to_numpy()[-1]
        yield planes.cut("cut", f"θ and log χ at Sc {scalar.schmidt:g}", cuts, "y")


def assess_schmidt(run: Run) -> Result:
    window = _settled(run)
    scalars = sorted(window.scalars, key=lambda scalar: scalar.schmidt)
    for scalar in scalars:
        scalar.moments()  # names what is missing, which the averages would only leave out
    flow = window.averages
    checks = [
        near("R_λ", 38, 4, flow["taylor_reynolds"]),
        exactly("injected power / ε", 1, flow["power_over_dissipation"]),
        _isotropy(window),
        near("velocity derivative skewness", -0.5, 0.1, flow["derivative_skewness"]),
        *_each_scalar(scalars),
        *_high_schmidt(*scalars[-2:]),
    ]
    study = Study([window])
    study.scalars = [replace(s, label=f"Sc {s.field.schmidt:g}") for s in study.scalars]
    against = ["gradient_skewness_along", "gradient_skewness_across", "mixed_skewness"]
    figures = [
        _picture(scalars[-1]),
        histories.scalar_history(study),
        statistics.scalar_spectrum(study),
        statistics.yaglom(study),
        statistics.against_schmidt(study, against),
    ]
    plots = [plot for figure in figures for plot in _renamed("schmidt", figure)]
    return Result("schmidt", [_describe(window)], checks, plots)


def _convergence(coarser: list[Scalar], finest: Scalar) -> tuple[str, Chart]:
    """Each grid's statistics over the finest's."""
    labels = {
        "dissipation": "χ",
        "gradient_skewness_along": "gradient skewness along G",
        "gradient_flatness": "gradient flatness",
    }
    resolutions = [scalar.averages["kmax_eta_b"].mean for scalar in coarser]
    ratios = {name: [_ratio(scalar, finest, name) for scalar in coarser] for name in labels}
    rows = [
        [str(scalar.refine), f"{resolution:.2f}", *map(str, found)]
        + [f"{scalar.averages['sink_over_dissipation'].mean:.4f}"]
        for scalar, resolution, *found in zip(coarser, resolutions, *ratios.values(), strict=True)
    ]
    panels = []
    for name, found in ratios.items():
        means, errors = [ratio.mean for ratio in found], [ratio.error for ratio in found]
        curves = [
            Curve(f"refine {finest.refine}", [resolutions[0], resolutions[-1]], 1, style=":"),
            Curve("coarser grids", resolutions, means, errors, colour(0), "o-"),
        ]
        panels.append(Panel(name, r"$k_{\max}\eta_B$", f"{labels[name]}, ratio", curves))
    header = ["`refine`", "kmax·η_B", *labels.values(), "`sink_over_dissipation`"]
    own = ", ".join(f"{label} is {finest.averages[name]}" for name, label in labels.items())
    text = (
        f"At `refine` {finest.refine}, where kmax·η_B is {finest.averages['kmax_eta_b'].mean:.2f},"
        f" {own}. The middle three columns are ratios to these.\n\n{table(header, rows)}"
    )
    return text, Chart("refine-convergence", "Convergence with resolution", "", panels)


def assess_refine(run: Run) -> Result:
    window = _settled(run)
    *coarser, finest = sorted(window.scalars, key=lambda scalar: scalar.refine)
    text, chart = _convergence(coarser, finest)
    checks = [
        near(f"χ at `refine` {s.refine} over the finest", 1, 0.02, _ratio(s, finest, "dissipation"))
        for s in coarser
        if round(s.averages["kmax_eta_b"].mean, 1) >= SCALAR_LIMIT
    ]
    study = Study([window])
    study.scalars = [replace(s, label=f"refine {s.field.refine}") for s in study.scalars]
    plots = [chart, *_renamed("refine", statistics.scalar_spectrum(study))]
    return Result("refine", [_describe(window), text], checks, plots)
