"""What oceanographers report: the columns, the averages, the summary, the cuts and the verdict."""

import json
import re
import shutil

import numpy as np
import pytest
from solver import STILL, as_first_release, edit_series, simulate

from batchelor import InputError, Run
from batchelor._window import Window
from batchelor.report import histories, planes, summary
from batchelor.report.study import Study
from batchelor.report.verdicts import remarks

# A growing finger, exp(t) sin(x), beside a scalar that diffuses at a rate between the others'.
# Each scalar is -G w / (1 + κ), and their buoyancy is (1 + ν) w.
FINGER = """
    grid.points = [8, 4, 4]
    flow = { viscosity = 1, initial = { kind = "formula", w = "0.1*sin(x)" } }
    time = { end = 1, dt = 0.02 }
    output = { series_every = 1, statistics_interval = 0.1 }
    [scalars.warmth]
    schmidt = 1
    scheme = "spectral"
    mean_gradient = [0, 0, 2]
    buoyancy = [0, 0, 11]
    initial = { kind = "sine", amplitude = -0.1 }
    [scalars.brine]
    schmidt = 4
    scheme = "spectral"
    mean_gradient = [0, 0, 1.25]
    buoyancy = [0, 0, -14]
    initial = { kind = "sine", amplitude = -0.1 }
    [scalars.sugar]
    schmidt = 2
    scheme = "spectral"
    mean_gradient = [0, 0, 1.5]
    buoyancy = [0, 0, 1]
    initial = { kind = "sine", amplitude = -0.1 }
"""
LAYERS = """
    grid = { points = [8, 4, 96], length = [14, 2, 28] }
    flow = { viscosity = 0.01, initial = { kind = "formula", u = "tanh(z-7) - tanh(z-21) - 1" } }
    time.end = 2
    output.statistics_interval = 1
    [scalars.b]
    schmidt = 1
    buoyancy = [0, 0, 0.1]
    mean_gradient = [0, 0, 0.14285714285714285]
    initial = { kind = "formula", value = "tanh(z-7) + tanh(z-21) - (z-14)/7" }
"""


@pytest.fixture(scope="module")
def finger(tmp_path_factory):
    return simulate(FINGER, tmp_path_factory.mktemp("runs") / "finger")


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    return simulate(LAYERS, tmp_path_factory.mktemp("runs") / "layers")


def study_of(directory, *window):
    return Study([Window(Run(directory), *window)])


def cells(study):
    """The summary's first cell in each row, with those of the flow's table taking precedence."""
    tables = reversed(summary.tables(study))
    return {label: row[0] for table in tables for (label, _), row in table.all_rows().items()}


def of_finger(square):
    """By the mean square of w. N² is 6."""
    return {
        "warmth.eddy_diffusivity": square / 2,
        "brine.eddy_diffusivity": square / 1.25,
        "warmth.nusselt": 1 + square / 2,
        "brine.nusselt": 1 + 4 * square / 1.25,
        "eddy_diffusivity_ratio": 1.6,
        "flux_ratio": 11 / 14,
        "ozmidov_scale": (square / 6**1.5) ** 0.5,
    }


def test_columns_of_a_finger(finger):
    series = Run(finger).series()
    for name, expected in of_finger(0.005 * np.exp(2 * series.time.values)).items():
        assert series[name].values == pytest.approx(expected, rel=1e-4), name


def test_averages_are_ratios_of_means_even_without_the_new_columns(finger, tmp_path):
    old = as_first_release(shutil.copytree(finger, tmp_path / "old"))
    edit_series(old, "eddy|nusselt|ozmidov|flux_ratio")
    expected = of_finger(np.mean(0.005 * np.exp(2 * np.linspace(0, 1, 51))))
    for directory in (finger, old):
        found = Run(directory).mixing()
        assert {name: float(found.mean[name]) for name in expected} == pytest.approx(expected, 1e-4)
        assert found.least_error["ozmidov_scale"] > 0
    # The buoyancy's work is twice the dissipation, and diffusion supplies all that it gains too.
    assert found.mean["mixing_coefficient"] < -1
    assert np.isnan(found.mean["sorted_mixing_efficiency"])
    table = cells(study_of(old, 0))
    assert table["flux ratio, heat / salt"].startswith("0.7857")
    assert float(table["Ozmidov scale"].split()[0]) == pytest.approx(
        expected["ozmidov_scale"], 1e-3
    )
    assert {"Nusselt number", "eddy diffusivity", "Γ = M / ε, by sorting"} <= set(table)


def test_run_with_nothing_to_mix_says_so(still):
    with pytest.raises(InputError, match="no measure of mixing"):
        Run(still).mixing()


