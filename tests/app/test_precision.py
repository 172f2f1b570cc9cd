"""A single-precision scalar is right at any magnitude."""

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

FIRST = Path("first")
SCHEMES = ["runge-kutta", "semi-lagrangian"]
DECK = """
grid = { points = [8, 4, 4] }
flow = { viscosity = 0.2, initial = { kind = "rest" } }
scalars.dye = { schmidt = 1, refine = 2, precision = "single", initial = { kind = "sine" } }
time = { end = 1 }
output.series_every = 1
"""
FADE = 'reactions.fade={ kind = "decay", scalar = "dye", rate = 20 }'


def stored_type(directory: Path = OUT) -> np.dtype:
    last = checkpoint(checkpoint_steps(directory)[-1], directory)
    return datasets(last)["scalars/dye/theta"].dtype


def assert_sine(amplitude: float | np.ndarray, name: str = "dye", rtol: float = 1e-4) -> None:
    """The sine diffuses at the rate 0.2, beside whatever `amplitude` says."""
    found = series()
    variance = (amplitude * np.exp(-0.2 * found["time"])) ** 2 / 2
    np.testing.assert_allclose(found[f"{name}.variance"], variance, rtol)
    np.testing.assert_allclose(found[f"{name}.dissipation"], 0.4 * variance, rtol)


@pytest.mark.parametrize("amplitude", [1e-60, 1e-20, 1e20, 1e60])
def test_a_field_and_its_copy_may_start_at_any_size(amplitude: float) -> None:
    size = f"scalars.dye.initial.amplitude={amplitude}"
    copy = 'schmidt = 1, refine = 3, precision = "single", initial = { kind = "copy", of = "dye" }'
    run(DECK, size, f"scalars.twin={{ {copy} }}")
    assert_sine(amplitude)
    assert_sine(amplitude, "twin")
    run(DECK, size, "scalars.dye.precision=double", "time.end=0.5", "--output", str(FIRST))
    earlier = str(checkpoint(checkpoint_steps(FIRST)[-1], FIRST))
    for refine in [2, 3]:
        run(DECK, size, f"scalars.dye.refine={refine}", "--from", earlier, "--overwrite")
        assert_sine(amplitude)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_field_decays_below_the_range_of_a_float_and_resumes(scheme: str) -> None:
    flags = [FADE, f"scalars.dye.scheme={scheme}", "time={ end = 6, dt = 0.01 }"]
    flags += ["output.statistics_interval=1"]
    result = succeed(*run_arguments(DECK, *flags, "--output", str(UNBROKEN)))
    assert not result.stderr and result.stdout.count("dye to double precision") == 1
    run(DECK, *flags, "time.max_steps=200")
    run(DECK, *flags)
    assert_as_if_unbroken(600)
    assert_sine(np.exp(-20 * series()["time"]), rtol=2e-3)
    succeed("analyze", str(checkpoint(600)), "--output", "again")
    for directory in [OUT, Path("again")]:
        spectrum = datasets(sample(600, directory))["scalars/dye/spectrum"]
        assert spectrum.sum() == pytest.approx(np.exp(-40.4 * 6) / 2, rel=2e-3, abs=0)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_field_that_grows_is_single_only_within_the_range(scheme: str) -> None:
    flags = ["scalars.dye.initial.amplitude=1e-16", "scalars.dye.source=10 * theta"]
    flags += [f"scalars.dye.scheme={scheme}", "time={ end = 4, dt = 0.02 }"]
    run(DECK, *flags)
    assert stored_type() == np.float32
    run(DECK, *flags, "time.end=10")
    assert stored_type() == np.float64
    run(DECK, *flags, "time.end=10", "scalars.dye.precision=double", "--output", str(FIRST))
    # Some 270 steps are taken in single precision, and each may cost 1e-6.
    np.testing.assert_allclose(series()["dye.dissipation"], series(FIRST)["dye.dissipation"], 3e-4)
    assert series()["dye.variance"][-1] == pytest.approx(1e-32 * np.exp(196) / 2, rel=0.01)


@pytest.mark.parametrize("size", [1e-50, 1e40])
def test_an_empty_field_takes_the_size_of_what_feeds_it(size: float) -> None:
    empty = 'scalars.dye.initial={ kind = "zero" }'
    run(DECK, empty, f"scalars.dye.source={size} * sin(x)")
    amplitude = size * (1 - np.exp(-0.2)) / 0.2
    assert series()["dye.variance"][-1] == pytest.approx(amplitude**2 / 2, rel=1e-4, abs=0)


def test_an_ordinary_field_stays_single() -> None:
    for initial in ['{ kind = "zero" }', '{ kind = "formula", value = "0" }', '{ kind = "sine" }']:
        assert "precision at step" not in run(DECK, f"scalars.dye.initial={initial}", "--overwrite")
        assert stored_type() == np.float32


def test_without_the_memory_for_double_the_run_stops_with_its_cause() -> None:
    flags = [FADE, "time={ end = 2, dt = 0.01 }"]
    tight = "parallel.memory_gib=1e-6"
    assert "needs double precision" in refusal(DECK, "scalars.dye.initial.amplitude=1e-20", tight)
    stopped = batchelor(*run_arguments(DECK, *flags, tight))
    assert stopped.returncode == 1 and "dye needs double precision" in message(stopped)
    run(DECK, *flags, "parallel.memory_gib=1")
    assert_sine(np.exp(-20 * series()["time"]), rtol=1e-3)


def test_faint_fluctuations_survive_a_mean_that_runs_away_in_long_steps() -> None:
    flags = ["flow={ viscosity = 0.2, initial = { kind = 'formula', w = '1e-6*sin(x)' } }"]
    flags += ["scalars.dye.scheme=semi-lagrangian", "scalars.dye.initial={ kind = 'zero' }"]
    flags += ["scalars.dye.source='1.55'", "scalars.dye.mean_gradient=[0, 0, 1]"]
    run(DECK, *flags, "time.max_dt=0.005")
    amplitude = 1e-6 * np.exp(-0.2)  # times t, since the flow and the scalar diffuse alike
    assert series()["dye.variance"][-1] == pytest.approx(amplitude**2 / 2, rel=0.01, abs=0)


def test_an_empty_field_takes_the_size_of_the_scalar_that_feeds_it() -> None:
    run(DECK, 'scalars.fed={ schmidt = 1, precision = "single", source = "1e-50*dye" }')
    assert_sine(1e-50 * series()["time"], "fed", rtol=1e-3)
