"""Inertial particles, and all the new physics together across ranks and restarts."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from physics import deck, last_fields, orders, solve
from program import (
    OUT,
    UNBROKEN,
    assert_as_if_unbroken,
    checkpoint,
    refusal,
    run,
    step_file,
    steps_in,
)

TURBULENCE = {"viscosity": 0.05, "initial": {"kind": "random"}}
CELLS = {
    "viscosity": 0,
    "initial": {"kind": "formula", "u": "sin(x)*cos(y)", "v": "-cos(x)*sin(y)"},
}


def swarm(flow: dict, points: object, time: dict, **kinds: dict) -> str:
    particles = {name: {"count": 40} | keys for name, keys in kinds.items()}
    tables = {
        "particles": particles,
        "tracers": {"count": 40},
        "output": {"tracer_interval": time["end"]},
    }
    return deck(grid={"points": points}, flow=flow, time=time, **tables)


def sample(name: str, which: int = -1, directory: Path = OUT) -> dict[str, np.ndarray]:
    folder, group = (
        ("tracers", "tracers") if name == "tracers" else ("particles", f"particles/{name}")
    )
    with h5py.File(step_file(folder, steps_in(folder, directory)[which], directory)) as file:
        return {key: item[()] for key, item in file[group].items() if key != "scalars"}


def test_settling_is_exact_at_any_response_time() -> None:
    times = {"quick": 1e-7, "middling": 0.3, "slow": 1e3}
    gravity = np.array([0.5, 0, -2])
    kinds = {name: {"response_time": tau, "gravity": list(gravity)} for name, tau in times.items()}
    solve(swarm({"viscosity": 0, "initial": {"kind": "formula", "v": 1}}, 8, {"end": 2}, **kinds))
    for name, tau in times.items():
        start, end = sample(name, 0), sample(name)
        relaxed = -np.expm1(-2 / tau)
        assert np.allclose(start["velocity"], [0, 1, 0], atol=1e-14)
        assert np.allclose(end["velocity"], [0, 1, 0] + gravity * tau * relaxed, rtol=0, atol=1e-13)
        fall = [0, 2, 0] + gravity * tau * (2 - tau * relaxed)
        assert np.allclose(end["position"] - start["position"], fall, rtol=0, atol=1e-9)


def test_without_inertia_they_are_tracers_and_do_not_shorten_the_step() -> None:
    text = swarm(TURBULENCE, 12, {"end": 2}, dust={"response_time": 1e-12})
    solve(text, "particles={}")
    steps = steps_in("tracers")
    solve(text)
    assert steps_in("particles") == steps
    assert np.abs(sample("dust")["position"] - sample("tracers")["position"]).max() < 1e-10


def path_in_cells(start: np.ndarray, tau: float, end: float) -> np.ndarray:
    """Classical Runge-Kutta, in steps far shorter than the response time."""

    def fluid(p: np.ndarray) -> np.ndarray:
        x, y = p[:, 0], p[:, 1]
        return np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x], axis=1)

    def slope(s: np.ndarray) -> np.ndarray:
        return np.array([s[1], (fluid(s[0]) - s[1]) / tau])

    state, h = np.array([start, fluid(start)]), end / 500
    for _ in range(500):
        a = slope(state)
        b = slope(state + h / 2 * a)
        c = slope(state + h / 2 * b)
        state = state + h / 6 * (a + 2 * b + 2 * c + slope(state + h * c))
    return state


def test_paths_slip_and_gradients_in_steady_cells() -> None:
    kinds = {
        "heavy": {"response_time": 1, "record_gradient": True},
        "light": {"response_time": 0.002},
    }
    text = swarm(CELLS, [64, 64, 4], {"end": 1, "dt": 0.05}, **kinds)
    solve(text, "tracers.record_gradient=true")
    position, velocity = path_in_cells(sample("heavy", 0)["position"], 1, 1)
    assert np.abs(sample("heavy")["position"] - position).max() < 1e-6
    assert np.abs(sample("heavy")["velocity"] - velocity).max() < 1e-6

    # A step is 25 response times, and the slip is still -tau times the fluid's acceleration.
    light = sample("light")
    acceleration = np.sin(2 * light["position"]) / 2 * [1, 1, 0]
    assert (
        np.abs(light["velocity"] - light["fluid_velocity"] + 0.002 * acceleration).max()
        < 0.002 * 0.5
    )

    for name in ("heavy", "tracers"):
        x, y, _ = sample(name)["position"].T
        cc, ss, zero = np.cos(x) * np.cos(y), np.sin(x) * np.sin(y), 0 * x
        expected = np.array([[cc, -ss, zero], [ss, -cc, zero], [zero] * 3]).transpose(2, 0, 1)
        assert np.abs(sample(name)["velocity_gradient"] - expected).max() < 2e-5


def test_the_paths_are_of_fourth_order_in_time() -> None:
    flow = {"viscosity": 0, "initial": {"kind": "rest"}, "body_force": ["cos(t)", "0", "0"]}
    errors = []
    for dt in (0.2, 0.1, 0.05):
        solve(swarm(flow, 4, {"end": 2, "dt": dt}, drops={"response_time": 1}))
        errors.append(
            abs(sample("drops")["velocity"][0, 0] - (np.sin(2) - np.cos(2) + np.exp(-2)) / 2)
        )
    assert orders(errors) == pytest.approx(4, abs=0.3)


def test_fast_settling_across_blocks_is_the_same_on_four_ranks() -> None:
    text = swarm(
        TURBULENCE, [8, 8, 32], {"end": 0.4}, hail={"response_time": 0.1, "gravity": [90, 0, -400]}
    )
    solve(text)
    alone = sample("hail")
    assert np.all(alone["position"][:, 2] < sample("hail", 0)["position"][:, 2] - 11)
    for layout in ("[1, 1, 4]", "[2, 1, 2]"):
        solve(text, f"parallel.layout={layout}", ranks=4)
        for name, values in sample("hail").items():
            assert np.allclose(values, alone[name], rtol=0, atol=1e-11)


EVERYTHING = """
    constants.push = 0.2
    grid = { points = [8, 10, 12], length = [6, 6.283185307179586, 7] }
    time = { end = 100, max_steps = 26 }
    output = { series_every = 2, tracer_interval = 0.1 }
    tracers = { count = 11, record_gradient = true, record_deformation = true }
    particles.drops = {count = 23, response_time = 0.2, gravity = [0,0,-1], record_gradient = true}
    particles.late = {count = 5, response_time = 0.01, start_time = 0.6, record_acceleration = true}
    [flow]
    viscosity = 0.1
    initial = { kind = "random" }
    body_force = ["push*sin(y)*cos(t)", "0", "0"]
    forcing = { kind = "linear", rate = 0.2, shear_modes = false }
    drag = { rate = 0.1, max_wavenumber = 1.5 }
    [scalars.heat]
    schmidt = 0.01
    scheme = "spectral"
    mean_gradient = [0, 0, 1]
    buoyancy = [0, 0, 1]
    source = "sin(y) - theta"
    forcing = { kind = "stochastic", injection = 0.1, correlation_time = 0.3 }
    radiation = { strength = 0.8, weights = [0.9, 0.1], absorption = [0.2, 30] }
    [scalars.dye]
    schmidt = 2
    refine = "auto"
    max_refine = 2
    source = "push - theta^3"
    forcing = { kind = "stochastic", injection = 0.1, correlation_time = 0.3, seed = 2 }
    [scalars.ink]
    schmidt = 2
    refine = 2
    scheme = "semi-lagrangian"
    start_time = 0.6
    source = "cos(y)*t - theta"
    forcing = { kind = "stochastic", injection = 0.1, correlation_time = 0.3, seed = 3 }
