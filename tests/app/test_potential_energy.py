"""The sorted potential energy, and the work of buoyancy that the flow's grid leaves out."""

from pathlib import Path

import numpy as np
import pytest
from program import (
    OUT,
    batchelor,
    checkpoint,
    datasets,
    resampled,
    run,
    run_arguments,
    sample,
    sample_steps,
    step_file,
    succeed,
)

# Two shear layers at Ri = 0.1, whose whole field is tanh(z - 7) + tanh(z - 21) if nothing is moved.
LAYERS = """
    grid = { points = [24, 4, 96], length = [14, 2.3333333333333335, 28] }
    flow = { viscosity = 0.01, initial = { kind = "formula", u = "tanh(z-7) - tanh(z-21) - 1" } }
    time.end = 0
    [scalars.b]
    schmidt = 1
    buoyancy = [0, 0, 0.1]
    mean_gradient = [0, 0, 0.14285714285714285]
    initial = { kind = "formula", value = "tanh(z-7) + tanh(z-21) - (z-14)/7" }
"""
# The noise overturns the fluid, and carries the isopycnals through the faces. N² is 0.5.
STIRRED = """
    grid = { points = [8, 10, 12], length = [5, 6, 7] }
    flow = { viscosity = 0.1, initial = { kind = "random", peak_wavenumber = 1.5 } }
    time = { end = 0.3, dt = 0.05 }
    output.statistics_interval = 0.05
    output.snapshot_interval = 0.3
    output.statistics = ["spectra", "potential_energy"]
    [scalars.heat]
    schmidt = 1
    scheme = "spectral"
    buoyancy = [0, 0, 1]
    mean_gradient = [0, 0, 1]
    initial = { kind = "random", variance = 0.3, peak_wavenumber = 1, seed = 1 }
    [scalars.salt]
    schmidt = 4
    refine = 3
    buoyancy = [0, 0, -2]
    mean_gradient = [0, 0, 0.5]
    initial = { kind = "random", variance = 0.2, peak_wavenumber = 1.2, seed = 2, mean = 35 }
    [scalars.sugar]
    schmidt = 2
    refine = 2
    buoyancy = [0, 0, 0.5]
    mean_gradient = [0, 0, 1]
    initial = { kind = "random", variance = 1, peak_wavenumber = 1.2, seed = 3 }
"""
PUSHES = {"heat": (1, 0.1), "salt": (-2, 0.025), "sugar": (0.5, 0.05)}  # b and κ
LENGTHS = (7, 6, 5)  # as the arrays are indexed
NO_GRADIENTS = [f"scalars.{name}.mean_gradient=[0,0,0]" for name in PUSHES]
LONG_AND_SINGLE = [
    f"scalars.{name}.{key}"
    for name in ("salt", "sugar")
    for key in ("scheme=semi-lagrangian", "precision=single")
] + ["scalars.sugar.initial.mean=300"]


def results(step=0, directory=OUT):
    found = datasets(sample(step, directory))
    return {name[9:]: value for name, value in found.items() if name.startswith("velocity/")}


def formula(text):
    return f'scalars.b.initial={{kind="formula", value="{text}"}}'


def wavenumbers(shape):
    each = [2 * np.pi * np.fft.fftfreq(n, side / n) for n, side in zip(shape, LENGTHS, strict=True)]
    return np.meshgrid(*each, indexing="ij")


def by_true_sort(step, squared_frequency):
    """The background energy and the rate of mixing, from the Fourier series on a far finer grid."""
    shape, fields = (360, 40, 32), datasets(checkpoint(step))
    k2 = sum(k**2 for k in wavenumbers(shape))
    b, diffusion = np.zeros(shape), np.zeros(shape)
    for name, (weight, diffusivity) in PUSHES.items():
        theta = resampled(fields[f"scalars/{name}/theta"], shape)
        b += weight * (theta - theta.mean())
        diffusion -= weight * diffusivity * np.fft.ifftn(k2 * np.fft.fftn(theta)).real
    z = np.arange(360)[:, None, None] * 7 / 360
    turns, rest = (
        np.divmod(b + squared_frequency * z, 7 * squared_frequency) if squared_frequency else (0, b)
    )
    height = 7 * (turns + rest.argsort(None).argsort().reshape(shape) / b.size)
    if not squared_frequency:
        return -(b * height).mean(), -(diffusion * height).mean()
    departure = b + squared_frequency * (z - height)
    return departure.var() / (2 * squared_frequency), -(diffusion * (height - z)).mean()


