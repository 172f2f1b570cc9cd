"""A force, source or initial field is the one that the deck describes, or the deck is refused."""

import json
import math
import re

import numpy as np
import pytest
from physics import deck, solve, wavevectors
from program import batchelor, message, refusal, run_arguments, series, succeed

AT_REST = deck(
    grid={"points": 16},
    flow={"viscosity": 0.1, "initial": {"kind": "rest"}},
    scalars={"c": {"schmidt": 1, "refine": 1}},
    time={"end": 10, "max_steps": 0},
)
SPECTRAL = "scalars.c.scheme=spectral"
SPHERE = "flow.dealias=phase-shift"
ADAPTS = ["scalars.c.refine=auto", "scalars.c.max_refine=8"]
BAND = "kind = 'stochastic', correlation_time = 1, min_wavenumber = 4, max_wavenumber = 12"


def force(*components):
    return f"flow.body_force={[*components, '0', '0'][:3]}"


def source(text):
    return f"scalars.c.source='{text}'"


def initial(text):
    return f"scalars.c.initial={{ kind = 'formula', value = '{text}' }}"


def kind(name, keys):
    return f"scalars.c.initial={{ kind = '{name}', {keys} }}"


def ball(radius, centre=2):
    return f"step({radius}^2 - (x - {centre})^2 - (y - 2)^2 - (z - 2)^2)"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([force("sin(6*y)")], "body_force: .* leaves out 100% .* along y; 2 times the grid.points"),
        ([force("sin(12*y)")], "leaves out 100% .* 3 times"),
        ([force("sin(16*y)")], "leaves out 100%"),
        ([force("sin(y) + sin(6*y)")], "leaves out 50%"),
        ([force("sin(y) + 0.01*sin(7*y)")], "leaves out 0.01%"),
        ([force("sin(y)", "sin(9*z)*exp(-((t - 7)/1e-3)^2)")], "along z"),
        ([force("0", "0", "sin(7*x + 3*y)"), SPHERE], "between the axes"),
        ([force("sin(x)")], "body_force: this is a gradient"),
        ([force("cos(x)*sin(y)*t", "sin(x)*cos(y)*t")], "gradient"),
        ([force("y")], "not periodic: it jumps by 6.3 between the faces y = 0 and y = 6.28319"),
        (["flow.initial={ kind = 'formula', u = 'sin(12*y)' }"], "initial.u: .* too fine"),
        (["flow.initial={ kind = 'formula', v = 'sin(y)' }"], "initial: this is a gradient"),
        (["flow.initial={ kind = 'formula', u = 'tanh(y - pi)' }"], "not periodic"),
        (["flow.initial={ kind = 'random', peak_wavenumber = 8 }"], "spectrum that peaks at 8"),
        ([f"flow.forcing={{ {BAND}, power = 1 }}"], "max_wavenumber: .* end near 5.5"),
        ([f"scalars.c.forcing={{ {BAND}, injection = 1 }}"], "c.forcing.max_wavenumber"),
        ([source("sin(12*x) - theta")], "source: .* along x; refine = 2 would do"),
        ([source("sin(8*x)")], "too fine"),
        ([source("sin(6*x)"), SPECTRAL], "after dealiasing"),
        ([source(ball(0.01))], "too fine"),
        ([source("sin(40*x)"), *ADAPTS, "scalars.c.max_refine=2"], "max_refine = 6 would do"),
        ([source("exp(-(x - 3 - t)^2)")], r"not periodic: .* at t = [2-4]"),
        ([source("theta*z")], "not periodic"),
        ([source("max(theta - 250, 0)*x")], "not periodic"),
        ([source("exp(-15000/theta)*sin(16*x + 1)"), initial("1500")], "too fine"),
        ([source("sin(y) + x*step(t - 5)*step(5.001 - t)")], "not periodic: .* at t = 5"),
        ([initial("exp(-(x^2 + y^2 + z^2))")], "initial.value: .* not periodic"),
        ([initial("exp(-(x^2 + (y - 1)^2 + (z - 5)^2)/1e-4)")], "not periodic"),
        ([initial("1000 + sin(x/2)*cos(y/2)")], "not periodic"),
        ([initial("sin(x)"), "grid.length=5"], "not periodic"),
        ([kind("random", "peak_wavenumber = 12")], "peaks at 12; refine = 2 would do"),
        ([kind("double-delta", "peak_wavenumber = 12")], "peaks at 12"),
        ([kind("sine", "mode = [6, 0, 0]"), SPECTRAL], "mode: dealiasing removes"),
        ([kind("blob", "radius = 0.01")], "radius: .* falls between points"),
        ([kind("slab", "thickness = 0.01, edge = 0.01")], "falls between points"),
    ],
)
def test_what_the_box_or_the_grid_cannot_hold_is_refused(flags, cause):
    assert re.search(cause, refusal(AT_REST, *flags))


