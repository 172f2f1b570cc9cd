"""A single-precision scalar is as accurate about a large mean as it is about zero."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    OUT,
    assert_as_if_unbroken,
    checkpoint,
    checkpoint_steps,
    datasets,
    refusal,
    run,
    run_arguments,
    sample,
    series,
    succeed,
)

KELVINS = 293.15
WARM = """
    grid.points = [8, 6, 10]
    flow = { viscosity = 0.1, initial = { kind = "random", energy = 0.1 } }
    time = { end = 100, max_steps = 20, dt = 0.05 }
    output = { statistics_interval = 1, series_every = 5 }
    [scalars.T]
    schmidt = 1
    refine = 2
    precision = "single"
    initial = { kind = "random", variance = 1e-4, mean = 293.15 }
"""
DOUBLE = ["scalars.T.precision=double", "--output", "double"]


def theta(directory=OUT, name="T"):
    """The field in full, from the last checkpoint."""
    with h5py.File(checkpoint(checkpoint_steps(directory)[-1], directory)) as file:
        group = file[f"restart/scalars/{name}"]
        if "fluctuation" not in group:
            return file[f"scalars/{name}/theta"][()].astype(float)
        return group["fluctuation"][()].astype(float) + group.attrs["fluctuation_offset"]


def assert_as_double(tolerance=1e-5, name="T"):
    expected = theta(Path("double"), name)
    assert np.abs(theta(OUT, name) - expected).max() < tolerance * expected.std()


def test_a_faint_sine_decays_at_its_exact_rate():
    sine = f'scalars.T.initial={{ kind = "sine", mean = {KELVINS}, amplitude = 0.01 }}'
    still = 'flow={ viscosity = 0.01, initial = { kind = "rest" } }'
    run(WARM, sine, still, "time.dt=0.01", "time.max_steps=300")
    found = series()
    np.testing.assert_allclose(found["T.variance"], 5e-5 * np.exp(-0.02 * found["time"]), 1e-5)
    np.testing.assert_allclose(found["T.mean"], KELVINS, atol=1e-8, rtol=0)


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["scalars.T.buoyancy=[0, 0, 1]", "scalars.T.scheme=runge-kutta"],
        ["scalars.T.initial.variance=1e-20", "scalars.T.mean_gradient=[0.01, 0, 0]"],
        ["scalars.T.refine=auto", "scalars.T.max_refine=2", "scalars.T.refine_tolerance=1e-4"],
        ['reactions.r={ kind = "decay", scalar = "T", rate = 1e-4 }'],
        [
            'scalars.B={ schmidt = 1, refine = 2, precision = "single", scheme = "SCHEME" }',
            'scalars.B.initial={ kind = "sine", mean = 35, amplitude = 0.01 }',
            'reactions.r={ kind = "binary", reactants = ["T", "B"], rate = 3e-7 }',
        ],
    ],
)
def test_the_field_and_its_statistics_are_those_of_double_precision(scheme, flags):
    flags = [f"scalars.T.scheme={scheme}", *(flag.replace("SCHEME", scheme) for flag in flags)]
    run(WARM, *flags, ranks=2)
    run(WARM, *flags, *DOUBLE)
    # Each of 60 passes may err by one rounding of theta's range, which is under 8 deviations.
    assert_as_double(60 * 8 * 2.0**-23)
    found, expected = datasets(sample(20)), datasets(sample(20, Path("double")))
    for name in ("scalars/T/gradient_flatness", "scalars/T/moments"):
        np.testing.assert_allclose(found[name][2], expected[name][2], 1e-4)
    for name in ("T.dissipation", "T.variance_by_diffusion"):
        assert series()[name][-1] == pytest.approx(series(Path("double"))[name][-1], rel=1e-4)


def test_fluctuations_that_decay_beside_their_mean_keep_their_digits():
    sine = 'scalars.T.initial={ kind = "sine", mean = 1 }'
    still = 'flow={ viscosity = 1, initial = { kind = "rest" } }'
    flags = [sine, still, "scalars.T.refine=1", "time.max_steps=200"]
    run(WARM, *flags, "checkpoint.interval=2")
    run(WARM, *flags, *DOUBLE)
    assert theta().std() < 1e-4
    found, expected = theta(), theta(Path("double"))
    np.testing.assert_allclose(found - found.mean(), expected - expected.mean(), atol=1e-8)


def test_files_keep_theta_and_a_run_resumes_bit_for_bit():
    run(WARM, "output.snapshot_interval=1", "--output", "unbroken")
    run(WARM, "output.snapshot_interval=1", "time.max_steps=7")
    run(WARM, "output.snapshot_interval=1")
    assert_as_if_unbroken(20)
    stored = datasets(checkpoint(20))["scalars/T/theta"]
    assert stored.dtype == np.float32
    assert np.array_equal(stored, theta().astype(np.float32))
    snapshot = datasets(OUT / "snapshots" / "step-00000020.h5")
    assert np.array_equal(snapshot["scalars/T/theta"], stored)
    plan = json.loads(succeed("check", "case.toml", "--json").stdout)
    arrays = datasets(checkpoint(20)).values()
    assert plan["checkpoint_bytes"] == sum(array.nbytes for array in arrays if array.ndim == 3)


def test_a_small_mean_adds_nothing_to_a_checkpoint():
    run(WARM, "scalars.T.initial.mean=0.01", "time.max_steps=2")
    assert "restart/scalars/T/fluctuation" not in datasets(checkpoint(2))


@pytest.mark.parametrize("before", ["single", "double"])
@pytest.mark.parametrize("refine", [2, 3])
def test_digits_survive_from_a_checkpoint(before, refine):
    run(WARM, f"scalars.T.precision={before}", "time.max_steps=3", "--output", "first")
    flags = ["--from", str(checkpoint(3, Path("first"))), f"scalars.T.refine={refine}"]
    flags += ["time.max_steps=5", "time.dt=0.02"]
    run(WARM, *flags)
    run(WARM, *flags, *DOUBLE)
    assert_as_double()


def test_an_edit_to_theta_is_not_hidden_by_the_stored_fluctuation():
    run(WARM, "time.max_steps=0", "--output", "first")
    path = checkpoint(0, Path("first"))
    with h5py.File(path, "r+") as file:
        file["scalars/T/theta"][0] = 300
    assert "checksum" in refusal(WARM, f'scalars.T.initial={{ kind = "file", path = "{path}" }}')


def test_digits_survive_from_a_file_and_into_a_copy():
    values = KELVINS + 1e-3 * np.random.default_rng(1).normal(size=(20, 12, 16))
    with h5py.File("start.h5", "w") as file:
        file["scalars/T/theta"] = values
    copy = (
        '{ schmidt = 1, refine = 4, precision = "single", initial = { kind = "copy", of = "T" } }'
    )
    flags = ['scalars.T.initial={ kind = "file", path = "start.h5" }', f"scalars.C={copy}"]
    succeed(*run_arguments(WARM, *flags, "time.max_steps=0"))
    np.testing.assert_allclose(theta(), values, atol=1e-9, rtol=0)
    np.testing.assert_allclose(theta(name="C")[::2, ::2, ::2], values, atol=1e-8, rtol=0)
