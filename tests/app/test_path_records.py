"""Accelerations, scalars' gradients, deformations and pairs, of tracers and inertial particles."""

import json
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pytest
from physics import coordinates, deck, last_fields, solve, wavevectors
from program import (
    DEVICE,
    OUT,
    UNBROKEN,
    assert_as_if_unbroken,
    checkpoint,
    datasets,
    refusal,
    run,
    step_file,
    steps_in,
    succeed,
)

Velocity = Callable[[np.ndarray, float], np.ndarray]
A, B, C = 1, 0.8, 0.6
ABC = {"kind": "abc", "a": A, "b": B, "c": C}
NU = 0.2


def sample(kind: str = "", which: int = -1, directory: Path = OUT) -> dict[str, np.ndarray]:
    """Of the tracers, or of a kind of particle."""
    folder = "particles" if kind else "tracers"
    group = f"{folder}/{kind}/" if kind else "tracers/"
    found = datasets(step_file(folder, steps_in(folder, directory)[which], directory))
    return {name.removeprefix(group): found[name] for name in found if name.startswith(group)}


def abc(points: np.ndarray, time: float = 0) -> np.ndarray:
    """The ABC flow decays as a whole. Points have x, y and z along their last axis."""
    (sx, sy, sz), (cx, cy, cz) = np.moveaxis([np.sin(points), np.cos(points)], -1, 1)
    return np.exp(-NU * time) * np.stack([A * sz + C * cy, B * sx + A * cz, C * sy + B * cx], -1)


def gradient_of(velocity: Velocity, points: np.ndarray, time: float) -> np.ndarray:
    """[n][i][j], by the complex step, which is exact."""
    return np.stack([velocity(points + 1e-30j * e, time).imag * 1e30 for e in np.eye(3)], -1)


def acceleration_of(velocity: Velocity, points: np.ndarray, time: float) -> np.ndarray:
    return velocity(points + 1e-30j * velocity(points, time), time + 1e-30j).imag * 1e30


def integrate(slope: Callable, state: np.ndarray, end: float, steps: int) -> np.ndarray:
    """Classical Runge-Kutta."""
    h = end / steps
    for time in h * np.arange(steps):
        a = slope(state, time)
        b = slope(state + h / 2 * a, time + h / 2)
        c = slope(state + h / 2 * b, time + h / 2)
        state = state + h / 6 * (a + 2 * b + 2 * c + slope(state + h * c, time + h))
    return state


def deformation(found: dict[str, np.ndarray]) -> np.ndarray:
    parts = np.exp(found["log_stretch"]), found["stretch_direction"], found["initial_direction"]
    return np.einsum("nk,nki,nkj->nij", *parts)


