"""Buoyant scalars in long steps."""

import json
from pathlib import Path

import numpy as np
import pytest
from program import (
    DEVICE,
    OUT,
    UNBROKEN,
    assert_as_if_unbroken,
    batchelor,
    checkpoint,
    checkpoint_steps,
    datasets,
    message,
    run,
    run_arguments,
    series,
    succeed,
)
from steps import last_row, step_limits

RUNGE_KUTTA = "scalars.salt.scheme=runge-kutta"

# N = 1, and the wave's frequency is 1 / sqrt(2). The run lasts 20 periods.
WAVE = """
    grid.points = [8, 4, 8]
    flow.viscosity = 0
    flow.initial = { kind = "formula", u = "-0.001*sin(x + z)", w = "0.001*sin(x + z)" }
    time.end = 177.7153
    [scalars.salt]
    schmidt = 1
    refine = 3
    scheme = "semi-lagrangian"
    mean_gradient = [0, 0, 1]
    buoyancy = [0, 0, 1]
"""

# One wavelength of the ocean's fingers, at k = 0.8.
FINGER = """
    grid = { points = [8, 4, 4], length = [7.853981633974483, 100, 100] }
    flow = { viscosity = 7, initial.kind = "rest" }
    time.end = 9
    output.series_every = 10
    [scalars.heat]
    schmidt = 7
    refine = 1
    mean_gradient = [0, 0, 1]
    buoyancy = [0, 0, 7]
    [scalars.salt]
    schmidt = 700
    refine = 4
    scheme = "semi-lagrangian"
    mean_gradient = [0, 0, 0.5]
    buoyancy = [0, 0, -7]
    initial = { kind = "sine", amplitude = 1e-6 }
"""

PLANE = """
    grid.points = [24, 4, 24]
    flow = { viscosity = 0.05, initial = { kind = "formula", u = "0" } }
    time.end = 2
    [scalars.salt]
    schmidt = 12
    refine = 2
    scheme = "semi-lagrangian"
    buoyancy = [0, 0, 1]
"""
SPOT = "exp(-2*((x - pi)^2 + (z - pi)^2))"
BLOB = f'scalars.salt.initial={{kind="formula", value="{SPOT}"}}'
OVERTURNING = [
    'flow.initial={kind="formula", u="sin(z + 1) + sin(x)*cos(z)", w="-cos(x)*sin(z)"}',
    "scalars.salt.mean_gradient=[0, 0, 1]",
]

# Buoyant scalars of every scheme. Of the two in long steps, one starts late, is single, has a
# source that moves its base, and decays. The other's grid adapts.
MIXED = """
    grid.points = [8, 10, 12]
    time = { end = 100, max_steps = 9 }
    output.series_every = 1
    tracers.count = 5
    [flow]
    viscosity = 0.05
    initial = { kind = "random" }
    forcing = { kind = "frozen-shells", max_wavenumber = 1.5 }
    rotation = [0, 0, 0.2]
    [scalars.salt]
    schmidt = 4
    scheme = "semi-lagrangian"
    refine = "auto"
    max_refine = 3
    mean_gradient = [0, 0, 1]
    buoyancy = [0, 0, 1]
    [scalars.sugar]
    schmidt = 2
    scheme = "semi-lagrangian"
    refine = 2
    precision = "single"
    start_time = 0.2
    buoyancy = [0.3, 0, -0.5]
    initial = { kind = "sine", amplitude = 0.1, mean = 35 }
    source = "5 + 0.1*sin(x + t)"
    [scalars.heat]
    schmidt = 0.5
    scheme = "spectral"
    mean_gradient = [0, 0, 1]
    buoyancy = [0, 0, 0.5]
    [scalars.plain]
    schmidt = 1
    scheme = "runge-kutta"
    refine = 1
    mean_gradient = [1, 0, 0]
    buoyancy = [0.2, 0, 0]
    [reactions]
    fade = { kind = "decay", scalar = "sugar", rate = 0.01 }
"""


