"""The default step follows events, waves, winds and stiff terms under every scheme.

Each expected value is an exact solution.
"""

import math

import h5py
import numpy as np
import pytest
from physics import deck
from program import datasets, on_request, run, sample, sample_steps, series, step_file, steps_in
from steps import REST, SCHEMES, STIRRED, formula, last_row, moving, step_limits, with_scalar

TINY = [4, 4, 4]
VOLUME = (2 * math.pi) ** 3
each_scheme = pytest.mark.parametrize("scheme", SCHEMES)


def in_turns(*cases):
    """Each case in long steps, and by turns under the other two, whose steps are chosen alike."""
    return [
        on_request(scheme, *case)
        if scheme == ["spectral", "runge-kutta"][n % 2]
        else (scheme, *case)
        for n, case in enumerate(cases)
        for scheme in SCHEMES
    ]


def within(value, share=0.005):
    return pytest.approx(value, rel=share, abs=0)


@pytest.mark.parametrize(
    ("scheme", "source", "end", "mean"),
    in_turns(
        ("10*step(0.1 - mod(t, 1))", 100, 100),
        ("1e9*step(t - 5)*step(5 + 1e-9 - t)", 20, 1),
        ("1 + sign(sin(20*pi*t))*floor(t)", 3.05, 3.2),
        ("max(0, 1 - 1e4*abs(t - 7))", 10, 1e-4),
        ("step(1e-6 - (t - 3)^2)", 10, 2e-3),
        ("step(t - t)*step(t^2 - 2*t + 1)", 3, 3),
        ("1e7*exp(-((t - 50)/1e-7)^2)", 100, math.sqrt(math.pi)),
        ("1/(1 + ((t - 40)/1e-4)^2)", 100, 1e-4 * math.pi),
        ("exp(-(t - 50)*(t - 50)/0.01)", 100, 0.1 * math.sqrt(math.pi)),
        ("exp(-(t*t - 10*t + 25)/0.01)", 10, 0.1 * math.sqrt(math.pi)),
        ("1/(1 + 1e4*(t - 50)*(t - 50))", 100, 0.01 * math.pi),
        ("step(min(min(t - 5, 5.01 - t), 2 + sin(x)))", 10, 0.01),
        ("1 - 2*step(theta - 0.5)*step(0.52 - theta)", 0.7, 0.5),
        ("1 - 2*exp(-(theta - 0.5)^2/1e-4)", 0.7, 0.5 - 0.01 * math.sqrt(math.log(2))),
        ("exp(-(t - 5)^2)*step(t - 8)", 12, math.sqrt(math.pi) / 2 * math.erfc(3)),
        ("exp(-(t - 4)^2)*exp(-(t - 10)^2)", 14, math.sqrt(math.pi / 2) * math.exp(-18)),
        ("1/cosh(300*(t - 2))^2", 5, 2 / 300),
        ("sin(pi*t)^200", 10, 10 * math.comb(200, 100) / 2**200),
        (
            "1e12*exp(-30/(1 + t/10))*30/(10*(1 + t/10)^2)",
            1,
            1e12 * (math.exp(-30 / 1.1) - math.exp(-30)),
        ),
        ("sqrt(t) + t^2", 9, 18 + 243),
        ("(1 - theta)*step(t - 10)*step(11 - t)", 20, 1 - 1 / math.e),
        ("0.1 - 5*max(theta - 1, 0)", 30, 1.02),
        ("0.3*step(1 - theta) - 0.1", 10, 1),
        ("1 - sqrt(abs(theta))", 2 * math.log(2) - 1, 0.25),
        ("(theta + 1e-9)*(1 - theta)", 20, 1 / (1 + 1e9 * math.exp(-20))),
        ("1e4*(2 + sin(t) - theta)", 0.05, 2.05),
    ),
)
def test_a_uniform_source_gives_its_ordinary_differential_equation(scheme, source, end, mean):
    assert last_row(with_scalar(scheme, REST, TINY, end, source=source))["c.mean"] == within(mean)


