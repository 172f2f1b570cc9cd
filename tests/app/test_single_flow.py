"""flow.precision = "single": against double, against exact solutions, and across restarts."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from program import (
    OUT,
    UNBROKEN,
    assert_as_if_unbroken,
    batchelor,
    checkpoint,
    checkpoint_steps,
    datasets,
    message,
    refusal,
    run,
    run_arguments,
    sample,
    series,
    succeed,
)

SINGLE, DOUBLE = "flow.precision=single", "flow.precision=double"
FUSED, LIBRARY = "parallel.transforms=fused", "parallel.transforms=library"

# Everything that the flow carries or feels. The wind holds most of the energy, and turns.
COUPLED = """
    grid.points = [16, 12, 10]
    time = { end = 100, max_steps = 4, dt = 0.05 }
    output = { series_every = 1, statistics_interval = 0.1, statistics = ["spectra", "moments"] }
    tracers.count = 5
    [flow]
    viscosity = 0.05
    initial = { kind = "formula", u = "2 + sin(y + 2*z)", v = "cos(x - z)", w = "sin(2*x + y)" }
    forcing = { kind = "frozen-shells" }
    rotation = [0, 0, 0.3]
    body_force = ["0.1*sin(z)*cos(t)", "0", "0"]
    [scalars.modes]
    schmidt = 0.5
    scheme = "spectral"
    mean_gradient = [0.3, 0, 1]
    buoyancy = [0, 0, 1]
    source = "cos(y) - theta"
    [scalars.kelvins]
    schmidt = 1
    refine = 1
    scheme = "runge-kutta"
    buoyancy = [100, 0, 0]
    initial = { kind = "sine", mean = 300, amplitude = 0.01, mode = [0, 1, 1] }
    [scalars.long]
    schmidt = 1
    refine = 2
    scheme = "semi-lagrangian"
    mean_gradient = [0, 1, 0]
    buoyancy = [0, 0.5, 0]
"""
STILL = 'flow.initial={ kind = "random" }'


def last_fields():
    found = datasets(checkpoint(checkpoint_steps()[-1]))
    shutil.rmtree(OUT)
    return found


def largest_difference(found, expected):
    """As a share of each field's range. The checkpoints must have the same form."""
    assert {k: (v.shape, v.dtype) for k, v in found.items()} == {
        k: (v.shape, v.dtype) for k, v in expected.items()
    }
    return max(abs(found[k] - v).max() / np.ptp(v) for k, v in expected.items() if np.ptp(v) > 0)


@pytest.mark.parametrize("start", [[], [STILL]], ids=["wind", "still"])
@pytest.mark.parametrize("dealias", ["two-thirds", "phase-shift"])
def test_it_agrees_with_double_to_rounding(dealias, start):
    flags = [f"flow.dealias={dealias}", *start]
    assert "single" not in run(COUPLED, *flags)
    double = last_fields()
    for transforms in (FUSED, LIBRARY):
        assert "16 x 12 x 10 points, single precision" in run(COUPLED, *flags, SINGLE, transforms)
        assert 1e-9 < largest_difference(last_fields(), double) < 1e-6


# On four ranks, a box that is thin along z is cut into pencils.
@pytest.mark.parametrize(
    ("ranks", "flags"),
    [(3, [FUSED]), (4, [FUSED, "grid.points=[16,12,6]"]), (4, [LIBRARY, "grid.points=[16,12,6]"])],
)
def test_it_is_the_same_on_several_ranks(ranks, flags):
    flags = [*flags, SINGLE, STILL, "time.max_steps=2"]
    run(COUPLED, *flags)
    alone = last_fields()
    run(COUPLED, *flags, ranks=ranks)
    assert largest_difference(last_fields(), alone) < 3e-7


