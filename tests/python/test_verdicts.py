"""The report's verdicts and scales, on fronts, flat flows, mean flows and unstable runs."""

import json
import math
import re
import shutil
from dataclasses import astuple, replace

import numpy as np
import pytest
from solver import STILL, STIRRED, as_first_release, edit_series, simulate
from test_parts import texts

from batchelor import Run, average, flatness, skewness, write_initial_condition
from batchelor._scalar import scalars_of
from batchelor._upgrade import UNMEASURED
from batchelor._window import Window
from batchelor.report.__main__ import main

FROM_FILE = 'flow.initial={kind="file", path="start.h5"}'
FRONT = """
    grid.points = 8
    flow = { viscosity = 0.3, initial = { kind = "random" } }
    scalars.m = { schmidt = 0.5, refine = 1, initial = { kind = "slab", edge = 0.25 } }
    time = { end = 1.5, cfl = 0.5 }
    output.series_every = 1
"""
FLOW = """
    grid.points = [16, 16, 4]
    flow = { viscosity = 0.01, initial = { kind = "file", path = "start.h5" } }
    time = { end = 0.1, dt = 0.01 }
    output = { series_every = 1, statistics_interval = 0.05 }
"""


def verdict(directory, field, start=None):
    return next(text for text in texts(directory, start) if field in text.partition(": ")[0])


def on_flow(directory, start=None):
    return texts(directory, start)[0].partition("flow: ")[2]


def warnings_of(directory):
    return directory.with_suffix(".log").read_text()


def cells(mode, shape=(4, 16, 16)):
    """Two-dimensional Taylor-Green cells, an exact solution that keeps its shape."""
    _, y, x = np.indices(shape) * 2 * np.pi / np.reshape(shape, (3, 1, 1, 1)) * mode
    velocity = [np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x]
    write_initial_condition("start.h5", velocity=velocity, overwrite=True)


@pytest.mark.parametrize(
    "override", ["output.budgets=true", "output.budgets=false", "scalars.m.scheme=semi-lagrangian"]
)
def test_sharp_front_is_not_resolved_and_the_advice_is_enough(tmp_path, override):
    directory = simulate(FRONT, tmp_path / "front", override)
    assert Run(directory).series()["m.kmax_eta_b"].min() > 1.5
    text = verdict(directory, "m, Sc")
    assert re.search(r"under-resolved: the grid error .* at t = 0, before the window", text)
    (advice,) = re.findall(r"(refine = \d+) would do", text)
    assert "scalar m is under-resolved" in warnings_of(directory)
    finer = simulate(
        FRONT, tmp_path / "finer", override, "time.end=0.1", f"scalars.m.{advice.replace(' ', '')}"
    )
    assert ": resolved" in verdict(finer, "m, Sc", 0) and "scalar m" not in warnings_of(finer)


def test_front_in_a_run_of_the_first_release_is_judged_by_its_sink(tmp_path):
    directory = simulate(FRONT, tmp_path / "front")
    text = verdict(directory, "m, Sc")
    assert verdict(as_first_release(directory), "m, Sc") == text


def test_first_release_gets_the_same_verdicts(stirred, copy):
    found, expected = (texts(directory)[1:] for directory in (as_first_release(copy), stirred))
    assert found == expected and on_flow(copy) == on_flow(stirred)
    assert Window(Run(copy)).eddy_times == pytest.approx(Window(Run(stirred)).eddy_times)


def test_a_run_is_judged_by_the_criteria_that_it_stored(copy):
    path = copy / "criteria.json"
    criteria = json.loads(path.read_text())
    assert on_flow(copy).startswith("resolved") and "under-res" in verdict(copy, "_late")
    criteria["flow"]["least_kmax_eta"] = 9
    criteria["scalars"]["_late"] |= {"least_kmax_eta_b": 0.1, "most_grid_error": 5}
    path.write_text(json.dumps(criteria))
    assert re.match("under-resolved.* the limit is 9;", on_flow(copy))
    assert ": resolved" in verdict(copy, "_late")