@pytest.mark.parametrize(
    ("scheme", "keys", "end", "mean"),
    in_turns(
        ({"source": "50*(1 - theta)*step(t - 2)"}, 2.2, 1 - math.exp(-10)),
        ({"source": "0.5 - 100*max(theta - 1, 0)"}, 2.6, 1.005),
        ({"source": "-4*theta", "initial": formula(1)}, 10, math.exp(-40)),
        ({"source": "10*step(0.1 - mod(t, 1))"}, 20, 20),
    ),
)
def test_a_uniform_field_obeys_that_equation_in_any_flow(scheme, keys, end, mean):
    row = last_row(with_scalar(scheme, STIRRED, [8, 8, 8], end, **keys))
    assert row["c.mean"] == within(mean, 0.01) and row["c.variance"] < 1e-24 * mean**2


@each_scheme
def test_a_short_pulse_after_a_spin_up_gives_its_dose(scheme):
    source = "20*(1 + sin(x))*step(t - 50)*step(50.05 - t)"
    text = with_scalar(scheme, STIRRED, [12, 12, 12], 51, source=source, start_time=45)
    assert last_row(text, "output.series_every=1")["c.mean"] == within(1)
    for time in (45, 50, 50.05):
        assert abs(series()["time"] - time).min() < 1e-12
    assert step_limits()["a switch in the source of scalar c"] == 2
    assert step_limits()["the start of scalar c"] == 1
    assert sum(step_limits().values()) == series()["step"][-1]


@each_scheme
@pytest.mark.parametrize(
    ("source", "mean"),
    [
        ("step(a - 5)*step(5.1 - a)", 0.01),
        ("1e-3*exp(-(a - 5)^2/1e-4)", 1e-6 * math.sqrt(math.pi)),
    ],
)
def test_a_narrow_window_in_another_scalar_is_not_jumped(scheme, source, mean):
    text = with_scalar(scheme, REST, TINY, 4, source=source)
    mover = f'scalars.a={{ schmidt = 1, scheme = "{scheme}", source = "10" }}'
    assert last_row(text, mover)["c.mean"] == within(mean, 0.01)


@pytest.mark.parametrize(
    ("scheme", "source", "mean"),
    in_turns(
        ("step(a - b - 5)*step(5.1 - a + b)", 0.1 / 8),
        ("1e-3*exp(-(a - b - 5)^2/1e-4)", 1e-5 * math.sqrt(math.pi) / 8),
        ("step(0.05 - abs(a/(b + 1) - 2))", 2.05 / 5.9 - 1.95 / 6.1),
        ("step(1e-2 - (a - 5 - 0.1*sin(x))^2)", 0.2 / 10),
        ("0.5*step(t - 2 - theta)*step(2.01 + theta - t)", 0.01),
    ),
)
def test_a_narrow_window_in_several_variables_is_not_jumped(scheme, source, mean):
    text = with_scalar(scheme, REST, [8, 4, 4], 4, source=source)
    movers = [
        f'scalars.{name}={{ schmidt = 1, scheme = "{scheme}", source = "{speed}" }}'
        for name, speed in [("a", 10), ("b", 2)]
    ]
    assert last_row(text, *movers)["c.mean"] == within(mean, 0.01)


@each_scheme
def test_a_threshold_that_moves_with_time_is_met_when_it_passes(scheme):
    text = with_scalar(scheme, REST, TINY, 3, source="0.5*step(theta - t + 1.3)")
    assert last_row(text)["c.mean"] == within(1.3)


def test_the_round_off_of_single_precision_does_not_shorten_the_step():
    def steps(precision):
        keys = {"source": "0.26 - theta", "initial": formula(1), "mean_gradient": [0.6, -0.8, 0]}
        flow = moving(0.08, u="3e-4*sin(y + z)", v="3e-4*cos(x)")
        text = with_scalar("runge-kutta", flow, [12] * 3, 1, precision=precision, **keys)
        return last_row(text)["step"]

    assert steps("single") <= steps("double") + 2