def last_fields(directory=OUT):
    return datasets(checkpoint(checkpoint_steps(directory)[-1], directory))


def test_an_internal_wave_keeps_its_energy_for_20_periods():
    run(WAVE)
    found = series()
    total = found["energy"] + found["salt.variance"] / 2
    assert abs(total / total[0] - 1).max() < 0.005
    assert found["dt"].max() == pytest.approx(0.5, rel=0.01)
    # The budgets show the exchange, and what the method loses of it.
    exchange = found["energy_by_buoyancy"] + found["salt.variance_by_gradient"] / 2
    assert abs(exchange).max() < 1e-12 * total[0] < 1e-11 * abs(found["energy_by_buoyancy"]).max()
    lost = found["energy_by_splitting"][-1] + found["energy_residual"][-1]
    assert lost == pytest.approx(total[-1] - total[0], rel=0.02)


@pytest.mark.parametrize("heat", ["spectral", "runge-kutta", "semi-lagrangian"])
def test_a_finger_grows_at_its_exact_rate(heat):
    run(FINGER, f"scalars.heat.scheme={heat}")
    k2 = 0.8**2
    exact = np.linalg.eigvals([[-7 * k2, 7, -7], [-1, -k2, 0], [-0.5, 0, -k2 / 100]]).real.max()
    found = series()
    late = found["time"] > 7
    rate = np.polyfit(found["time"][late], np.log(found["energy"][late]), 1)[0] / 2
    assert rate == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize(
    "flags",
    [
        OVERTURNING,
        [*OVERTURNING, "flow.dealias=phase-shift", "parallel.transforms=library"],
        [*OVERTURNING, "flow.dealias=phase-shift", "parallel.transforms=fused"],
        [BLOB, "scalars.salt.precision=single"],
        [BLOB, "scalars.salt.source=-3*theta"],
        [f"scalars.salt.source={SPOT}"],
        [f"scalars.salt.source={SPOT}", 'flow.initial.u="3"'],
        [f"scalars.salt.source={SPOT}*sin(4*t)", "scalars.salt.mean_gradient=[0, 0, 1]"],
    ],
    ids=["waves", "library", "fused", "blob", "decay", "plume", "wind", "pulsing"],
)
def test_long_steps_give_what_runge_kutta_gives(flags):
    expected = last_row(PLANE, *flags, RUNGE_KUTTA)
    found = last_row(PLANE, *flags)
    for name in ["dissipation", "fluctuation_energy"]:
        assert found[name] == pytest.approx(expected[name], rel=0.005), name
    for name in ["salt.flux_z", "salt.dissipation"]:
        assert found[name] == pytest.approx(expected[name], rel=0.01), name
    # The passes sum the work at the middle of each step, and the fluid starts in only a few steps.
    work = expected["energy_by_buoyancy"]
    assert found["energy_by_buoyancy"] == pytest.approx(work, rel=0.02)
    assert found["energy_by_buoyancy"] + found["energy_by_splitting"] == pytest.approx(work, 0.005)
    assert abs(found["energy_residual"]) < 1e-3 * abs(found["energy_by_buoyancy"])


def test_the_method_is_of_second_order():
    def velocity(dt):
        run(PLANE, *OVERTURNING, "time.end=1.6", f"time.dt={dt}", "--overwrite")
        return last_fields()["restart/velocity_modes"]

    coarse, middle, fine = map(velocity, [0.1, 0.05, 0.025])
    order = np.log2(np.linalg.norm(coarse - middle) / np.linalg.norm(middle - fine))
    assert order == pytest.approx(2, abs=0.2)


def test_the_step_does_not_shrink_as_the_scalars_grid_is_refined():
    flags = [BLOB, "scalars.salt.schmidt=1e4", "time.max_steps=3"]
    coarse, fine = (last_row(PLANE, *flags, f"scalars.salt.refine={n}")["time"] for n in (2, 8))
    assert fine == pytest.approx(coarse, rel=0.01) and "waves" in step_limits()