@pytest.mark.parametrize("transforms", [FUSED, LIBRARY])
def test_a_run_resumes_bit_for_bit_and_in_the_other_precision(transforms):
    deck = COUPLED.replace(", dt = 0.05", "")
    run(deck, SINGLE, transforms, "--output", str(UNBROKEN))
    run(deck, SINGLE, transforms, "time.max_steps=2", "--output", "half")
    shutil.copytree("half", OUT)
    run(deck, SINGLE, transforms)
    assert_as_if_unbroken(4)
    assert 'precision = "single"' in (OUT / "deck.toml").read_text()
    single = last_fields()

    shutil.copytree("half", OUT)
    run(deck, DOUBLE, transforms)
    assert json.loads((OUT / "timing.json").read_text())["changes"]["flow.precision"] == {
        "before": '"single"',
        "after": '"double"',
    }
    assert 1e-10 < largest_difference(last_fields(), single) < 1e-6


def coordinates(n):
    z, y, x = np.meshgrid(*[np.arange(n) * 2 * np.pi / n] * 3, indexing="ij")
    return x, y, z


@pytest.mark.parametrize("transforms", [FUSED, LIBRARY])
def test_abc_decays_exactly_and_a_tight_tolerance_is_not_taken_in_by_the_rounding(transforms):
    deck = """
        grid.points = 14
        flow = { viscosity = 0.1, initial = { kind = "abc", a = 1, b = 0.7, c = 0.4 } }
        time = { end = 1, tolerance = 1e-9 }
    """
    run(deck, transforms)
    steps = checkpoint_steps()[-1]
    shutil.rmtree(OUT)
    run(deck, SINGLE, transforms)
    assert checkpoint_steps()[-1] <= steps
    _, y, z = coordinates(14)
    exact = (np.sin(z) + 0.4 * np.cos(y)) * np.exp(-0.1)
    assert abs(last_fields()["velocity/u"] - exact).max() < 5e-7


@pytest.mark.parametrize("transforms", [FUSED, LIBRARY])
def test_a_wind_carries_a_wave_that_is_fainter_than_its_rounding(transforms):
    deck = """
        grid.points = 8
        time = { end = 1, dt = 0.02 }
        flow.viscosity = 0.1
        flow.initial = { kind = "formula", u = "1.1 + 1e-9*sin(y)", v = "0.7", w = "0" }
        [scalars.dye]
        schmidt = 1
        scheme = "spectral"
        mean_gradient = [0, 2, 0]
        initial = { kind = "sine", mode = [0, 1, 0] }
    """
    run(deck, SINGLE, transforms)
    found = last_fields()
    wave = np.sin(coordinates(8)[1] - 0.7) * np.exp(-0.1)
    assert abs((found["velocity/u"] - 1.1) / 1e-9 - wave).max() < 1e-5
    assert abs(found["scalars/dye/theta"] - (wave - 2 * 0.7)).max() < 1e-7


@pytest.mark.parametrize("transforms", [FUSED, LIBRARY])
def test_a_spectral_scalar_may_have_any_magnitude(transforms):
    sizes = {"faint": 1e-60, "usual": 1, "huge": 1e60}
    deck = """
        grid.points = 8
        flow = { viscosity = 0.1, initial = { kind = "taylor-green" } }
        time = { end = 0.5, dt = 0.1 }
    """
    for name, size in sizes.items():
        deck += f"""
            [scalars.{name}]
            schmidt = 1
            scheme = "spectral"
            initial = {{ kind = "sine", amplitude = {size} }}
        """
    run(deck, SINGLE, transforms)
    found = last_fields()
    for name, size in sizes.items():
        difference = found[f"scalars/{name}/theta"] / size - found["scalars/usual/theta"]
        assert abs(difference).max() < 2e-7


def test_a_source_may_raise_a_spectral_scalar_through_the_whole_range_within_a_step():
    deck = """
        grid.points = 8
        flow = { viscosity = 0.1, initial = { kind = "taylor-green" } }
        time = { end = 0.3, dt = 0.1 }
        [scalars.dye]
        schmidt = 1
        scheme = "spectral"
        initial = { kind = "sine", amplitude = 1e-100 }
        source = "cos(y)"
    """
    run(deck)
    double = last_fields()
    run(deck, SINGLE)
    assert largest_difference(last_fields(), double) < 1e-6


