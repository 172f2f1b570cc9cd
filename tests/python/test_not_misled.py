"""Runs whose statistics are easy to get wrong, against their exact values."""

import csv

import numpy as np
import pytest
import xarray as xr
from reports import verdicts
from solver import STIRRED, simulate

from batchelor import Run, average, flatness
from batchelor._run import with_spans
from batchelor._window import Window
from batchelor.report import distributions, page, summary
from batchelor.report.__main__ import main
from batchelor.report.drawing import Plot
from batchelor.report.page import write_averages
from batchelor.report.study import Study

# θ = A sin y, where dA/dt = 1 − A for one unit of time in four, and −A otherwise.
PULSED = """
    grid.points = [4, 8, 4]
    flow = { viscosity = 1e-6, initial = { kind = "formula", u = 0.5 } }
    scalars.dye = { schmidt = 1, refine = 1, source = "sin(y)*step(1 - mod(t, 4)) - theta" }
    time.end = 80
    checkpoint.enabled = false
"""
NO_SAMPLES = "output.statistics_interval=none"


def pulsed_variance():
    peak = (1 - np.exp(-1)) / (1 - np.exp(-4))
    t = np.linspace(0, 4, 40001)[1::2]
    amplitude = np.where(t < 1, 1 - (1 - peak * np.exp(-3)) * np.exp(-t), peak * np.exp(1 - t))
    return np.mean(amplitude**2) / 2


def exported(directory, *window):
    """The rows of averages.csv by scalar and name, and the text of summary.tex."""
    study = Study([Window(Run(directory), *window)])
    write_averages(study, directory / "averages.csv")
    with (directory / "averages.csv").open() as file:
        rows = {(row["scalar"], row["name"]): row for row in csv.DictReader(file)}
    return rows, summary.latex(summary.tables(study))


def test_pulses_are_averaged_over_all_their_phases(tmp_path):
    directory = simulate(PULSED, tmp_path / "run", NO_SAMPLES)
    row = exported(directory)[0]["dye", "variance"]
    assert float(row["mean"]) == pytest.approx(pulsed_variance(), rel=0.04)
    assert "too few rows" not in row["verdict"] and "growing" not in row["verdict"]


# With ten steps to a period, rows that are ten steps apart all have the same phase.
WAVING = ["scalars.dye.source='sin(y)*cos(pi*t) - theta'", "time={end=60, dt=0.1}", NO_SAMPLES]


def test_rows_do_not_strobe_a_fixed_step(tmp_path):
    row = exported(simulate(PULSED, tmp_path / "run", *WAVING))[0]["dye", "variance"]
    assert float(row["mean"]) == pytest.approx(1 / (1 + np.pi**2) / 4, rel=0.005)
    assert "unstable" not in row["verdict"]  # though the variance comes back to zero


def test_rows_that_the_deck_spaces_too_widely_are_named(tmp_path):
    rows, latex = exported(simulate(PULSED, tmp_path / "run", *WAVING, "output.series_every=10"))
    assert "too few rows" in rows["dye", "variance"]["verdict"]
    assert "output.series_every must be smaller" in latex


@pytest.mark.parametrize(("interval", "is_biased"), [(3, True), (3.3, False)])
def test_samples_that_keep_step_with_a_source_are_named(tmp_path, interval, is_biased):
    keys = [*WAVING, f"output.statistics_interval={interval}", "output.statistics=['spectra']"]
    row = exported(simulate(PULSED, tmp_path / "run", *keys))[0]["dye", "variance"]
    assert ("biased samples" in row["verdict"]) == is_biased


def test_automatic_samples_stand_for_the_time_of_their_own_steps():
    """Short steps fill a tenth of the time here, but get half of the samples."""
    steps = np.arange(200_001)
    is_short = steps // 7 % 2 == 0
    time = np.cumsum(np.where(is_short, 0.1, 0.9))
    rows = xr.Dataset({"short": ("time", 1.0 * is_short)}, {"time": time, "step": ("time", steps)})
    samples = rows.isel(time=np.cumsum(np.arange(632)))
    assert average(samples).mean["short"] > 0.4
    assert average(with_spans(samples, lambda: rows)).mean["short"] < 0.17


def test_growing_scalar_is_given_at_its_last_time(tmp_path):
    """θ = t sin y."""
    steady = ["scalars.dye.source='sin(y)'", "time={end=10, dt=0.1}", NO_SAMPLES]
    directory = simulate(PULSED, tmp_path / "run", *steady)
    rows, latex = exported(directory)
    assert "still growing" in rows["dye", "variance"]["verdict"]
    assert all(row["error"] == "nan" for (name, _), row in rows.items() if name == "dye")
    assert r"$\langle\theta'^2\rangle$ & 50 \\" in latex and "still growing" in latex
    # A window that the user chooses is averaged, and still has the verdict.
    _, latex = exported(directory, 5)
    assert r"$\langle\theta'^2\rangle$ & 29.58 [" in latex and "still growing" in latex