"""


def test_everything_restarts_bit_for_bit_and_is_the_same_on_three_ranks() -> None:
    run(EVERYTHING, "--output", str(UNBROKEN))
    for steps in (0, 19, 23, 26):
        run(EVERYTHING, f"time.max_steps={steps}")
    assert_as_if_unbroken(26)
    alone = last_fields(UNBROKEN) | sample("late", directory=UNBROKEN)
    for flags in (["parallel.layout=[1, 3, 1]"], ["parallel.flow_ranks=1"]):
        for name, values in (solve(EVERYTHING, *flags, ranks=3) | sample("late")).items():
            assert np.allclose(values, alone[name], rtol=0, atol=1e-10), name
    log = run(
        EVERYTHING,
        "--overwrite",
        "--from",
        str(checkpoint(26, UNBROKEN)),
        "grid.points=12",
        "particles.late.count=6",
        "time.max_steps=28",
    )
    assert "carried    the particles drops" in log and "new        the particles late" in log


def test_bad_particles_are_refused() -> None:
    text = swarm(TURBULENCE, 8, {"end": 1}, drops={"response_time": 1})
    assert "particles.drops.response_time: " in refusal(text, "particles.drops.response_time=0")
    assert "particles.drops.count: " in refusal(text, "particles.drops.count=1e14")
    absent = 'particles.drops.initial={ kind = "file", path = "absent.h5" }'
    assert "particles.drops.initial.path: " in refusal(text, absent)
