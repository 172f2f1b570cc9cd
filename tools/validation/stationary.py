"""The window and the checks that all the cases of stationary mixing share."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from batchelor import Run
from batchelor._estimates import Estimate, estimate
from batchelor._laws import FIT_RANGE, KRAICHNAN_CONSTANT, kraichnan
from batchelor._scalar import Scalar, scalars_of
from batchelor._window import Window
from batchelor.report.drawing import Plot
from batchelor.report.study import Study

from . import yaglom
from .results import Check, describe, exactly, near, reported, side_by_side, table

SKEWNESS_EXPONENT = -0.45  # Buaria, Clay, Sreenivasan and Yeung (2021)
Judge = Callable[[str, Estimate], Check]  # sets a named result beside what is expected


def settled(run: Run, settling_time: float = 3) -> Window:
    """Leaves out nine Kolmogorov times, in which the scales that the finer grids add fill up.

    The default is that time at R_λ = 38.
    """
    first, last = map(float, run.series()["time"][[0, -1]])
    return Window(run, first + min(settling_time, (last - first) / 4))


def by_schmidt(window: Window) -> list[Scalar]:
    for scalar in scalars_of(window):
        scalar.moments()  # names what is missing, which the averages would only leave out
    return sorted(scalars_of(window), key=lambda scalar: scalar.schmidt)


def describe_window(window: Window) -> str:
    span = f"t = {window.start:.3g} to {window.end:.3g}, {window.eddy_times:.1f} large-eddy times"
    return f"{describe(window.run)} Averaged over {span}."


def labelled(window: Window, label: Callable[[Scalar], str]) -> Study:
    study = Study([window])
    study.scalars = [replace(entry, label=label(entry.field)) for entry in study.scalars]
    return study


def renamed(case: str, *figures: Iterable[Plot]) -> list[Plot]:
    return [replace(plot, name=f"{case}-{plot.name}") for figure in figures for plot in figure]


def ratio(first: Scalar, second: Scalar, name: str) -> Estimate:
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
    """The skewnesses are taken along the axes, which must be typical lines."""

    def along_the_axes(means: xr.Dataset) -> xr.DataArray:
        squares = means["gradient_moments"].sel(order=2, drop=True)
        along = sum(squares.isel(component=d, axis=d, drop=True) for d in range(3))
        return 5 * along / squares.sum(["component", "axis"])

    found = estimate(window.samples("velocity", "gradient_moments"), along_the_axes)
    return near("isotropy: 15ν⟨(∂u/∂x)²⟩ / ε, over the three axes", 1, 0.1, found)


def flow_checks(window: Window, reynolds: int) -> Iterator[Check]:
    flow = window.averages
    yield near("R_λ", reynolds, round(reynolds / 10), flow["taylor_reynolds"])
    yield exactly("injected power / ε", 1, flow["power_over_dissipation"])
    yield _isotropy(window)
    yield near("velocity derivative skewness", -0.5, 0.1, flow["derivative_skewness"])


def _column(scalar: Scalar, skewness: Judge) -> Iterator[Check]:
    found = defaultdict(lambda: Estimate(math.nan), scalar.averages)
    yield exactly("production / χ", 1, found["production_over_dissipation"])
    yield from yaglom.over_directions(scalar)
    # Kraichnan's form gives -10 / (sqrt(15) C), which is -0.49 for C = 5.3.
    yield near("mixed skewness", -0.5, 0.1, found["mixed_skewness"])
    yield skewness("gradient skewness along G", found["gradient_skewness_along"])
    yield exactly("gradient skewness across G", 0, found["gradient_skewness_across"])
    yield reported("gradient flatness", found["gradient_flatness"])
    yield reported("χ L / (σ² u′)", found["normalised_dissipation"])


def table_of(scalars: list[Scalar], skewness: Judge = reported) -> tuple[str, list[Check]]:
    """A table with a column for each scalar, and the checks that it shows."""
    rows = list(zip(*(_column(scalar, skewness) for scalar in scalars), strict=True))
    header = [f"Sc {s.schmidt:g}, {s.refine * s.window.points[0]}³" for s in scalars]
    text = table(["quantity", *header, "expected", "agrees"], map(side_by_side, rows))
    return text, [check for row in rows for check in row]


def kraichnan_checks(scalar: Scalar) -> Iterator[Check]:
    label, constant = f"Sc {scalar.schmidt:g}", scalar.averages["kraichnan_constant"]
    yield near(f"{label}: Kraichnan's constant", KRAICHNAN_CONSTANT, 0.5, constant)
    k, spectrum = scalar.spectrum()
    fitted = (FIT_RANGE[0] <= k) & (k <= FIT_RANGE[1])
    misfit = spectrum.mean.to_numpy()[fitted] / kraichnan(k[fitted], constant.mean) - 1
    quantity = f"{label}: r.m.s. relative departure from that form, where it is fitted"
    yield Check(quantity, "below 0.1", Estimate(math.sqrt(np.mean(misfit**2))), 0, 0.1)