def test_laminar_layers_do_not_mix():
    log = batchelor(*run_arguments(LAYERS, "time.end=3", "output.statistics_interval=1.5"))
    assert log.returncode == 0 and "under-resolved" not in log.stderr
    assert len(sample_steps()) == 3
    for found in map(results, sample_steps()):
        assert found["sorted_mixing_efficiency"] == found["mixing_rate"] == 0
        assert found["laminar_mixing_rate"] == pytest.approx(0.01 * 0.1 / 7)
        assert found["unresolved_buoyancy_work"] == 0


def test_laminar_layers_do_not_mix_on_a_fine_grid_or_at_rest():
    run(LAYERS, "grid.points=[4,4,96]", "scalars.b.refine=6", 'flow.initial={kind="rest"}')
    assert results()["sorted_mixing_efficiency"] == 0


def test_laminar_layers_with_no_mean_gradient_do_not_mix():
    run(LAYERS, "scalars.b.mean_gradient=[0,0,0]", formula("tanh(z-7) - tanh(z-21)"))
    found = results()
    assert found["sorted_mixing_efficiency"] == 0
    # Sorting joins the two interfaces into one of twice the thickness.
    assert found["background_potential_energy_rate"] == pytest.approx(4 * 0.01 * 0.2 / 28, rel=0.01)
    assert found["laminar_mixing_rate"] == pytest.approx(found["background_potential_energy_rate"])


@pytest.mark.parametrize(("amplitude", "axis"), [(1e-3, "z"), (0.1, "y"), (20, "x")])
def test_wave_of_any_height_mixes_at_the_exact_rate(amplitude, axis):
    """Its isopycnals are sines, which may be far lower than a cell or higher than the box."""
    up, across = [int(axis == d) for d in "xyz"], "y" if axis == "x" else "x"
    keys = [
        "grid={points=12}",
        'flow.initial={kind="rest"}',
        formula(f"{amplitude}*sin(2*{across})"),
    ]
    keys += [f"scalars.b.buoyancy={[-4 * d for d in up]}", "scalars.b.refine=2"]
    run(LAYERS, *keys, f"scalars.b.mean_gradient={[-d for d in up]}")
    found = results()
    assert found["background_potential_energy"] < 1e-4 * amplitude**2
    assert found["mixing_rate"] == pytest.approx(0.01 * 8 * amplitude**2, rel=1e-4)


def test_wavy_layers_mix_at_the_exact_rate_wherever_they_lie():
    rates, height = [], np.linspace(-7, 7, 1000, endpoint=False)
    flat = np.var(0.1 * (np.tanh(height) - height / 7)) / (2 * 0.1 / 7)
    for shift in (0, 7, 4.1):
        z = f"(mod(z - {shift} - 2*sin(pi*x/7), 14) - 7)"
        run(
            LAYERS,
            formula(f"tanh({z}) - {z}/7 - 2*sin(pi*x/7)/7"),
            "scalars.b.refine=2",
            "--overwrite",
        )
        found = results()
        assert found["background_potential_energy"] == pytest.approx(flat, rel=0.002)
        rates.append(found["mixing_rate"])
    assert rates == pytest.approx([0.01 * 0.1 / 7 * 2 * (np.pi / 7) ** 2] * 3, rel=0.005)