@pytest.mark.parametrize("dealias", ["two-thirds", "phase-shift"])
def test_a_run_that_stored_no_criteria_gets_those_that_its_solver_had(tmp_path, dealias):
    overrides = [
        *("time={end=0}", "output.budgets=false", f"flow.dealias={dealias}"),
        'flow.body_force=["sin(2*pi*y/7)", "0", "0"]',
        'scalars.a={schmidt=1, scheme="semi-lagrangian", source="1", initial={kind="slab"}}',
        'scalars.b={schmidt=1, scheme="spectral"}',
        "scalars.b.radiation={strength=1, weights=[1], absorption=[2]}",
        'scalars.c={schmidt=1, initial={kind="double-delta"}}',
        'scalars.c.forcing={kind="stochastic", injection=1, correlation_time=1}',
    ]
    directory = simulate(STIRRED, tmp_path / "parts", *overrides)
    stored, supplied = Window(Run(directory)), Window(Run(as_first_release(directory)))
    assert stored.extras == supplied.extras == ["body_force"]
    pairs = [(replace(stored.criteria, **UNMEASURED), supplied.criteria)]
    for new, old in zip(scalars_of(stored), scalars_of(supplied), strict=True):
        assert new.extras == old.extras
        pairs.append((new.criteria, old.criteria))
    for new, old in pairs:
        assert astuple(new)[1:] == pytest.approx(astuple(old)[1:], rel=1e-15)


@pytest.mark.parametrize(("mode", "expected"), [(3, ": resolved"), (11, "under-resolved")])
def test_fluid_at_rest_is_judged_by_the_grid_error_alone(tmp_path, mode, expected):
    directory = simulate(STILL, tmp_path / "rest", f"scalars.dye.initial.mode=[{mode},0,0]")
    text = verdict(directory, "dye")
    assert expected in text and "the grid error" in text and "kmax" not in text
    assert ("under-resolved" in warnings_of(directory)) == (expected == "under-resolved")


def test_smooth_two_dimensional_flow_is_resolved(tmp_path):
    cells(1)
    directory = simulate(FLOW, tmp_path / "flat", 'scalars.dye={schmidt=9, initial={kind="sine"}}')
    series = Run(directory).series()
    assert series.energy.values == pytest.approx(np.exp(-0.04 * series.time.values) / 4)
    assert series.kmax_eta.max() < 1 and series["dye.kmax_eta_b"].max() < 1.5
    assert on_flow(directory).startswith("resolved: the flow is not three-dimensional")
    assert ": resolved" in verdict(directory, "dye") and not warnings_of(directory)


def test_two_dimensional_flow_at_the_scale_of_its_grid_is_not(tmp_path):
    cells(5)
    directory = simulate(FLOW, tmp_path / "fine")
    # ε = ν k² = 0.25 makes η = 0.04472, and (2/3) (N/2) η = 1.3 then needs N = 87.2.
    eta = (0.01**3 / (0.01 * 25)) ** 0.25
    assert 2 * math.ceil(1.3 * 3 / eta / 2) == 88
    assert re.match(r"under-resolved.*grid.points = \[88, 88, 4\] would do", on_flow(directory, 0))
    assert "[88, 88, 4]" in warnings_of(directory)


def test_advice_for_the_flow_is_enough(tmp_path):
    overrides = ["flow.viscosity=0.05", "scalars={}", "time.end=0"]
    directory = simulate(STIRRED, tmp_path / "coarse", *overrides)
    (advice,) = re.findall(r"(grid.points = .*) would do", on_flow(directory))
    assert "the flow is under-resolved" in warnings_of(directory)
    finer = simulate(STIRRED, tmp_path / "finer", *overrides, advice.replace(" ", ""))
    assert 1.25 < Run(finer).series().kmax_eta.item() < 1.5


@pytest.mark.parametrize("budgets", [True, False])
@pytest.mark.parametrize(
    ("column", "value", "sign"),
    [
        ("dye.variance", 6e135, "the variance of dye is more than its sources explain"),
        ("dye.variance", math.nan, "dye is not finite"),
        ("dye.dissipation", math.inf, "dye is not finite"),
        ("energy", 1e4, "the energy is more than its sources explain"),
        ("energy", math.inf, "the velocity is not finite"),
        ("cfl", 1e9, "the CFL number is above 100"),
    ],
)
def test_unstable_run_is_never_called_resolved(copy, budgets, column, value, sign):
    shutil.rmtree(copy / "statistics")
    edit_series(
        as_first_release(copy), "$^" if budgets else "_by_|residual|sink", **{column: (-1, value)}
    )
    found = texts(copy)
    assert len(found) == 3 and all(f"unstable run: {sign} at t = 1.5" in text for text in found)


