"""The semi-Lagrangian scheme against Runge-Kutta, on the same grid and on twice the grid.

The three scalars share one flow. The finest sets the substeps, which favours the other Runge-Kutta
scalar. The error of θ is taken at the points that the grids share.
"""

import json
import math

import xarray as xr

from batchelor import InputError, Run
from batchelor._errors import reading
from batchelor._estimates import Estimate
from batchelor._scalar import Scalar, scalars_of
from batchelor._window import Window
from batchelor.report.drawing import Chart, Curve, Panel
from batchelor.report.sheets import colour

from .results import Check, Result, describe, near, table
from .running import ERRORS, FINER

LONG, SHORT = "semi_lagrangian", "runge_kutta"
SCHEMES = {LONG: "semi-Lagrangian", SHORT: "Runge-Kutta"}
LABELS = {"chi": "χ", "skewness": "gradient skewness along G", "flatness": "gradient flatness"}
TOLERANCES = {"chi": 0.005, "skewness": 0.02, "flatness": 0.02}


def _statistics(scalar: Scalar) -> xr.Dataset:
    """Returns χ and the gradient's skewness and flatness, at the time of each sample."""
    moments, formulas = scalar.moments(), dict(scalar.formulas())
    squared_gradient = moments["gradient_moments"].sel(order=2, drop=True).sum("axis")
    return xr.Dataset(
        {
            "chi": 2 * scalar.window.viscosity / scalar.schmidt * squared_gradient,
            "skewness": formulas["gradient_skewness_along"](moments),
            "flatness": formulas["gradient_flatness"](moments),
        }
    )


def _describe(window: Window) -> str:
    series, averages = window.series, window.averages
    steps = int(series["step"][-1] - series["step"][0])
    duration = window.end - window.start
    kolmogorov_time = math.sqrt(window.viscosity / averages["dissipation"].mean)
    return (
        f"{describe(window.run)} The run lasts"
        f" {duration / kolmogorov_time:.1f} Kolmogorov times, which is {steps} long steps with a"
        f" deformation of up to {float(series['deformation'].max()):.2g}."
    )


def _against_finer(scalars: dict[str, Scalar], errors: dict[str, float], off: xr.Dataset) -> str:
    rows = (
        [f"{scheme}, `refine` {scalars[name].refine}", f"{errors[name]:.2e}"]
        + [f"{float(off[key].sel(scalar=name)[-1]):+.2%}" for key in LABELS]
        for name, scheme in SCHEMES.items()
    )
    return (
        f"These are the differences at the end from Runge-Kutta at `refine` {scalars[FINER].refine}"
        f".\n\n{table(['scheme', 'θ, r.m.s.', *LABELS.values()], rows)}"
    )


def _chart(off: xr.Dataset) -> Chart:
    def curves(key: str) -> list[Curve]:
        return [
            Curve(scheme, off["time"], off[key].sel(scalar=name), colour=colour(index), style="o-")
            for index, (name, scheme) in enumerate(SCHEMES.items())
        ]

    panels = [
        Panel(key, "$t$", "relative difference", curves(key), title=label)
        for key, label in LABELS.items()
    ]
    return Chart("long-steps", "Both schemes against Runge-Kutta on twice the grid", "", panels)


def assess(run: Run) -> Result:
    window = Window(run, float(run.series()["time"][0]))
    scalars = {scalar.name: scalar for scalar in scalars_of(window)}
    with reading(run.directory / ERRORS):
        saved = json.loads((run.directory / ERRORS).read_text("utf-8"))
        errors = {name: float(saved[name]) for name in SCHEMES}
    names = [*SCHEMES, FINER]
    found = xr.concat([_statistics(scalars[name]) for name in names], "scalar")
    found = found.assign_coords(scalar=names)
    if not math.isclose(found["time"][-1], window.end):
        raise InputError(f"{run.directory}: the last step has no sample of statistics")
    off = found / found.sel(scalar=FINER, drop=True) - 1
    ratios = (found.sel(scalar=LONG) / found.sel(scalar=SHORT)).isel(time=-1)

    checks = [near("kmax·η_B", 2, 0.2, Estimate(scalars[LONG].averages["kmax_eta_b"].mean))]
    checks += [
        near(f"{label}, over Runge-Kutta's", 1, TOLERANCES[key], Estimate(float(ratios[key])))
        for key, label in LABELS.items()
    ]
    share = Estimate(errors[LONG] / errors[SHORT])
    checks.append(Check("r.m.s. error of θ, over Runge-Kutta's", "1 or less", share, 0, 1))
    paragraphs = [_describe(window), _against_finer(scalars, errors, off)]
    return Result("long-steps", paragraphs, checks, [_chart(off)])
