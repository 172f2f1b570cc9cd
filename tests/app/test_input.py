"""Nothing in a deck or on the command line is changed or ignored in silence."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from physics import deck, solve
from program import (
    OUT,
    SMALL,
    batchelor,
    checkpoint,
    datasets,
    message,
    refusal,
    run,
    run_arguments,
    sample,
    series,
    step_file,
    steps_in,
    succeed,
)
from steps import REST, STIRRED, moving, with_scalar

FED = deck(constants={"rate": 1}) + with_scalar("runge-kutta", REST, 4, 1, source="rate")


def test_a_constant_that_no_formula_uses():
    for name in ("Rate", "rte", "speed"):
        text = refusal(FED, f"constants.{name}=2")
        assert f"--set: constants.{name}: no formula uses" in text and "`rate`" in text
    assert "case.toml:1: constants.Rate" in refusal(FED.replace("rate =", "Rate = 2, rate ="))
    spare = succeed(*run_arguments(FED.replace("rate =", "spare = 2, rate ="), "constants.rate=2"))
    assert "constants.spare: no formula uses" in spare.stderr
    assert series()["c.mean"][-1] == pytest.approx(2)


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("e^cos(x)", "write exp(a) for e^a"),
        ("ln(2)", "is `log`"),
        ("pow(x,2)", "with ^"),
        ("x>1", "write step(a - b)"),
        ("x%2", "mod(a, b)"),
        ("Sin(x)", "nearest valid one is `sin`"),
        ("rat*2", "nearest valid one is `rate`"),
        ("k*x", "under [constants]"),
        ("gamma(x)", "the functions are abs, acos"),
    ],
)
def test_advice_on_a_formula_is_near_in_meaning(source, advice):
    assert advice in refusal(FED, f"scalars.c.source='{source}'")


def test_a_start_between_fixed_steps_is_told():
    flags = ["--overwrite", "time.dt=0.25", "tracers={ count = 1, start_time = 0.5 }"]
    warnings = succeed(*run_arguments(FED, *flags, "scalars.c.start_time=0.3")).stderr
    assert "c.start_time: falls between two fixed steps, so the start will be at 0.5" in warnings
    assert "tracers.start_time" not in warnings
    assert series()["c.mean"][-1] == pytest.approx(0.5)


@pytest.mark.parametrize("variable", ["SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"])
def test_a_launcher_that_does_not_match_mpi(variable):
    result = batchelor(*run_arguments(FED), environment={variable: "2"})
    assert result.returncode == 2 and not OUT.exists()
    assert "started 2 tasks, but MPI has 1 rank" in message(result)
    assert "srun --mpi=pmi2" in message(result)


def test_one_rank_within_a_larger_job_is_no_mismatch():
    within = {"SLURM_NTASKS": "8", "SLURM_STEP_NUM_TASKS": "2", "PMI_SIZE": "1"}
    assert batchelor(*run_arguments(FED), environment=within).returncode == 0


def test_a_run_resumes_only_with_the_file_that_it_began_from():
    text = SMALL.replace('"taylor-green"', '"random"')
    run(text, "--output", "first")
    run(text, "--output", "other", "flow.initial.seed=2")
    first, other = (str(checkpoint(5, Path(name))) for name in ("first", "other"))
    assert "began without --from" in refusal(text, "--output", "first", "--from", other)
    run(text, "time.end=0.07", "--from", first)
    for file, cause in [(other, "would be ignored"), ("absent.h5", "No such file")]:
        found = refusal(text, "time.end=0.09", "--from", file)
        assert cause in found and f"began from {Path(first).absolute()}" in found
    run(text, "time.end=0.09", "--from", shutil.move(first, "moved.h5"))
    assert series()["step"][-1] == 9


def test_a_snapshot_is_analysed_as_its_run_sampled_it():
    scalars = {"heat": {"schmidt": 1, "scheme": "spectral", "initial": {"kind": "random"}}}
    output = {"statistics_interval": 9, "snapshot_interval": 9, "tracer_interval": 9}
    text = deck(
        grid={"points": 8},
        flow=STIRRED | {"dealias": "phase-shift"},
        scalars=scalars,
        tracers={"count": 1},
        time={"end": 0},
        output=output | {"max_order": 5},
    )
    run(text)
    snapshot, own = step_file("snapshots", 0), datasets(sample(0))
    assert succeed("analyze", str(snapshot), "--output", "after").stderr == ""
    for name, found in datasets(sample(0, Path("after"))).items():
        if name.endswith(("spectrum", "moments")):
            np.testing.assert_allclose(found, own[name], 1e-9, 1e-12, err_msg=name)
    for path in [snapshot, sample(0), step_file("tracers", 0), sample(0, Path("after"))]:
        with h5py.File(path) as file:
            assert file.attrs["deck"].decode() == (OUT / "deck.toml").read_text()

    with h5py.File(snapshot, "r+") as file:  # as the first release wrote it
        del file.attrs["deck"]
    assert succeed("analyze", str(snapshot), "--output", "old").stderr == ""
    found = datasets(sample(0, Path("old")))["velocity/spectrum"]
    np.testing.assert_allclose(found, own["velocity/spectrum"], 1e-9, 1e-12)


OMEGA, GRAVITY = np.array([0.3, -0.4, 1.2]), np.array([0.5, 0, -1])
TIMES = {"light": 1e-6, "middling": 1, "heavy": 1e6}
TURNING = deck(
    grid={"points": 8},
    flow=moving(0, u=1) | {"rotation": list(OMEGA)},
    particles={
        name: {"count": 1, "response_time": tau, "gravity": list(GRAVITY)}
        for name, tau in TIMES.items()
    },
    output={"tracer_interval": 2},
    time={"end": 2, "dt": 0.05},
)


def particle_path(tau, rotation):
    """The displacement and the velocity at t = 2, by the exponential of the linear system."""
    eye, system = np.eye(3), np.zeros((10, 10))
    system[0:3, 3:6] = eye
    system[3:6, 3:6] = -eye / tau + 2 * np.cross(rotation, eye)
    system[3:6, 6:9], system[3:6, 9] = eye / tau, GRAVITY
    system[6:9, 6:9] = 2 * np.cross(OMEGA, eye)
    small = system * 2 / 2**28
    state = np.linalg.matrix_power(np.eye(10) + small + small @ small / 2, 2**28)
    return (state @ [0, 0, 0, 1, 0, 0, 1, 0, 0, 1])[:6]


def particle_errors(rotation):
    steps = steps_in("particles")
    first, last = (datasets(step_file("particles", step)) for step in (steps[0], steps[-1]))
    errors = []
    for name, tau in TIMES.items():
        moved = last[f"particles/{name}/position"] - first[f"particles/{name}/position"]
        found = np.append(moved, last[f"particles/{name}/velocity"])
        errors.append(np.abs(found - particle_path(tau, rotation)).max())
    return np.array(errors)


def test_particles_feel_the_coriolis_force():
    errors = []
    for dt in (0.1, 0.05):
        solve(TURNING, f"time.dt={dt}")
        errors.append(particle_errors(OMEGA))
    assert errors[1].max() < 1e-3
    assert np.log2(errors[0][1] / errors[1][1]) == pytest.approx(4, abs=0.3)


def test_particles_that_began_without_it_resume_without_it():
    solve(TURNING, "time.max_steps=0")
    with h5py.File(checkpoint(0), "r+") as file:
        for name in TIMES:
            del file[f"restart/particles/{name}"].attrs["coriolis"]
    run(TURNING, "time.max_steps=3")
    run(TURNING)
    assert particle_errors(np.zeros(3)).max() < 1e-3


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_a_uniform_field_is_not_taken_for_unstable(scheme):
    solve(with_scalar(scheme, STIRRED, 8, 30, source="10*step(0.1 - mod(t, 1))", refine=1))
    assert series()["c.mean"][-1] == pytest.approx(30, rel=1e-6)