def test_accelerations_and_deformation_in_a_decaying_abc_flow() -> None:
    end, gravity = 0.6, np.array([0, 0.3, -1])
    both = {"count": 20, "record_acceleration": True, "record_deformation": True}
    times = {"heavy": 0.5, "light": 0.015, "lighter": 0.005, "dust": 1e-12}  # a step is 0.1
    kinds = {n: both | {"response_time": t, "gravity": list(gravity)} for n, t in times.items()}
    flow = {"viscosity": NU, "initial": ABC}
    tables = {"time": {"end": end, "dt": 0.1}, "output": {"tracer_interval": end}}
    solve(deck(grid={"points": 32}, flow=flow, tracers=both, particles=kinds, **tables))

    # The spline's error is at most h^4 / 384 of a fourth derivative, and h^3 / 120 in a slope.
    for kind, name in [
        ("", "acceleration"),
        ("heavy", "fluid_acceleration"),
        ("dust", "acceleration"),
    ]:
        for which, time in [(0, 0), (-1, end)][kind == "dust" :]:
            found = sample(kind, which)
            exact = acceleration_of(abc, found["position"], time)
            assert np.abs(exact).max() > 0.5 and np.abs(found[name] - exact).max() < 2e-5

    start = sample("", 0)["position"]
    for kind, tau in {"": None, "heavy": 0.5, "light": 0.015, "lighter": 0.005}.items():

        def slope(state: np.ndarray, time: float, tau: float | None = tau) -> np.ndarray:
            """The state is x, v, and the columns of the deformation gradient."""
            u = abc(state[0], time)
            motion = [state[1], (u - state[1]) / tau + gravity] if tau else [u, 0 * u]
            lines = np.einsum("nij,knj->kni", gradient_of(abc, state[0], time), state[2:])
            return np.array([*motion, *lines])

        state = np.array([start, abc(start), *(0 * start + e for e in np.eye(3))])
        state = integrate(slope, state, end, 150)
        exact, found = state[2:].transpose(1, 2, 0), sample(kind)
        assert np.abs(deformation(found) - exact).max() < 1e-3
        assert np.abs(found["log_stretch"] - np.log(np.linalg.svd(exact)[1])).max() < 1e-3
        if tau:
            assert np.allclose(sample(kind, 0)["acceleration"], gravity, rtol=0, atol=1e-12)
            error = np.abs(found["acceleration"] - slope(state, end)[1]).max()
            assert error < (1e-4 if kind == "heavy" else 4e-3), kind


WIND, OMEGA = np.array([30.0, -20, 10]), np.array([0.2, -0.3, 0.5])


def test_a_body_force_and_a_strong_wind_in_single_precision() -> None:
    """The force keeps a drifting ABC flow from decaying, and makes it grow as 1 + t instead."""
    x, y, z = (f"({axis} - ({speed})*t)" for axis, speed in zip("xyz", WIND, strict=True))
    shape = [f"{A}*sin{z} + {C}*cos{y}", f"{B}*sin{x} + {A}*cos{z}", f"{C}*sin{y} + {B}*cos{x}"]
    initial = {
        n: f"{w} + " + s.replace("*t", "*0") for n, w, s in zip("uvw", WIND, shape, strict=True)
    }
    flow = {"viscosity": NU, "precision": "single", "initial": {"kind": "formula"} | initial}
    flow["body_force"] = [f"(1 + {NU}*(1 + t))*({component})" for component in shape]
    tables = {"time": {"end": 0.01, "dt": 0.002}, "output": {"tracer_interval": 0.01}}
    tracers = {"count": 20, "record_acceleration": True}
    solve(deck(grid={"points": 32}, flow=flow, tracers=tracers, **tables))
    exact = acceleration_of(
        lambda points, t: WIND + (1 + t) * abc(points - WIND * t), sample()["position"], 0.01
    )
    assert np.abs(sample()["acceleration"] - exact).max() < 3e-5


def write_grid_points(shape: tuple[int, ...]) -> dict:
    """Returns the keys that put a particle on each point, where the spline is exact."""
    points = np.stack(coordinates(np.zeros(shape)), -1).reshape(-1, 3)
    with h5py.File("start.h5", "w") as file:
        file["tracers/position"] = points
    return {"count": len(points), "initial": {"kind": "file", "path": "start.h5"}}


def advection(fields: dict[str, np.ndarray], kept: np.ndarray) -> np.ndarray:
    """The kept modes of u . grad u, from a grid so fine that the products have no aliases."""
    shape = fields["u"].shape
    place = np.ix_(*(np.fft.fftfreq(n, 1 / n).astype(int) for n in shape))
    modes = np.zeros((3, *(2 * n for n in shape)), complex)
    for d, name in enumerate("uvw"):
        modes[d][place] = 8 * np.fft.fftn(fields[name])
    k, u = wavevectors(modes[0]), [np.fft.ifftn(m).real for m in modes]
    terms = [sum(u[j] * np.fft.ifftn(1j * k[j] * m).real for j in range(3)) for m in modes]
    return np.stack([np.fft.ifftn(kept * np.fft.fftn(t)[place] / 8).real for t in terms], -1)