def test_every_exported_table_has_the_verdicts(tmp_path, monkeypatch):
    monkeypatch.setattr(Plot, "formats", ("csv",))
    monkeypatch.setattr(page, "_figure", lambda *_: None)
    directory = simulate(STIRRED, tmp_path / "run", "output.statistics=['spectra']")
    assert main([str(directory), "--start", "1"]) == 0
    report = directory / "report"
    for path in [report / "summary.tex", *report.glob("*.csv")]:
        assert "under-resolved" in path.read_text(), path
    lines = (report / "summary.tex").read_text().splitlines()
    on_flow, on_scalars = (line.split(" & ") for line in lines if line.startswith("verdict"))
    assert on_flow[1].startswith("resolved") and on_scalars[1].startswith("resolved")
    assert on_scalars[2].startswith("under-resolved")
    for (scalar, _), row in exported(directory, 1)[0].items():
        assert ("under-resolved" in row["verdict"]) == (scalar == "_late")


BLOB = """
    grid.points = 8
    flow = { viscosity = 0.01, initial = { kind = "rest" } }
    scalars.dye = { schmidt = 1, refine = 8, initial = { kind = "blob", radius = 0.2 } }
    time = { end = 0.01, dt = 0.01 }
    checkpoint.enabled = false
"""


def test_figures_of_a_blob_cover_its_whole_range(tmp_path):
    run = Run(simulate(BLOB, tmp_path / "run"))
    first = run.series().isel(time=0)
    peak = float((first["dye.maximum"] - first["dye.mean"]) / first["dye.variance"] ** 0.5)
    assert peak > 50
    wide = run.statistics("scalars/dye/theta_wide_pdf").isel(time=0)
    assert wide["counts"].sum() == 64**3 and wide["bin"][-1] + wide["width"][-1] / 2 > 1e6
    assert (wide["density"] * wide["width"] * wide["bin"] ** 2).sum() == pytest.approx(1, rel=0.03)
    conditional = run.statistics("scalars/dye/wide_conditional_dissipation").isel(time=0)
    assert conditional["sums"].sum() / 64**3 == pytest.approx(float(first["dye.dissipation"]))
    study = Study([Window(run)])
    for figure in distributions.pdfs, distributions.conditional_means:
        (chart,) = figure(study)
        assert chart.panels[0].curves[0].columns()[0].max() == pytest.approx(peak, rel=0.04)


UNIFORM = """
    grid.points = 10
    time.end = 5
    output = { series_every = 1, statistics_interval = "none" }
    checkpoint.enabled = false
    [flow]
    viscosity = 0.25
    initial = { kind = "random", energy = 0.3, peak_wavenumber = 1.5 }
    forcing = { kind = "constant-power", power = 0.1 }
    [scalars]
"""


@pytest.mark.parametrize("refine", ["refine = 1", "refine = 'auto', max_refine = 4"])
@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_round_off_in_a_uniform_field_raises_no_alarm_and_refines_no_grid(tmp_path, scheme, refine):
    deck = UNIFORM
    for precision in "single", "double":
        for index, (start, source) in enumerate([(0, "1 - theta"), (0, "cos(t)"), (1, "-3*theta")]):
            deck += f"""{precision}{index} = {{ schmidt = 8, scheme = "{scheme}", {refine},\
                precision = "{precision}", source = "{source}",\
                initial = {{ kind = "formula", value = "{start}" }} }}\n"""
    directory = simulate(deck, tmp_path / "run")
    assert directory.with_suffix(".log").read_text() == ""
    series = Run(directory).series()
    assert all(series[name].max() == 1 for name in series if name.endswith(".refine"))
    assert series["double0.mean"][-1] == pytest.approx(1 - np.exp(-5), rel=1e-3)
    found = [v for v in verdicts(Study([Window(Run(directory))])) if "flow" not in v.label]
    assert ["resolved: it is uniform" in verdict.text for verdict in found] == [True] * 6


def test_the_rounding_of_a_single_precision_flow_has_no_flatness(tmp_path):
    deck = """
        grid.points = 12
        flow = { viscosity = 0.1, precision = "single", initial = { kind = "abc" } }
        time.end = 0.5
        output = { statistics_interval = 0.5, statistics = ["moments"] }
    """
    moments = Run(simulate(deck, tmp_path / "abc")).statistics("velocity")["gradient_moments"]
    assert moments.isel(time=-1, component=0, axis=0).sel(order=2) > 1e-22
    sine = np.where(np.eye(3), np.nan, 1.5)  # no component varies along its own axis
    np.testing.assert_allclose(flatness(moments.isel(time=-1)), sine, 1e-5)


def test_growth_is_seen_in_a_window_of_two_rows(tmp_path):
    steady = ["scalars.dye.source='sin(y)'", "time={end=10, dt=0.5}", NO_SAMPLES]
    rows, _ = exported(simulate(PULSED, tmp_path / "run", *steady, "output.series_every=12"))
    assert "still growing" in rows["dye", "variance"]["verdict"]
