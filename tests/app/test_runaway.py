"""Unstable stratification that runs away ends with that cause, which no other flow is given."""

import math

import numpy as np
import pytest
from physics import deck, toml
from program import batchelor, message, run_arguments, series, succeed
from steps import formula, moving

CAUSE = "the unstable stratification of scalar c is running away"
TOP_HEAVY = {"schmidt": 1, "mean_gradient": [0, 0, -1], "buoyancy": [0, 0, 1]}
FREE_FALL = 2 * math.pi  # |N| L
ELEVATOR = moving(0.1, w="0.01*sin(x)")
NOISE = {"viscosity": 0.5, "initial": {"kind": "random", "energy": 1e-4}}


def top_heavy(flow, points, end=100, **keys):
    tables = {"grid": {"points": points}, "time": {"end": end}, "output": {"series_every": 1}}
    return deck(flow=flow, scalars={"c": TOP_HEAVY | keys}, **tables)


def speeds():
    return np.sqrt(2 * series()["energy"])


def ending(text, *flags, ranks=1):
    result = batchelor(*run_arguments(text, *flags), ranks=ranks)
    assert result.returncode == 1 and CAUSE in message(result), result.stderr
    assert not any(advice in result.stderr for advice in ["grid", "refine", "ranks"])
    return result


@pytest.mark.parametrize(
    ("scheme", "budgets", "ranks"),
    [("runge-kutta", "true", 1), ("semi-lagrangian", "false", 1), ("spectral", "true", 2)],
)
def test_an_elevator_mode_ends_the_run_at_ten_times_the_free_fall_speed(scheme, budgets, ranks):
    ending(top_heavy(ELEVATOR, [8, 4, 4], scheme=scheme), f"output.budgets={budgets}", ranks=ranks)
    assert 9.5 * FREE_FALL < speeds()[-1] <= 10 * FREE_FALL
    rows = series()
    rate = np.log(speeds()[-1] / speeds()[-20]) / (rows["time"][-1] - rows["time"][-20])
    assert rate == pytest.approx(1 - 0.1, rel=0.01)  # |N| - nu k^2


def test_gravity_may_be_oblique():
    flow = moving(0.1, v="0.006*sin(x)", w="0.008*sin(x)")
    ending(top_heavy(flow, [8, 4, 4], mean_gradient=[0, -0.6, -0.8], buoyancy=[0, 0.6, 0.8]))


@pytest.mark.parametrize("refine", [1, 2])
def test_elevator_modes_that_grow_from_noise_take_the_place_of_warnings_of_resolution(refine):
    text = top_heavy(NOISE, 8, 26, refine=refine)
    warnings = succeed(*run_arguments(text, "output.statistics_interval=0.5")).stderr
    assert speeds().max() > 2 * FREE_FALL > speeds()[-1]  # they have burst
    assert warnings.count(f"outgrowing their resolution, because {CAUSE}") == 1
    assert series()["kmax_eta"].min() < 0.5 and "would do" not in warnings


def test_they_are_the_cause_of_a_fixed_step_that_fails():
    result = ending(top_heavy(ELEVATOR, [8, 4, 8]), "time.dt=0.2")
    assert "leave time.dt out" in message(result) and speeds()[-1] < 10 * FREE_FALL


@pytest.mark.parametrize("limit", ["scalars.dye.max_refine=1", "parallel.memory_gib=0.002"])
def test_they_are_the_cause_of_a_grid_that_is_outgrown(limit):
    keys = {"schmidt": 100, "start_time": 7, "initial": formula("sin(z)"), "scheme": "runge-kutta"}
    dye = f"scalars.dye={toml(keys)}"
    result = ending(top_heavy(ELEVATOR, [8, 4, 4], refine=1), dye, limit)
    assert ("outgrowing" if "refine" in limit else "stopped with a checkpoint") in result.stderr


def test_convection_that_saturates_goes_on():
    flow = NOISE | {"viscosity": 0.3, "initial": {"kind": "random", "energy": 0.1}}
    text = top_heavy(flow, [8, 8, 16], 40, scheme="spectral")
    result = succeed(*run_arguments(text, f"grid.length={[FREE_FALL, FREE_FALL, 2 * FREE_FALL]}"))
    assert "the flow is under-resolved" in result.stderr  # which it is
    assert speeds().max() > 2 * speeds()[-1] > 1


@pytest.mark.parametrize(
    ("flow", "initial"),
    [(moving(0.1) | {"body_force": ["0", "0", "sin(x)"]}, "0"), (moving(0.1), "sin(x)")],
)
def test_columns_that_something_else_drives_are_not_blamed_on_a_weak_gradient(flow, initial):
    text = top_heavy(flow, [8, 4, 4], 5, mean_gradient=[0, 0, -1e-6], initial=formula(initial))
    assert CAUSE not in succeed(*run_arguments(text)).stderr
    assert speeds()[-1] > 100 * 1e-3 * FREE_FALL