@pytest.mark.parametrize(
    ("transforms", "dealias", "forcing", "scheme", "ranks"),
    [
        ("library", "two-thirds", {"kind": "constant-power", "power": 0.5}, "runge-kutta", 2),
        ("library", "phase-shift", {"kind": "linear", "rate": 0.3}, "spectral", 1),
        ("fused", "two-thirds", {"kind": "frozen-shells"}, "spectral", 1),
        ("fused", "phase-shift", {"kind": "frozen-shells"}, "semi-lagrangian", 2),
    ],
)
def test_the_acceleration_has_every_force(
    transforms: str, dealias: str, forcing: dict, scheme: str, ranks: int
) -> None:
    """It is compared with du/dt + u . grad u, where du/dt comes from the run's own snapshots."""
    dt, points = 1e-4, 16
    flow = {"viscosity": 0.1, "dealias": dealias, "forcing": forcing, "rotation": list(OMEGA)}
    flow |= {"initial": {"kind": "random"}, "drag": {"rate": 0.4, "max_wavenumber": 1.5}}
    heat = {"schmidt": 1, "refine": 1, "scheme": scheme, "buoyancy": [0, 0.5, 1]}
    released = write_grid_points((points,) * 3) | {"start_time": dt, "record_acceleration": True}
    text = deck(
        grid={"points": points},
        flow=flow,
        scalars={"heat": heat | {"initial": {"kind": "random"}}},
        tracers=released,
        particles={"drops": released | {"response_time": 1}},
        time={"end": 2 * dt, "dt": dt},
        output={"tracer_interval": dt, "snapshot_interval": dt},
        parallel={"transforms": transforms},
    )
    solve(text, ranks=ranks)
    files = [datasets(step_file("snapshots", step)) for step in range(3)]
    before, now, after = ({name: file[f"velocity/{name}"] for name in "uvw"} for file in files)
    rate = np.stack([(after[name] - before[name]) / (2 * dt) for name in "uvw"], -1)
    kept = sum(np.abs(np.fft.fftn(now[name])) for name in "uvw") > 1e-11
    expected = (rate + advection(now, kept)).reshape(-1, 3)
    assert np.abs(sample("", 0)["acceleration"] - expected).max() < 1e-6 * np.abs(expected).max()
    drops = sample("drops", 0)
    coriolis = -2 * np.cross(OMEGA, drops["velocity"])
    assert np.allclose(drops["acceleration"], coriolis, rtol=0, atol=1e-13)


def test_a_scalars_gradient_is_of_seventh_order() -> None:
    length, mode = np.array([5.0, 6, 7]), np.array([1, -2, 1])
    wave = {"schmidt": 1, "initial": {"kind": "sine", "mode": mode.tolist(), "mean": 3}}
    keys = {"count": 400, "record_scalar_gradients": True}
    text = deck(
        grid={"points": [8, 12, 10], "length": list(length)},
        flow={"viscosity": 0, "initial": {"kind": "rest"}},
        scalars={"a": wave | {"refine": 2}, "b": wave | {"refine": 4, "mean_gradient": [0, 0, 1]}},
        tracers=keys | {"record_deformation": True},
        particles={"drops": keys | {"response_time": 1}},
        time={"end": 0},
    )
    solve(text, ranks=2)
    k, phase = 2 * np.pi * mode / length, sample()["position"] @ (2 * np.pi * mode / length)
    assert np.abs(sample()["scalars/b"] - 3 - np.sin(phase)).max() < 1e-5
    for found in (sample(), sample("drops")):
        errors = [found[f"scalar_gradients/{name}"] - np.cos(phase)[:, None] * k for name in "ab"]
        coarse, fine = np.abs(errors).mean(axis=(1, 2))
        assert np.log2(coarse / fine) == pytest.approx(7, abs=0.2) and fine < 1e-6