def test_summary_of_laminar_layers_shows_no_mixing_and_no_turbulence(layers, tmp_path):
    assert Run(layers).series().mixing_efficiency.min() > 0.3
    assert Run(layers).mixing().mean["sorted_mixing_efficiency"] == 0
    table = cells(study := study_of(layers))
    efficiencies = [cell for label, cell in table.items() if "efficiency" in label]
    assert efficiencies == ["0", "0"] and not [label for label in table if "R_λ" in label]
    panel = next(histories.stratification(study)).panels[0]
    assert panel.name == "sorted_mixing_efficiency" and list(panel.curves[0].y) == [0, 0, 0]
    unsorted = simulate(LAYERS, tmp_path / "unsorted", 'output.statistics=["cuts"]', "time.end=0")
    assert "potential_energy" in cells(study_of(unsorted))["mixing efficiency, by sorting"]


def test_cuts_show_the_whole_field(layers):
    cuts = Run(layers).statistics("scalars/b/cuts", end=0).isel(time=0)
    whole = np.tanh(cuts.z - 7) + np.tanh(cuts.z - 21) + 2
    assert abs(cuts.total_y - whole).max() < 1e-5 and abs(cuts.total_z - 2).max() < 1e-5
    assert abs(cuts.theta_y - (whole - cuts.z / 7)).max() < 1e-5
    study = study_of(layers, 0, 0)
    (cut,), (movie,) = planes.cuts(study), planes.movies(study_of(layers))
    for picture in (cut.pictures[0], movie.frames[0]):
        assert picture.values[:, 0] == pytest.approx(whole.values, abs=1e-5)
    assert next(cut.rows()) == (
        "x",
        "z",
        "theta",
        "log10_dissipation",
        "total",
        "log10_total_dissipation",
    )
    chi = 0.02 * (np.cosh(cuts.z - 7) ** -2 + np.cosh(cuts.z - 21) ** -2) ** 2
    assert abs(cuts.total_dissipation_y - chi).max() < 1e-5
    assert 10 ** cut.pictures[1].values[:, 0] == pytest.approx((chi / chi.mean()).values, abs=0.01)


@pytest.mark.parametrize("ripple", [0.1, 1])
def test_solver_and_report_judge_the_work_that_the_grid_leaves_out(tmp_path, ripple):
    """The flow keeps sin(x) and not sin(3x). Their steady dissipations are 1/2ν and ripple²/18ν."""
    field = f'{{kind="formula", value="sin(x) + {ripple}*sin(3*x)"}}'
    keys = ["grid.points=[8,4,4]", "flow.viscosity=2", "time={end=4}"]
    keys += [f"scalars.dye={{schmidt=1e5, refine=4, buoyancy=[0,0,1], initial={field}}}"]
    keys += ['output={statistics=["spectra"], statistics_interval=2}']
    directory = simulate(STILL, tmp_path / "rippled", *keys)
    study = study_of(directory, 3)
    share = study.flows[0].field.averages["unresolved_work_over_dissipation"].mean
    assert share == pytest.approx(ripple**2 / 9, rel=0.01)
    assert float(cells(study)["buoyancy's work left out / ε"]) == pytest.approx(share, rel=1e-3)
    limit = json.loads((directory / "criteria.json").read_text())["flow"]
    verdict, log = remarks(study)[0], directory.with_suffix(".log").read_text()
    assert f"and the limit is {limit['most_unresolved_buoyancy_work']:g}" in verdict.text
    assert verdict.good == (ripple < 1) == ("work of buoyancy" not in log)
    if not verdict.good:
        (points,) = re.findall(r"grid.points = (\[.*\]) would do", verdict.text)
        assert f"grid.points = {points} would do" in log and json.loads(points)[0] > 9


def test_long_steps_that_lose_energy_in_the_exchange_are_inaccurate(tmp_path):
    """A wave that is four points long loses 2% of its energy in 20 periods."""
    wave = """
        grid.points = 4
        flow = { viscosity = 0, initial = { kind = "formula", u = "-c", w = "c" } }
        time.end = 270
        output.statistics_interval = "none"
        [scalars.b]
        schmidt = 1
        refine = 4
        scheme = "semi-lagrangian"
        mean_gradient = [0, 0, 1]
        buoyancy = [0, 0, 1]
    """.replace('c"', '0.001*sin(x + z)"')
    directory = simulate(wave, tmp_path / "wave")
    series = Run(directory).series()
    total = series["energy"] + series["b.variance"] / 2
    (verdict,) = (v for v in remarks(study_of(directory, 0)) if v.finding == "inaccurate")
    assert f"lose {1 - float(total[-1] / total[0]):.1%} of the energy" in verdict.text
    assert "inaccurate" not in [v.finding for v in remarks(study_of(directory, 0, 100))]