@pytest.mark.parametrize(
    ("keys", "squared_frequency"), [([], 0.5), (NO_GRADIENTS, 0), (LONG_AND_SINGLE, 0.5)]
)
def test_stirred_scalars_agree_with_a_true_sort(keys, squared_frequency):
    run(STIRRED, *keys)
    found, (background, rate) = results(6), by_true_sort(6, squared_frequency)
    assert found["background_potential_energy"] == pytest.approx(background, rel=0.01)
    own = "mixing_rate" if squared_frequency else "background_potential_energy_rate"
    assert found[own] == pytest.approx(rate, rel=0.005)
    mixing, dissipation = found["mixing_rate"], found["dissipation"]
    assert found["sorted_mixing_efficiency"] == pytest.approx(mixing / (mixing + dissipation))
    samples = [results(step) for step in range(7)]
    change = found["background_potential_energy"] - samples[0]["background_potential_energy"]
    rates = [each["background_potential_energy_rate"] for each in samples]
    assert np.trapezoid(rates, dx=0.05) == pytest.approx(change, abs=0.01 * 0.3 * rate)


def test_ranks_and_a_snapshot_give_the_same():
    run(STIRRED)
    alone = results(6)
    run(STIRRED, "parallel.flow_ranks=1", "parallel.layout=[1,1,2]", "--output", "apart", ranks=3)
    groups = ["--statistics", "spectra,potential_energy", "--device", "cpu"]
    succeed("analyze", str(step_file("snapshots", 6)), "--output", "later", *groups, ranks=2)
    for directory in ("apart", "later"):
        for name, value in results(6, Path(directory)).items():
            assert value == pytest.approx(alone[name], rel=1e-9, abs=1e-12), name


@pytest.mark.parametrize(
    "key",
    ["mean_gradient=[0,0,-1]", "mean_gradient=[0.1,0,1]", "buoyancy=[1,0,1]"],
)
def test_fluid_with_no_state_of_least_energy_has_none(key):
    run(LAYERS, f"scalars.b.{key}")
    found = results()
    assert np.isnan([found["background_potential_energy"], found["sorted_mixing_efficiency"]]).all()


@pytest.mark.parametrize("rule", ["two-thirds", "phase-shift"])
def test_work_left_out_is_the_sum_over_the_other_modes(rule):
    run(STIRRED, f"flow.dealias={rule}", "scalars.heat.scheme=runge-kutta")
    shape, fields = (48, 40, 32), datasets(checkpoint(6))
    force = sum(b * resampled(fields[f"scalars/{n}/theta"], shape) for n, (b, _) in PUSHES.items())
    kz, ky, kx = k = wavenumbers(shape)
    turns = [
        abs(kd) * side / (2 * np.pi * n)
        for kd, side, n in zip(k, LENGTHS, (12, 10, 8), strict=True)
    ]
    out = (
        np.max(turns, 0) > 1 / 3 - 1e-9
        if rule == "two-thirds"
        else sum(t**2 for t in turns) > 2 / 9 - 1e-9
    )
    power = abs(np.fft.fftn(force, norm="forward")) ** 2 * (kx**2 + ky**2)
    work = (power[out] / (kx**2 + ky**2 + kz**2)[out] ** 2).sum() / 0.1
    assert results(6)["unresolved_buoyancy_work"] == pytest.approx(work, rel=1e-6)


@pytest.mark.parametrize(
    "initial", ['{kind="blob", radius=0.6}', '{kind="slab", axis="x", edge=0.4}']
)
def test_fluid_that_is_mostly_uniform_agrees_with_a_true_sort(initial):
    """Neither is in layers, so all that diffusion does to the sorted state is mixing."""
    deck = f"""
        grid.points = 16
        flow = {{ viscosity = 0.1, initial.kind = "rest" }}
        time = {{ end = 0.3, dt = 0.05 }}
        output = {{ statistics_interval = 0.1, snapshot_interval = 0.1 }}
        scalars.b = {{ schmidt = 2, refine = 3, buoyancy = [0, 0, 1], initial = {initial} }}
    """
    run(deck)

    def exact(step):
        b = np.sort(
            resampled(datasets(step_file("snapshots", step))["scalars/b/theta"], (96,) * 3), None
        )
        return -np.mean(b * 2 * np.pi * ((np.arange(b.size) + 0.5) / b.size - 0.5))

    first, last = (results(step)["background_potential_energy"] for step in (2, 6))
    assert last == pytest.approx(exact(6), rel=0.005)
    assert last - first == pytest.approx(exact(6) - exact(2), rel=0.02)
    assert results(4)["mixing_rate"] == pytest.approx((exact(6) - exact(2)) / 0.2, rel=0.03)