@each_scheme
@pytest.mark.parametrize("threshold", [0.8, 0.9, 1])
def test_ripples_are_damped_from_the_moment_that_they_pass_a_kink(scheme, threshold):
    keys = {"source": f"1 - max(theta - {threshold}, 0)", "initial": formula("1e-4*sin(x)")}
    row = last_row(with_scalar(scheme, moving(1e-9), [8, 4, 4], 2, **keys))
    assert row["c.variance"] == within(5e-9 * math.exp(2 * (threshold - 2)), 0.01)


BALL = "((x - 2)^2 + (y - 2)^2 + (z - 2)^2)"
IN_BALL = 4 / 3 * math.pi * 0.5**3 / VOLUME
GAUSSIAN = (0.1 * math.pi) ** 1.5 / VOLUME


@pytest.mark.parametrize(
    ("scheme", "source", "end", "mean"),
    in_turns(
        (f"step(0.25 - {BALL})*step(t - 10)*step(11 - t)", 20, IN_BALL),
        (f"exp(-{BALL}/0.1 - ((t - 10)/0.01)^2)", 20, GAUSSIAN * 0.01 * math.sqrt(math.pi)),
        ("exp(-((x - 2 - t/1.5)^2 + (y - 2)^2 + (z - 2)^2)/0.1)", 2, 2 * GAUSSIAN),
    ),
)
def test_a_small_source_is_not_missed(scheme, source, end, mean):
    assert last_row(with_scalar(scheme, REST, [32] * 3, end, source=source))["c.mean"] == within(
        mean
    )


@each_scheme
def test_a_source_with_moving_edges_gives_its_dose(scheme):
    text = with_scalar(scheme, REST, [64, 4, 4], 3, source="step(0.25 - (x - 1 - t)^2)")
    assert last_row(text)["c.mean"] == within(3 / (2 * math.pi))


@each_scheme
def test_a_travelling_source_gives_its_amplitude(scheme):
    text = with_scalar(scheme, REST, [16, 4, 4], 1, source="cos(x - 40*t)")
    amplitude = (np.exp(-40j) - math.exp(-0.001)) / (0.001 - 40j)
    assert last_row(text)["c.variance"] == within(abs(amplitude) ** 2 / 2)


@each_scheme
def test_a_blob_is_released_on_time(scheme):
    keys = {"refine": 4, "start_time": 0.7, "initial": formula("exp(-(x - 1)^2/(2*0.15^2))")}
    run(with_scalar(scheme, moving(1.5e-5, u=1), [32, 4, 4], 3, **keys))
    blob = datasets(step_file("checkpoints", int(series()["step"][-1])))["scalars/c/theta"][0, 0]
    assert blob @ np.arange(128) / blob.sum() * math.pi / 64 == within(3.3, 1e-4)


def test_tracers_are_released_on_time():
    tables = {"tracers": {"count": 4, "start_time": 1}, "output": {"tracer_interval": 5}}
    run(deck(grid={"points": 16}, flow=moving(0.01, u=0.1), time={"end": 10}, **tables))
    first, *_, last = (datasets(step_file("tracers", n)) for n in steps_in("tracers"))
    assert last["tracers/position"][:, 0] - first["tracers/position"][:, 0] == within(0.9, 1e-12)


def test_no_output_is_skipped():
    text = with_scalar("spectral", REST, [8, 8, 8], 5, initial={"kind": "sine"})
    flags = ["output.statistics_interval=0.5", "output.snapshot_interval=0.5"]
    run(text, *flags, "checkpoint.interval=1.25")
    assert len(sample_steps()) == len(steps_in("snapshots")) == 11
    assert len(steps_in("checkpoints")) == 4
    with h5py.File(sample(sample_steps()[3])) as file:
        assert file.attrs["time"] == pytest.approx(1.5)


