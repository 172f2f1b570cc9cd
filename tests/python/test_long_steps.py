"""The package and the report, on runs with a semi-Lagrangian scalar."""

import numpy as np
import pytest
from reports import drawn, gather_plots
from solver import STILL, as_first_release, simulate
from test_parts import curves, texts

from batchelor import Run, write_initial_condition
from batchelor._scalar import scalars_of
from batchelor._window import Window
from batchelor.report import histories, parts
from batchelor.report.study import Study

LONG = "scalars.dye.scheme=semi-lagrangian"

# A uniform flow moves a wave of 2.67 points to a period by half a point in each step. It does so
# without dissipating any energy, so the weak shear is there to give the flow a Kolmogorov scale.
RIPPLE = """
    grid.points = 8
    flow = { viscosity = 0.01, initial = { kind = "file", path = "drift.h5" } }
    time = { end = 2, dt = 0.1 }
    output.series_every = 1
    [scalars.dye]
    schmidt = 1
    refine = 2
    scheme = "semi-lagrangian"
    initial = { kind = "sine", mode = [6, 0, 0] }
"""


def drifting(directory, *overrides):
    z = np.indices((8, 8, 8))[0] * np.pi / 4
    velocity = [0 * z + np.pi / 16 / 0.1, 1e-3 * np.sin(z), 0 * z]
    write_initial_condition("drift.h5", velocity=velocity, overwrite=True)
    return simulate(RIPPLE, directory, *overrides)


def verdict_on_dye(directory):
    return next(text for text in texts(directory, 0) if text.startswith("dye"))


def test_report_has_the_steps_and_their_phases(tmp_path, still):
    overrides = [LONG, "time.substeps=4", 'flow.initial={kind="abc"}']
    run = Run(simulate(STILL, tmp_path / "long", *overrides))
    with np.errstate(divide="ignore", invalid="ignore"):
        window = Window(run)
        names = ["long-steps", "timing", "budgets", "resolution"]
        plots = gather_plots(Study([window, Window(Run(still))]), *names)
    assert window.averages["substeps"].mean == pytest.approx(4)
    assert list(curves(plots, "long-steps", "substeps")) == ["long"]
    time, deformation = curves(plots, "long-steps", "deformation")["long"]
    assert time == pytest.approx([0.01, 0.02, 0.03, 0.04])
    # The largest gradient is exp(-νt). At 8 points to a period the spline's is 0.23% less.
    assert deformation == pytest.approx(0.01 * np.exp(-0.1 * (time - 0.01)), rel=3e-3)
    by_name = {plot.name: plot for plot in plots}
    assert drawn(by_name["long-steps"])
    (label, long), (other, short) = by_name["timing"].values.items()
    assert "long steps" in label and "long steps" not in other
    assert {"trajectories", "passes"} <= set(long) - set(short) and "sweeps" not in long
    for name in ["budgets", "resolution"]:
        assert "semi-Lagrangian" in by_name[name].caption


def test_runge_kutta_has_no_figure_of_long_steps(still):
    assert list(histories.long_steps(Study([Window(Run(still))]))) == []


def test_damping_overrules_a_good_kmax_eta_b(tmp_path):
    directory = drifting(tmp_path / "ripple")
    series = Run(directory).series()
    assert series["dye.kmax_eta_b"].min() > 1.5
    # The wave's variance falls at a steady rate, of which diffusion explains 2κk².
    rate = -np.log(series["dye.variance"][-1] / 0.5).item() / 2
    loss = scalars_of(Window(Run(directory), 0))[0].unexplained_loss()
    assert loss == pytest.approx(rate / (2 * 0.01 * 36) - 1, rel=0.2) and loss > 0.1
    assert series["dye.sink_over_dissipation"][2:].values == pytest.approx(1 + loss, rel=1e-3)
    text = verdict_on_dye(directory)
    assert "under-resolved: the grid error" in text and f"the scheme loses {loss:.2%}" in text
    text = verdict_on_dye(as_first_release(directory))
    assert f"under-resolved: the scheme loses {loss:.2%}" in text and "refine = 10 would" in text


def test_a_resolved_wave_loses_nothing(tmp_path):
    directory = drifting(tmp_path / "wave", "scalars.dye.initial.mode=[1,0,0]")
    assert abs(scalars_of(Window(Run(directory), 0))[0].unexplained_loss()) < 1e-5
    text = verdict_on_dye(directory)
    assert ": resolved" in text and "0.00% of what χ dissipates" in text


def test_without_budgets_the_grid_error_still_decides(tmp_path):
    directory = drifting(tmp_path / "bare", "output.budgets=false")
    text = verdict_on_dye(directory)
    assert "under-resolved: the grid error" in text and "the scheme" not in text
    text = verdict_on_dye(as_first_release(directory))
    assert ": resolved: kmax·η_B" in text and "which would show a sharp front, is unknown" in text


def test_what_the_scheme_loses_is_a_term_of_the_budget(tmp_path):
    directory = drifting(tmp_path / "fade", 'reactions.fade={kind="decay", scalar="dye", rate=0.2}')
    plots = parts.budget_terms(Study([Window(Run(directory))]))
    terms = curves(plots, "budget-terms", "dye, Sc 1")
    change = terms.pop("change")[1]
    assert list(terms) == ["gradient", "diffusion", "reaction", "lost by the scheme"]
    assert terms["lost by the scheme"][1][-1] < 0.05 * change[-1] < 0
    assert sum(y for _, y in terms.values()) == pytest.approx(change, abs=1e-12)
