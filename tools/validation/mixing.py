"""Stationary mixing by Runge-Kutta: at four Schmidt numbers, and at one on five grids."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from batchelor import Run
from batchelor._errors import reading
from batchelor._estimates import Estimate
from batchelor._scalar import Scalar, scalars_of
from batchelor.report import histories, planes, statistics
from batchelor.report.drawing import Chart, Curve, Panel, Plot
from batchelor.report.sheets import colour

from . import stationary
from .results import Check, Result, cell, near, reported, table
from .running import PLANES
from .stationary import SKEWNESS_EXPONENT, describe_window, ratio


def _of_order_one(quantity: str, found: Estimate) -> Check:
    return Check(quantity, "0.3 to 3", found, 0.3, 3)


def _falling_skewness(lower: Scalar, highest: Scalar) -> Check:
    quantity = f"gradient skewness along G, Sc {highest.schmidt:g} over Sc {lower.schmidt:g}"
    expected = f"below 1; {(highest.schmidt / lower.schmidt) ** SKEWNESS_EXPONENT:.2f} by Sc^−0.45"
    return Check(quantity, expected, ratio(highest, lower, "gradient_skewness_along"), 0, 1)


def _picture(scalar: Scalar) -> Iterator[Plot]:
    path = scalar.window.run.directory / PLANES
    if path.exists():
        with reading(path), np.load(path) as file:
            arrays = {name: (("z", "x"), file[name]) for name in ("theta_y", "dissipation_y")}
            cuts = xr.Dataset(arrays, {name: file[name] for name in ("time", "x", "z")})
        cuts["chi"] = scalar.window.history[f"{scalar.name}.dissipation"].to_numpy()[-1]
        yield planes.cut("cut", f"θ and log χ at Sc {scalar.schmidt:g}", cuts, "y")


def assess_schmidt(run: Run) -> Result:
    window = stationary.settled(run)
    scalars = stationary.by_schmidt(window)
    checks = [
        *stationary.flow_checks(window, 38),
        _falling_skewness(*scalars[-2:]),
        *stationary.kraichnan_checks(scalars[-1]),
    ]
    study = stationary.labelled(window, lambda scalar: f"Sc {scalar.schmidt:g}")
    against = ["gradient_skewness_along", "gradient_skewness_across", "mixed_skewness"]
    plots = stationary.renamed(
        "schmidt",
        _picture(scalars[-1]),
        histories.scalar_history(study),
        statistics.scalar_spectrum(study),
        statistics.yaglom_over_directions(study),
        statistics.against_schmidt(study, against),
    )
    text, tabulated = stationary.table_of(scalars, _of_order_one)
    return Result("schmidt", [describe_window(window), text], checks, plots, tabulated)


def _converged(scalar: Scalar, finest: Scalar) -> Check:
    """A grid of which the solver warns has no verdict."""
    found = ratio(scalar, finest, "dissipation")
    if round(scalar.averages["kmax_eta_b"].mean, 1) < scalar.criteria.least_kmax_eta_b:
        return reported("χ", found)
    return near("χ", 1, 0.02, found)


def _convergence(coarser: list[Scalar], finest: Scalar) -> tuple[str, Chart, list[Check]]:
    """Each grid's statistics over the finest's."""
    labels = {
        "dissipation": "χ",
        "gradient_skewness_along": "gradient skewness along G",
        "gradient_flatness": "gradient flatness",
    }
    resolutions = [scalar.averages["kmax_eta_b"].mean for scalar in coarser]
    ratios = {name: [ratio(scalar, finest, name) for scalar in coarser] for name in labels}
    checks = [_converged(scalar, finest) for scalar in coarser]
    rows = [
        [str(scalar.refine), f"{resolution:.2f}", *map(cell, found), check.verdict]
        for scalar, resolution, check, *found in zip(
            coarser, resolutions, checks, *ratios.values(), strict=True
        )
    ]
    panels = []
    for name, found in ratios.items():
        means, errors = [each.mean for each in found], [each.error for each in found]
        curves = [
            Curve(f"refine {finest.refine}", [resolutions[0], resolutions[-1]], 1, style=":"),
            Curve("coarser grids", resolutions, means, errors, colour(0), "o-"),
        ]
        panels.append(Panel(name, r"$k_{\max}\eta_B$", f"{labels[name]}, ratio", curves))
    header = ["`refine`", "kmax·η_B", *labels.values(), "χ within 2%"]
    text = (
        f"These are ratios to the scalar at `refine` {finest.refine}, whose kmax·η_B is"
        f" {finest.averages['kmax_eta_b'].mean:.2f}.\n\n{table(header, rows)}"
    )
    return text, Chart("refine-convergence", "Convergence with resolution", "", panels), checks


def assess_refine(run: Run) -> Result:
    window = stationary.settled(run)
    *coarser, finest = sorted(scalars_of(window), key=lambda scalar: scalar.refine)
    text, chart, checks = _convergence(coarser, finest)
    study = stationary.labelled(window, lambda scalar: f"refine {scalar.refine}")
    plots = [chart, *stationary.renamed("refine", statistics.scalar_spectrum(study))]
    return Result("refine", [describe_window(window), text], [], plots, checks)