@pytest.mark.parametrize(
    "flags",
    [
        [force("sin(5*y)", "sin(y)"), source("exp(-((x - 2)^2 + (y - 3)^2 + (z - 3)^2)/0.5)")],
        [force("1 + sin(x)"), source("step(sin(x))*step(y)*step(3 - y)")],
        [force("exp(cos(x) + cos(y))"), source(ball(1)), SPECTRAL],
        [force("0", "0", "sin(5*x + 5*y)"), SPHERE, source("cos(8*x)*step(t - 1)")],
        [source("mod(x, 6.28319)"), "time.end=1e30"],
        [source("sin(x - 40*t) + sin(y)^2 + cos(y)^2"), "grid.length=6.283", "time.end=1e30"],
    ],
)
def test_what_they_do_hold_gets_no_warning(flags):
    assert succeed(*run_arguments(AT_REST, *flags, "checkpoint.enabled=false")).stderr == ""


def test_the_advised_grid_gives_the_force_its_exact_energy():
    text = deck(grid={"points": [4, 32, 4]}, flow={"viscosity": 0.1, "initial": {"kind": "rest"}})
    solve(text, force("sin(6*y)"), "time.end=1")
    assert series()["energy"][-1] == pytest.approx(((1 - math.exp(-3.6)) / 3.6) ** 2 / 4, rel=2e-3)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_random_scalar_has_its_spectrum_beyond_the_flows_grid(ranks):
    flags = ["grid.points=8", "scalars.c.refine=6", kind("random", "peak_wavenumber = 6")]
    theta = solve(AT_REST, *flags, ranks=ranks)["c"]
    squares = sum(k**2 for k in wavevectors(theta))
    expected = squares * np.exp(-2 * squares / 36)
    power = np.abs(np.fft.fftn(theta, norm="forward")) ** 2
    assert np.abs(power - expected / expected.sum()).max() < 1e-5 * power.max()


def test_a_run_that_has_begun_is_only_warned():
    flags = ["grid.points=[16, 4, 4]", source("exp(-(x - 3 - t)^2)"), "time={ end = 0.1 }"]
    solve(AT_REST, *flags)
    result = succeed(*run_arguments(AT_REST, *flags, "time.end=4"))
    assert "not periodic" in result.stderr and series()["time"][-1] == 4


def test_check_refuses_what_run_does():
    run_arguments(AT_REST)
    for flag in [force("sin(6*y)"), initial("x"), "constants.unused=1"]:
        checked = batchelor("check", "case.toml", "--set", flag)
        assert checked.returncode == 2 and message(checked) == refusal(AT_REST, flag)


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_a_grid_that_adapts_holds_its_source_from_the_start(scheme):
    text = deck(
        grid={"points": [16, 4, 4]},
        flow={"viscosity": 0.001, "initial": {"kind": "rest"}},
        scalars={"c": {"schmidt": 1, "scheme": scheme, "source": "sin(16*x)*step(t - 3)"}},
        time={"end": 5},
    )
    solve(text)  # on the flow's grid this source is zero at every point
    amplitude = (1 - math.exp(-2 * 0.256)) / 0.256
    assert series()["c.variance"][-1] == pytest.approx(amplitude**2 / 2, rel=0.01)
    plan = json.loads(succeed("check", "case.toml", "--json").stdout)
    assert plan["points"]["scalars"]["c"][0] > 32
