"""The two studies of tools/validate: their formulas on exact fields, and a tiny run of each."""

import math
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from solver import EXECUTABLE

from batchelor import Run
from batchelor._estimates import Estimate
from batchelor._laws import kraichnan
from batchelor._scalar import Scalar
from batchelor.report.drawing import Plot
from validation import ranges, running, yaglom
from validation.__main__ import main
from validation.results import Result, near, reported, side_by_side

TIMES, K = np.arange(4.0), np.arange(1.0, 600)
EPSILON, CHI, VISCOSITY = 0.3, 1.7, 0.002
ETA = (VISCOSITY**3 / EPSILON) ** 0.25


def window(**members):
    deck = {"flow": {"forcing": {"max_wavenumber": 2.5}}}
    run = SimpleNamespace(deck=deck)
    return SimpleNamespace(run=run, viscosity=VISCOSITY, kolmogorov_scale=ETA, **members)


def scalar(schmidt, samples=None, flow=None):
    made = Scalar.__new__(Scalar)
    made.window, made.name, made.schmidt = flow or window(), f"sc{schmidt}", schmidt
    made.recorded = lambda *_: samples.assign(chi=("time", [CHI] * len(TIMES)))
    return made


def steady(spectrum):
    fields = {"spectrum": (("time", "wavenumber"), [spectrum] * len(TIMES))}
    fields["epsilon"] = ("time", [EPSILON] * len(TIMES))
    return xr.Dataset(fields, {"time": TIMES, "wavenumber": K})


def test_inertial_constants_leave_out_the_forcing_and_the_bottleneck():
    law = K ** (-5 / 3) * np.where((K < 3) | (K * ETA > 0.07), 9, 1)
    flow = window(recorded=lambda *_: steady(1.5 * EPSILON ** (2 / 3) * law))
    assert ranges.inertial_constant(flow).mean == pytest.approx(1.5)
    dye = scalar(1, steady(0.7 * CHI * EPSILON ** (-1 / 3) * law))
    assert ranges.inertial_constant(dye).mean == pytest.approx(0.7)


def test_the_exponent_is_fitted_within_its_range():
    scaled = K * ETA / 32
    spectrum = K**-1.25 * np.where((scaled < 0.01) | (scaled > 0.05), 9, 1)
    assert ranges.batchelor_exponent(scalar(1024, steady(spectrum))).mean == pytest.approx(-1.25)


@pytest.mark.parametrize(
    ("exponent", "beyond", "verdict"), [(-1.05, 1, "yes"), (-1.25, 1, "**no**"), (-1.05, 0.01, "")]
)
def test_a_verdict_that_one_shell_would_reverse_is_withheld(exponent, beyond, verdict):
    spectrum = K**exponent * np.where(K * ETA / 32 > 0.05, beyond, 1)
    check = ranges.exponent_check(scalar(1024, steady(spectrum)))
    assert check.obtained.mean == pytest.approx(exponent) and check.verdict == verdict


def test_the_variance_under_kraichnans_spectrum_gives_back_its_constant():
    columns = {"dissipation": EPSILON}
    k = np.geomspace(1, 1e6, 100_001)
    for schmidt in (256, 1024):
        compensated = kraichnan(k * ETA / math.sqrt(schmidt), 4.0)
        integral = compensated.sum() * math.log(k[1] / k[0])
        columns[f"sc{schmidt}.variance"] = CHI * math.sqrt(VISCOSITY / EPSILON) * integral
        columns[f"sc{schmidt}.dissipation"] = CHI
    series = {name: ("time", [value] * len(TIMES)) for name, value in columns.items()}
    flow = window(series=xr.Dataset(series, {"time": TIMES}))
    found = ranges.constant_from_variance(scalar(256, flow=flow), scalar(1024, flow=flow))
    assert found.mean == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize("power", [2, 0.7])
def test_the_storage_term_of_a_growing_power_law(power):
    separations = 2 * ETA * 2.0 ** np.arange(-8, 3)
    moments = np.outer(1 + 0.5 * TIMES, separations**power)
    samples = xr.Dataset(
        {"second_moment": (("time", "separation"), moments)},
        {"time": TIMES, "separation": separations},
    )
    exact = 0.5 * (2 * ETA) ** power / (power + 3) / (2 / 3 * CHI)
    assert yaglom.storage(scalar(4, samples)) == pytest.approx(exact, rel=1e-5)


def test_one_scalar_that_disagrees_fails_its_row_and_the_case():
    row = [near("sum", 1, 0.05, Estimate(value)) for value in (1.0, 1.2)]
    assert side_by_side(row) == ["sum", "1", "1.2", "1, within 0.05", "**no**"]
    assert side_by_side([reported("sum", Estimate(7))]) == ["sum", "7", "", ""]
    assert side_by_side([reported("sum", Estimate(7), "1")]) == ["sum", "7", "1", ""]
    assert Result("", [], [], [], [row[0], reported("", Estimate(math.nan))]).agrees
    assert not Result("", [], [], [], row).agrees


@pytest.mark.parametrize(
    ("case", "schmidt", "grid", "settings"),
    [
        (
            "high-schmidt",
            64,
            32,
            [
                "output.statistics_interval=0.09",
                "scalars.sc256.refine=8",
                "scalars.sc1024.refine=8",
            ],
        ),
        (
            "high-reynolds",
            16,
            96,
            ["output.statistics_interval=0.02", "output.statistics_intervals.yaglom=0.04"],
        ),
    ],
)
def test_a_tiny_study_is_chained_and_found_wanting(
    monkeypatch, capsys, case, schmidt, grid, settings
):
    run = ["run", case, "--program", shlex.quote(EXECUTABLE), "--coarsen", "16", "--shorten", "100"]
    for setting in settings:  # the decks' dozens of samples and finest grids would be slow
        run += ["--set", setting]
    assert main(run) == 0
    stages = [Run(f"runs/validation/{stage}").series() for stage in running.STAGES[case]]
    variance = f"sc{schmidt}.variance"
    assert stages[-1][variance].values[0] == pytest.approx(stages[-2][variance].values[-1], 1e-3)
    for checkpoints in Path().glob("runs/validation/*/checkpoints"):
        shutil.rmtree(checkpoints)
    assert main(run) == 0 and "is complete" in capsys.readouterr().out

    monkeypatch.setattr(Plot, "save", lambda plot, *_: plot.draw())  # saving is slow
    assert main(["assess"]) == 1
    text = Path(f"runs/validation/{case}.md").read_text()
    assert f"Sc {schmidt}, {grid}³" in text and f"{case}-cut.png" in text
    assert next(line for line in text.splitlines() if line.startswith("| R_λ")).endswith("**no** |")

    Path(f"runs/validation/{case}/timing.json").unlink()
    assert main(["assess"]) == 2 and "the run is not complete" in capsys.readouterr().err
