"""The two studies in long steps: to Sc = 1024 at R_λ = 38, and to Sc = 16 at R_λ = 130."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from batchelor import Run
from batchelor._estimates import Estimate
from batchelor._laws import KRAICHNAN_CONSTANT
from batchelor._scalar import Scalar
from batchelor._window import Window
from batchelor.report import planes, statistics
from batchelor.report.drawing import Chart, Curve, Plot
from batchelor.report.study import Study

from . import ranges, stationary
from .results import (
    Check,
    Result,
    minutes_of,
    near,
    reported,
    unit_of_cost,
)
from .running import STAGES
from .stationary import SKEWNESS_EXPONENT, ratio


def _cost(directory: Path, case: str) -> str:
    minutes = sum(minutes_of(directory / stage) for stage in STAGES[case])
    return f"With the transient, it took {minutes:.1f} {unit_of_cost(directory / case)}."


def _skewness_exponent(lower: Scalar, higher: Scalar) -> Check:
    """The error is that of the ratio, carried through the logarithm."""
    found = ratio(higher, lower, "gradient_skewness_along")
    span = math.log(higher.schmidt / lower.schmidt)
    exponent = Estimate(math.nan)
    if found.mean > 0:
        exponent = Estimate(math.log(found.mean) / span, found.error / (found.mean * span))
    quantity = f"exponent of the skewness along G, Sc {lower.schmidt:g} to {higher.schmidt:g}"
    return near(quantity, SKEWNESS_EXPONENT, 0.1, exponent)


def _flatness_ratio(lower: Scalar, higher: Scalar) -> Check:
    quantity = f"gradient flatness, Sc {higher.schmidt:g} over Sc {lower.schmidt:g}"
    return near(quantity, 1, 0.05, ratio(higher, lower, "gradient_flatness"))


def _against_schmidt(study: Study, anchor: Scalar) -> Iterator[Plot]:
    """The report's figure, with the published power law drawn through one scalar's skewness."""
    names = ["gradient_skewness_along", "gradient_flatness", "normalised_dissipation"]
    (chart,) = statistics.against_schmidt(study, names)
    assert isinstance(chart, Chart)
    for panel in chart.panels:
        panel.curves[0].label = "measured, with one standard error"
    schmidt = np.array([entry.field.schmidt for entry in study.scalars[1:]])
    law = anchor.averages[names[0]].mean * (schmidt / anchor.schmidt) ** SKEWNESS_EXPONENT
    chart.panels[0].curves.append(Curve(f"slope {SKEWNESS_EXPONENT}", schmidt, law, style=":"))
    chart.panels[0].log, chart.panels[0].ylim = "xy", (0.1, 3)
    yield chart


def _picture(scalar: Scalar) -> Iterator[Plot]:
    yield planes.cut("cut", f"θ and log χ at Sc {scalar.schmidt:g}", scalar.latest_cuts(), "y")


def _result(case: str, window: Window, reynolds: int) -> tuple[Result, list[Scalar], Study]:
    """What both studies show."""
    scalars = stationary.by_schmidt(window)
    study = stationary.labelled(window, lambda scalar: f"Sc {scalar.schmidt:g}")
    table, tabulated = stationary.table_of(scalars)
    text = f"{stationary.describe_window(window)} {_cost(window.run.directory.parent, case)}"
    checks = [
        *stationary.flow_checks(window, reynolds),
        _skewness_exponent(*scalars[-2:]),
        _flatness_ratio(*scalars[-2:]),
    ]
    plots = stationary.renamed(
        case,
        _picture(scalars[-1]),
        statistics.scalar_spectrum(study),
        _against_schmidt(study, scalars[-1]),
        statistics.yaglom_over_directions(study),
    )
    return Result(case, [text, table], checks, plots, tabulated), scalars, study


def assess_high_schmidt(run: Run) -> Result:
    result, (*_, lower, highest), _ = _result("high-schmidt", stationary.settled(run), 38)
    checks = [
        ranges.exponent_check(highest),
        *stationary.kraichnan_checks(highest),
        near(
            f"the constant from the variance gained, Sc {lower.schmidt:g} to {highest.schmidt:g}",
            KRAICHNAN_CONSTANT,
            0.5,
            ranges.constant_from_variance(lower, highest),
        ),
    ]
    return replace(result, checks=result.checks + checks)


def assess_high_reynolds(run: Run) -> Result:
    window = stationary.settled(run, settling_time=1)
    result, (lowest, *_), study = _result("high-reynolds", window, 130)
    checks = [
        Check("large-eddy times averaged", "8 or more", Estimate(window.eddy_times), 8, math.inf),
        # One shell more or less would reverse a verdict on these two.
        reported(
            "Kolmogorov's constant",
            ranges.inertial_constant(window),
            f"{ranges.KOLMOGOROV_CONSTANT:.2f}",
        ),
        reported(
            f"Sc {lowest.schmidt:g}: Obukhov and Corrsin's constant",
            ranges.inertial_constant(lowest),
            f"{ranges.OBUKHOV_CORRSIN_CONSTANT:.2f}",
        ),
    ]
    chart = stationary.renamed(result.case, [ranges.inertial_chart(study)])
    return replace(result, checks=result.checks + checks, plots=result.plots + chart)
