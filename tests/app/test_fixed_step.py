"""A fixed step that is stable but wrong ends the run, and one that is good enough does not."""

import math
import re

import pytest
from physics import deck
from program import batchelor, message, run_arguments, succeed
from steps import REST, formula, last_row, moving, with_scalar

TINY = [4, 4, 4]
WAVE = moving(0.001, u="0.1*cos(z)", v="0.1*sin(z)") | {"rotation": [0, 0, 10]}
DRAGGED = moving(0.001, u="0.01*sin(y)") | {"drag": {"rate": 2, "max_wavenumber": 2}}


def fed(source, end, scheme="runge-kutta", **keys):
    return with_scalar(scheme, REST, TINY, end, source=source, **keys)


def alone(flow, points, end):
    return deck(grid={"points": points}, flow=flow, time={"end": end})


@pytest.mark.parametrize(
    ("text", "dt", "cause", "column", "exact"),
    [
        (
            fed("-4*theta", 10, initial=formula(1)),
            1,
            "the mean of scalar c",
            "c.mean",
            math.exp(-40),
        ),
        (
            fed("-4*theta", 2, "spectral", initial=formula(1)),
            0.5,
            "the mean of scalar c",
            "c.mean",
            math.exp(-8),
        ),
        (
            fed("2*theta", 10, initial=formula(1)),
            1,
            "the source of scalar c",
            "c.mean",
            math.exp(20),
        ),
        (fed("20*step(t - 1.01)*step(1.06 - t)", 1.6), 0.2, "the source of scalar c", "c.mean", 1),
        (
            fed("exp(-((t - 0.62)/0.01)^2)", 1),
            0.5,
            "the source of scalar c",
            "c.mean",
            0.01 * math.sqrt(math.pi),
        ),
        (
            alone(WAVE, [4, 4, 8], 50),
            0.04,
            "the energy of the flow",
            "energy",
            0.005 * math.exp(-0.1),
        ),
        (
            alone(moving(0, u=1, v="0.01*sin(5*x)"), [16, 4, 4], 18),
            0.3,
            "the energy of the flow",
            "fluctuation_energy",
            2.5e-5,
        ),
        (
            with_scalar(
                "runge-kutta", moving(1e-9, u=1), [16, 4, 4], 18, initial=formula("sin(5*x)")
            ),
            0.3,
            "the variance of scalar c",
            "c.variance",
            0.5,
        ),
        (
            with_scalar("semi-lagrangian", DRAGGED, [4, 16, 4], 40, mean_gradient=[1, 0, 0]),
            4,
            "the drag",
            "c.maximum",
            0.005 * math.exp(-0.04),
        ),
    ],
    ids=[
        "decay",
        "spectral",
        "growth",
        "pulse",
        "smooth pulse",
        "wave",
        "wind",
        "scalar in wind",
        "drag",
    ],
)
def test_a_wrong_step_stops_with_its_cause_and_one_that_would_do(text, dt, cause, column, exact):
    result = batchelor(*run_arguments(text, f"time.dt={dt}"))
    assert result.returncode in (1, 2) and cause in message(result)
    advice = re.search(r"time\.dt = (\S+) would do", message(result))[1]
    assert last_row(text, f"time.dt={advice}")[column] == pytest.approx(exact, rel=0.03, abs=0)


@pytest.mark.parametrize(
    ("source", "dt", "end", "mean", "share"),
    [
        ("20*step(t - 50)*step(50.05 - t)", 0.0125, 51, 1, 1e-9),
        ("10*step(0.1 - mod(t, 1))", 0.1, 30, 30, 1e-9),
        ("step(t - 0.35)", 0.1, 10, 9.65, 0.01),
        ("sqrt(t)", 0.1, 9, 18, 0.01),
        ("exp(-((t - 5)/0.2)^2)", 0.1, 10, 0.2 * math.sqrt(math.pi), 0.01),
        ("1 + 1e-6*sin(1000*t)", 0.1, 3, 3, 1e-5),
        ("1 - theta", 0.7, 70, 1, 1e-9),
    ],
)
def test_a_step_that_is_good_enough_goes_on(source, dt, end, mean, share):
    row = last_row(fed(f"({source})*(1 + 0.1*sin(x))", end), f"time.dt={dt}")
    assert row["c.mean"] == pytest.approx(mean, rel=share)


def test_long_steps_stop_before_they_change_a_variance_that_nothing_diffuses():
    cells = moving(0, u="sin(x)*cos(y)", v="-cos(x)*sin(y)")
    keys = {"refine": 2, "initial": formula("sin(x)*sin(y)")}
    text = with_scalar("semi-lagrangian", cells, [16, 16, 4], 100, **keys)
    assert last_row(text)["c.variance"] == pytest.approx(0.25, rel=0.002)
    result = batchelor(*run_arguments(text, "--overwrite", "time.end=600"))
    assert result.returncode == 1 and "the variance of scalar c" in message(result)


@pytest.mark.parametrize("key", ["output.snapshot_interval", "time.max_dt"])
def test_a_key_that_a_fixed_step_cannot_honour_is_named(key):
    result = succeed(*run_arguments(fed("1", 1), "time.dt=0.5", f"{key}=0.1"))
    assert key in result.stderr


def test_a_temperature_is_judged_by_how_far_it_has_moved():
    text = fed("step(293.3 - theta)", 4, initial=formula(293))
    result = batchelor(*run_arguments(text, "time.dt=1"))
    assert result.returncode == 1 and "the mean of scalar c" in message(result)