def test_stretches_beyond_the_range_of_doubles_keep_all_three_rates() -> None:
    """A particle too heavy to move stays on a saddle, where the strain's rates are 1, 0 and -1."""
    with h5py.File("start.h5", "w") as file:
        file["tracers/position"] = np.zeros((1, 3))
    rock = {"count": 1, "response_time": 1e100, "initial": {"kind": "file", "path": "start.h5"}}
    text = deck(
        grid={"points": [6, 6, 4]},
        flow={"viscosity": 0, "initial": {"kind": "formula", "u": "sin(y)", "v": "sin(x)"}},
        particles={"rock": rock | {"record_deformation": True}},
        time={"end": 800, "dt": 0.4},
        output={"tracer_interval": 800, "series_every": 1000, "statistics_interval": "none"},
    )
    solve(text)
    found, h = sample("rock"), 2 * np.pi / 6
    rate = 3 * np.sin(h) / (h * (2 + np.cos(h)))  # the slope at zero of the spline through a sine
    assert np.allclose(found["log_stretch"] / 800, [rate, 0, -rate], rtol=2e-4, atol=1e-12)
    expected = np.array([[1, 1, 0], [0, 0, 2**0.5], [1, -1, 0]]) / 2**0.5
    for name in ("stretch_direction", "initial_direction"):
        assert np.allclose(np.abs(found[name][0] @ expected.T), np.eye(3), rtol=0, atol=1e-9)


STIRRED = """
    grid.points = [8, 10, 12]
    time = { end = 100, max_steps = 12 }
    output = { series_every = 1, tracer_interval = 0.25, statistics_interval = "none" }
    tracers = { count = 60, initial = { kind = "pairs", separations = [1e-7, 0.5] } }
    particles.drops = { count = 9, response_time = 0.02, gravity = [0, 0, -9], start_time = 0.3 }
    [flow]
    viscosity = 0.05
    initial = { kind = "random" }
    forcing = { kind = "stochastic", power = 0.1, correlation_time = 0.5 }
    [scalars]
    heat = { schmidt = 1, scheme = "spectral", buoyancy = [0, 0, 1], initial.kind = "random" }
    dye = {schmidt = 1, refine = 1, scheme = "runge-kutta", buoyancy = [0,0,1], initial.kind="sine"}
    [scalars.salt]
    schmidt = 2
    refine = 2
    scheme = "semi-lagrangian"
    precision = "single"
    buoyancy = [0, 0, -1]
    initial = { kind = "sine", mean = 30, amplitude = 0.2 }
"""
RECORDS = [
    f"{kind}.record_{name}=true"
    for kind in ("tracers", "particles.drops")
    for name in ("acceleration", "scalar_gradients", "deformation")
]