def test_output_that_a_step_would_not_lose_changes_nothing():
    text = with_scalar("runge-kutta", STIRRED, [8, 8, 8], 3, mean_gradient=[0, 0, 1])
    quiet = last_row(text, "output.budgets=false")
    busy = last_row(text, "output.statistics_interval=0.4", "output.series_every=1")
    assert [name for name in quiet if quiet[name] != busy[name]] == []


def test_max_dt_bounds_the_step():
    last_row(with_scalar("spectral", REST, TINY, 1), "time.max_dt=0.1", "output.series_every=1")
    assert series()["dt"][1:] == pytest.approx([0.1] * 10)
    assert step_limits() == {"time.max_dt": 10}


def test_an_inertial_wave_keeps_its_energy_to_the_tolerance():
    flow = moving(0.001, u="0.1*cos(z)", v="0.1*sin(z)") | {"rotation": [0, 0, 10]}
    text = deck(grid={"points": [4, 4, 8]}, flow=flow, time={"end": 50})
    exact = 0.005 * math.exp(-0.1)
    assert last_row(text)["energy"] == within(exact)
    assert max(step_limits(), key=step_limits().get) == "the error in the energy of the flow"
    assert last_row(text, "time.tolerance=1e-5")["energy"] == within(exact, 5e-5)


def test_a_uniform_flow_keeps_its_energy_as_it_turns():
    flow = moving(0, u="1") | {"rotation": [0, 0, 1]}
    row = last_row(deck(grid={"points": TINY}, flow=flow, time={"end": 10}))
    assert row["energy"] == within(0.5, 0.002)


@pytest.mark.parametrize("scheme", ["runge-kutta", "spectral"])
@pytest.mark.parametrize("amplitude", [0.1, 1e-9])
def test_an_internal_wave_keeps_its_energy_and_its_phase(scheme, amplitude):
    keys = {"mean_gradient": [0, 0, 1], "buoyancy": [0, 0, 4]}
    text = with_scalar(scheme, moving(0, w=f"{amplitude}*sin(x)"), [8, 4, 4], 60.2, **keys)
    row = last_row(text)
    assert row["energy"] + 2 * row["c.variance"] == within(amplitude**2 / 4)
    assert row["energy"] == within((amplitude * math.cos(120.4)) ** 2 / 4, 0.01)


@pytest.mark.parametrize("amplitude", [0.01, 1e-9])
def test_a_mean_flow_carries_a_wave_of_the_velocity_undamped(amplitude):
    flow = moving(0, u=1, v=f"{amplitude}*sin(5*x)")
    row = last_row(deck(grid={"points": [16, 4, 4]}, flow=flow, time={"end": 18}))
    assert row["fluctuation_energy"] == within(amplitude**2 / 4)


@each_scheme
@pytest.mark.parametrize("u", ["1", "cos(z)"])
def test_a_flow_carries_a_wave_of_a_scalar_undamped(scheme, u):
    points, end = ([32, 4, 4], 30) if u == "1" else ([32, 4, 96], 3)
    text = with_scalar(scheme, moving(1e-9, u=u), points, end, initial=formula("sin(5*x)"))
    assert last_row(text)["c.variance"] == within(0.5)


@each_scheme
def test_a_mean_flow_carries_the_wave_that_feeds_a_scalar(scheme):
    flow = moving(1e-9, u=1, v="0.01*sin(3*x)")
    text = with_scalar(scheme, flow, [32, 4, 4], 5, mean_gradient=[0, 1, 0])
    assert last_row(text)["c.variance"] == within(0.05**2 / 2)


@each_scheme
def test_drag_stops_a_flow_at_its_distance(scheme):
    flow = moving(0.001, u="0.01*sin(y)") | {"drag": {"rate": 2, "max_wavenumber": 2}}
    text = with_scalar(scheme, flow, [4, 16, 4], 40, mean_gradient=[1, 0, 0])
    assert last_row(text)["c.maximum"] == within(0.01 * math.exp(-0.04) / 2)