def test_the_step_keeps_the_energy_of_a_wave_to_a_tolerance_below_the_rounding_of_its_steps():
    deck = """
        grid.points = [4, 4, 8]
        time = { end = 5, tolerance = 1e-5 }
        [flow]
        viscosity = 0.001
        rotation = [0, 0, 10]
        initial = { kind = "formula", u = "cos(z)", v = "sin(z)" }
    """
    run(deck, SINGLE)
    assert series()["energy"][-1] == pytest.approx(0.5 * np.exp(-0.01), rel=2e-5)


def test_a_force_that_the_pressure_balances_neither_shortens_the_step_nor_fails_a_fixed_one():
    deck = """
        grid.points = 14
        time = { end = 3, max_dt = 0.1 }
        flow = { viscosity = 0.001, initial = { kind = "rest" } }
        [scalars.layers]
        schmidt = 1
        refine = 1
        scheme = "runge-kutta"
        buoyancy = [0.3, 0.3, 0]
        initial = { kind = "sine", mode = [1, 1, 0] }
    """
    run(deck)
    steps = checkpoint_steps()[-1]
    run(deck, SINGLE, "--overwrite")
    assert checkpoint_steps()[-1] == steps
    run(deck.replace("max_dt", "dt"), SINGLE, "--overwrite")
    assert series()["energy"].max() < 1e-13


def test_rounding_is_not_taken_for_structure():
    deck = """
        grid.points = [28, 28, 14]
        time = { end = 1 }
        [flow]
        viscosity = 0.05
        initial = { kind = "formula", u = "sin(3*y)", v = "sin(4*x + 1)", w = "0" }
    """
    run(deck)
    resolved = series()["kmax_eta"]
    run(deck, SINGLE, "--overwrite")
    assert series()["kmax_eta"] == pytest.approx(resolved, rel=1e-6)  # of the axes x and y alone
    forced = 'flow.forcing={ kind = "constant-power", power = 0.1, max_wavenumber = 2.5 }'
    assert "no energy to amplify" in refusal(deck, SINGLE, forced, "--overwrite")


def test_a_faint_flow_has_the_same_pdfs():
    deck = """
        grid.points = 12
        flow = { viscosity = 0.1, initial = { kind = "random", energy = 1e-50 } }
        time = { end = 0.1, dt = 0.1 }
        output = { statistics_interval = 0.1, statistics = ["pdfs"] }
    """
    run(deck)
    double = datasets(sample(1))
    run(deck, SINGLE, "--overwrite")
    single = datasets(sample(1))
    for pdf in ("velocity/dissipation_pdf", "velocity/enstrophy_pdf"):
        assert single[f"{pdf}/scale"] / double[f"{pdf}/scale"] == pytest.approx(1, abs=1e-6)
        assert abs(single[f"{pdf}/counts"] - double[f"{pdf}/counts"]).sum() <= 2


def test_units_that_floats_cannot_hold_end_the_run():
    deck = """
        grid.points = 8
        flow = { viscosity = 1e-22, initial = { kind = "taylor-green", amplitude = 1e-20 } }
        time.end = 1e20
    """
    assert "too small for flow.precision" in message(batchelor(*run_arguments(deck, SINGLE)))


def test_the_plan_has_the_memory_and_the_messages_of_floats():
    Path("flow.toml").write_text(
        """
        grid.points = 512
        flow = { viscosity = 0.001, initial = { kind = "taylor-green" } }
        time.end = 1
        """
    )

    def plan(*flags):
        return json.loads(succeed("check", "flow.toml", "--json", "--set", *flags).stdout)

    assert 40 < plan(SINGLE)["device_bytes"] / 512**3 < 48
    single, double = (plan(precision, "--ranks", "8") for precision in (SINGLE, DOUBLE))
    sent = [each["sent_bytes_per_stage"]["flow"] for each in (single, double)]
    assert sent[0] / sent[1] == pytest.approx(0.5 * 176 / 172)  # the 171 modes of a row are padded
    assert 0.5 < single["seconds_per_step"] / double["seconds_per_step"] < 0.62