def test_recording_changes_no_bit_and_survives_restarts_and_ranks() -> None:
    plain = Path("plain")
    run(STIRRED, "--output", str(plain))
    run(STIRRED, *RECORDS, "--output", str(UNBROKEN))
    assert (plain / "series.csv").read_text() == (UNBROKEN / "series.csv").read_text()
    for found, expected in [
        (last_fields(UNBROKEN), last_fields(plain)),
        *((sample(kind, -1, UNBROKEN), sample(kind, -1, plain)) for kind in ("", "drops")),
    ]:
        assert [name for name in expected if (found[name] != expected[name]).any()] == []

    for steps in (7, 12):
        run(STIRRED, *RECORDS, f"time.max_steps={steps}")
    assert_as_if_unbroken(12)

    # A close pair is a material line.
    first, last = sample("", 0), sample()
    lines = [(s["position"][1::4] - s["position"][::4]) / 1e-7 for s in (first, last)]
    carried = np.einsum("nij,nj->ni", deformation(last)[::4], lines[0])
    assert np.abs(lines[1] - lines[0]).max() > 0.5 and np.abs(carried - lines[1]).max() < 1e-5
    assert ((first["position"][:, 2] // np.pi) != (last["position"][:, 2] // np.pi)).any()

    run(STIRRED, *RECORDS, "time.max_steps=7", "--overwrite")
    run(STIRRED, *RECORDS, "parallel.layout=[1, 1, 2]", ranks=2)
    for kind in ("", "drops"):
        found, alone = sample(kind), sample(kind, -1, UNBROKEN)
        for name in alone:  # the salt is rounded to floats
            assert np.allclose(found[name], alone[name], rtol=0, atol=1e-5), name

    # With --from a deformation goes on, or begins if the earlier run had none.
    for origin, stretches in [(UNBROKEN, last["log_stretch"]), (plain, 0)]:
        flags = ["flow.viscosity=0.06", "time.max_steps=13", "--overwrite"]
        log = run(STIRRED, *RECORDS, *flags, "--from", str(checkpoint(12, origin)))
        assert "carried    the tracers" in log
        assert (sample("", 0)["log_stretch"] == stretches).all()


def test_the_plan_counts_what_is_recorded() -> None:
    flags = ["time.max_steps=0", "particles.drops.start_time=0", "tracers.count=4000"]
    plans, written, unplanned = [], [], []
    for records in ([], RECORDS):
        run(STIRRED, *flags, *records, "--overwrite")
        plans.append(json.loads(succeed("check", str(OUT / "deck.toml"), "--json").stdout))
        written.append(sum(a.nbytes for kind in ("", "drops") for a in sample(kind).values()))
        peak = json.loads((OUT / "timing.json").read_text())["hardware"]["peak_bytes"]
        unplanned.append(peak - plans[-1]["device_bytes"])
    # A GPU's streams and cuFFT take a little more than the plan, whatever is recorded.
    assert unplanned[1] == unplanned[0] and (unplanned[0] == 0 or DEVICE == "gpu")
    more = {name: plans[1][name] - plans[0][name] for name in ("checkpoint_bytes", "disk_bytes")}
    assert more["checkpoint_bytes"] == 21 * 8 * 4009
    # Two checkpoints are kept while a third is written.
    assert more["disk_bytes"] == 3 * more["checkpoint_bytes"] + written[1] - written[0]


def test_pairs_have_their_separations_in_every_direction() -> None:
    pairs = {"kind": "pairs", "separations": [0.01, 0.3, 2], "seed": 4}
    text = deck(
        grid={"points": 8},
        flow={"viscosity": 0, "initial": {"kind": "rest"}},
        tracers={"count": 12000, "initial": pairs},
        particles={"drops": {"count": 10, "response_time": 1, "initial": pairs}},
        time={"end": 0},
    )
    solve(text, ranks=2)
    position = sample()["position"]
    assert (sample("drops")["position"] == position[:10]).all()
    directions = (position[1::2] - position[::2]) / np.resize([0.01, 0.3, 2], (6000, 1))
    assert np.allclose(np.linalg.norm(directions, axis=1), 1, rtol=0, atol=1e-12)
    for component in directions.T:  # each is uniform, by Kolmogorov's test at 0.1%
        assert np.abs(np.sort(component) - np.linspace(-1, 1, 6000)).max() < 2 * 1.95 / 6000**0.5

    origin = ["--from", str(checkpoint(0)), "--output", "next"]
    log = run(text, "tracers.initial.separations=[0.01, 0.3]", *origin)
    assert "new        the tracers" in log and "carried    the particles drops" in log
    for flag, cause in [
        ("tracers.count=7", "tracers.count: must be even and at least 6"),
        ("particles.drops.count=4", "particles.drops.count: must be even and at least 6"),
        ("tracers.initial.separations=[]", "separations: must list at least one distance"),
        ("tracers.initial.separations=[1, 0]", "tracers.initial.separations: must be"),
        ("tracers.initial.separations=[7]", "tracers.initial.separations: must be"),
    ]:
        assert cause in refusal(text, flag)