@each_scheme
@pytest.mark.parametrize(
    ("force", "end", "speed", "distance"),
    [
        ("1e-6", 6, 1e-6 * (1 - math.exp(-6)), 1e-6 * (5 + math.exp(-6))),
        (
            "100*step(t - 4)*step(4.001 - t)",
            5,
            0.1 / math.exp(0.9995),
            0.1 - 0.1 / math.exp(0.9995),
        ),
        ("1e-3*sin(30*t)", 3, None, None),
    ],
)
def test_a_force_moves_a_viscous_fluid_from_rest(scheme, force, end, speed, distance):
    if speed is None:
        speed = 1e-3 * ((np.exp(90j) - math.exp(-3)) / (1 + 30j)).imag
        distance = 1e-3 * (1 - math.cos(90)) / 30 - speed
    flow = REST | {"viscosity": 1, "body_force": [f"{force}*sin(y)", "0", "0"]}
    keys = {"schmidt": 1e9, "mean_gradient": [1, 0, 0]}
    row = last_row(with_scalar(scheme, flow, [4, 16, 4], end, **keys))
    assert row["energy"] == within(speed**2 / 4)
    assert row["c.variance"] == within(distance**2 / 2, 0.01)


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_the_shortest_wave_diffuses_away(scheme):
    text = with_scalar(
        scheme, moving(0.4), [8] * 3, 5, initial=formula("cos(4*x)*cos(4*y)*cos(4*z)")
    )
    assert last_row(text)["c.variance"] < 1e-30
    # The second derivative of CCD gives it the wavenumber (88 / 9)^(1/2) / h, and not pi / h.
    rate = 0.4 * 3 * 88 / 9 * (4 / math.pi) ** 2
    assert last_row(text, "time.end=0.05")["c.variance"] == within(math.exp(-0.1 * rate), 0.01)


@each_scheme
@pytest.mark.parametrize(
    ("keys", "end", "variance"),
    [
        ({"initial": formula("cos(4*x)")}, 1.25, math.exp(-4) / 2),
        ({"source": "cos(4*x)"}, 8, 0.5 / 1.6**2),
        ({"source": "30*(cos(3*x) - theta)"}, 1, 0.5 * (30 / 30.9) ** 2),
    ],
)
def test_short_waves_diffuse_at_their_rate(scheme, keys, end, variance):
    assert last_row(with_scalar(scheme, moving(0.1), [16, 4, 4], end, **keys))[
        "c.variance"
    ] == within(variance)


def test_a_stiff_spectral_scalar_does_not_lag_behind_its_source():
    text = with_scalar("spectral", moving(1), [8, 4, 4], 2, schmidt=1e-3, source="sin(x)*sin(3*t)")
    amplitude = (np.exp(6j) / (1000 + 3j)).imag
    assert last_row(text)["c.variance"] == within(amplitude**2 / 2)
    assert series()["step"][-1] < 60


@each_scheme
def test_a_stiff_source_balances_a_mean_gradient(scheme):
    keys = {"mean_gradient": [1, 0, 0], "source": "-40*theta"}
    text = with_scalar(scheme, moving(1e-5, u="sin(z)"), [4, 4, 16], 0.5, **keys)
    assert last_row(text)["c.variance"] == within(0.5 / 40**2, 0.01)


@each_scheme
def test_an_oscillator_keeps_its_phase(scheme):
    a = {"scheme": scheme, "schmidt": 1, "source": "3*b + 0.01*a", "initial": formula(1)}
    b = {"scheme": scheme, "schmidt": 1, "source": "-3*a + 0.01*b"}
    row = last_row(deck(grid={"points": 4}, flow=REST, scalars={"a": a, "b": b}, time={"end": 100}))
    assert complex(row["a.mean"], -row["b.mean"]) == within(np.exp(1 + 300j), 0.01)