def test_viscosity_lengthens_the_step_where_it_damps_the_waves():
    """The salt's gradient is 100 cos(4 z), so N = 10 and the viscous rate is 160."""
    flags = ['scalars.salt.initial={kind="sine", amplitude=25, mode=[0, 0, 4]}']
    flags += ["flow.viscosity=10", "scalars.salt.schmidt=1e5", "time.deformation=0.05"]
    run(PLANE, *flags, "grid.points=[4, 4, 64]", "time.max_steps=60", "output.series_every=1")
    dt = series()["dt"][-1]
    felt = 100 * -np.expm1(-160 * dt) / (160 * dt)
    assert dt * np.sqrt(felt) == pytest.approx(0.05, rel=0.002) and dt > 1.2 * 0.05 / 10
    # The fluid is at rest but for round-off, whose decay must not set any step.
    assert "viscosity" not in json.loads((OUT / "timing.json").read_text())["step_limits"]


def test_a_restart_gives_the_same_bits():
    run(MIXED, "--output", str(UNBROKEN))
    for last in (1, 4, 7, 9):
        run(MIXED, f"time.max_steps={last}")
    found = series()
    assert len(set(found["salt.refine"])) > 1 and found["sugar.mean"][1] == 0
    assert found["sugar.mean"][-1] > 36
    assert_as_if_unbroken(9)


@pytest.mark.parametrize("flags", [[], ["parallel.flow_ranks=1", "parallel.transforms=library"]])
def test_three_ranks_give_the_results_of_one(flags):
    double = "scalars.sugar.precision=double"
    run(MIXED, double, "--output", "alone")
    run(MIXED, double, *flags, ranks=3)
    for name, values in last_fields(Path("alone")).items():
        if name.endswith(("theta", "velocity_modes")):
            np.testing.assert_allclose(last_fields()[name], values, 0, 1e-11, err_msg=name)
    for name in ["energy_by_buoyancy", "energy_by_splitting", "energy_residual"]:
        np.testing.assert_allclose(series()[name], series(Path("alone"))[name], 0, 1e-12)


def test_frozen_shells_keep_their_energy():
    frozen = 'flow.forcing={kind="frozen-shells", max_wavenumber=100}'
    run(MIXED, frozen, "time.max_steps=20", "time.cfl=0.2")
    found = series()
    assert abs(found["energy_by_buoyancy"][-1]) > 1e-2
    np.testing.assert_allclose(found["energy"], found["energy"][0], 1e-6)


@pytest.mark.parametrize(("before", "after"), [([RUNGE_KUTTA], []), ([], [RUNGE_KUTTA])])
def test_from_carries_a_wave_to_the_other_scheme(before, after):
    run(WAVE, *before, "time.end=1", "--output", "first")
    start = checkpoint(checkpoint_steps(Path("first"))[-1], Path("first"))
    found = last_row(WAVE, *after, "time.end=3", "grid.points=[12, 4, 12]", "--from", str(start))
    assert found["energy"] / 5e-7 == pytest.approx(np.cos(3 / np.sqrt(2)) ** 2, abs=0.005)


@pytest.mark.parametrize(("dt", "cause"), [(3.2, "the limit for waves"), (2, "an error of")])
def test_a_fixed_step_too_long_for_the_waves_ends_with_a_step_that_would_do(dt, cause):
    result = batchelor(*run_arguments(WAVE, f"time.dt={dt}"))
    assert result.returncode != 0 and cause in message(result)
    advice = message(result).split("time.dt = ")[1].split()[0]
    found = last_row(WAVE, f"time.dt={advice}", "time.end=20")
    assert found["energy"] + found["salt.variance"] / 2 == pytest.approx(5e-7, rel=0.005)


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU's streams and cuFFT take a little more")
def test_the_plan_has_the_memory_of_a_run():
    run(MIXED, "scalars.salt.refine=2", "time.max_steps=4")
    peak = json.loads((OUT / "timing.json").read_text())["hardware"]["peak_bytes"]
    plan = json.loads(succeed("check", str(OUT / "deck.toml"), "--json").stdout)
    assert peak == plan["device_bytes"]