def test_gain_that_the_budget_does_not_explain_is_unstable(copy):
    last = Run(copy).series().isel(time=-1)
    changes = {name: (-1, float(last[name]) + 3) for name in ("energy", "energy_residual")}
    edit_series(copy, **changes)
    assert "unstable run: the energy is more" in texts(copy)[0]


def test_unstable_run_still_has_a_report(copy):
    shutil.rmtree(copy / "statistics")
    changes = {"energy": (-1, math.inf), "dye.variance": (-2, 1e300), "enstrophy": (-1, math.nan)}
    edit_series(copy, **changes)
    assert main([str(copy)]) == 0
    page = (copy / "report/report.html").read_text()
    assert "unstable run" in page and 'class="good"' not in page


def test_mean_flow_enters_no_scale(tmp_path):
    z, y, x = np.indices((8, 8, 8)) * np.pi / 4
    u, v = np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z)
    windows = []
    for mean in (0, 5):
        write_initial_condition("start.h5", velocity=[u + mean, v, 0 * z], overwrite=True)
        overrides = [FROM_FILE, "time={end=0.004, dt=0.001}"]
        windows.append(Window(Run(simulate(STILL, tmp_path / f"mean-{mean}", *overrides)), 0))
    rest, moving = windows
    assert moving.averages["energy"].mean == pytest.approx(rest.averages["energy"].mean + 12.5)
    # E = exp(-6νt) / 8 in the one shell |k| = √3, which makes L = (3π/4) / √3 and λ² = 5/3.
    speed = math.sqrt(math.exp(-0.6 * 0.002) / 12)
    for window in windows:
        assert window.eddy_times == pytest.approx(0.004 * speed / (np.pi * 3**0.5 / 4), rel=1e-5)
        reynolds = window.averages["taylor_reynolds"].mean
        assert reynolds == pytest.approx(speed * (5 / 3) ** 0.5 / 0.1, rel=1e-5)
    ratios = [scalars_of(window)[0].averages["time_scale_ratio"].mean for window in windows]
    assert ratios == pytest.approx([2, 2], rel=1e-4)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_ratios_of_round_off_are_nan(tmp_path, precision):
    # Nothing varies along z, and the 14 points there leave round-off in every transform.
    cells(1, (14, 16, 16))
    dye = f'scalars.dye={{schmidt=1, refine=2, precision="{precision}", initial={{kind="sine"}}}}'
    flat = 'scalars.flat={schmidt=1, initial={kind="sine", mean=0.7, amplitude=1e-15}}'
    run = Run(simulate(FLOW, tmp_path / "flat", "grid.points=[16,16,14]", dye, flat))
    moments = run.statistics("scalars/dye", 0.1).gradient_moments
    for ratio in (skewness, flatness):
        assert list(average(moments, ratio).mean.isnull()) == [False, False, True]
        assert average(moments.sel(axis="z"), ratio).mean.isnull()
        assert ratio(run.statistics("scalars/flat").moments).isnull().all()
    velocity = flatness(run.statistics("velocity").gradient_moments)
    assert velocity.sel(component=["u", "v"], axis=["x", "y"]).values == pytest.approx(9 / 4)
    assert velocity.sel(axis="z").isnull().all() and velocity.sel(component="w").isnull().all()
    with np.errstate(divide="ignore", invalid="ignore"):
        dye, flat = (scalar.averages for scalar in scalars_of(Window(run)))
    assert math.isnan(dye["gradient_skewness_z"].mean) and dye["gradient_flatness"].mean > 1
    for name in ["skewness", "flatness", "gradient_flatness", "production_over_dissipation"]:
        assert math.isnan(flat[name].mean), name


def test_shear_has_no_derivative_skewness(tmp_path):
    z = np.indices((14, 14, 14))[0] * np.pi / 7
    write_initial_condition("start.h5", velocity=[np.sin(z), np.cos(2 * z), 0 * z])
    directory = simulate(
        STILL, tmp_path / "shear", FROM_FILE, "grid.points=14", "scalars.dye.refine=1"
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        window = Window(Run(directory))
        assert math.isnan(window.averages["derivative_flatness"].mean)
        assert math.isnan(scalars_of(window)[0].averages["mixed_skewness"].mean)
