"""Semi-Lagrangian scalars, with every other part of the program."""

import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    COUPLED,
    DEVICE,
    OUT,
    STIRRED,
    UNBROKEN,
    assert_as_if_unbroken,
    batchelor,
    checkpoint,
    checkpoint_steps,
    datasets,
    differences,
    message,
    refusal,
    run,
    run_arguments,
    sample,
    series,
    step_file,
    succeed,
)

FIRST = Path("first")
RUNGE_KUTTA = "scalars.dye.scheme=runge-kutta"
STIRRED_LONG = ["scalars.early.scheme=semi-lagrangian", "scalars.late.scheme=semi-lagrangian"]

# The flow is u = exp(-νt) (sin z, 0, 0) once shear.h5 has been written. The mean gradient along x
# then gives θ = -t exp(-νt) sin z at Sc = 1, and a wave along y only diffuses.
SHEAR = """
    grid.points = [4, 8, 24]
    flow = { viscosity = 0.01, initial = { kind = "file", path = "shear.h5" } }
    time = { end = 1, dt = 0.1 }
    output.series_every = 1
    [scalars.dye]
    schmidt = 1
    refine = 2
    scheme = "semi-lagrangian"
    mean_gradient = [1, 0, 0]
    initial = { kind = "sine", mode = [0, 1, 0] }
"""
NU = 0.01

# The flow has no symmetry, and the dye stays well resolved.
SMOOTH = """
    grid.points = [8, 10, 12]
    flow = { viscosity = 0.05, initial = { kind = "random", peak_wavenumber = 1.5 } }
    time = { end = 0.4, dt = 0.05 }
    output.series_every = 1
    [scalars.dye]
    schmidt = 2
    refine = 3
    scheme = "semi-lagrangian"
    mean_gradient = [0, 0, 1]
    initial = { kind = "sine", mean = 1 }
"""


def theta(path: Path, name: str = "dye") -> np.ndarray:
    return datasets(path)[f"scalars/{name}/theta"]


def last_theta(directory: Path = OUT, name: str = "dye") -> np.ndarray:
    return theta(checkpoint(checkpoint_steps(directory)[-1], directory), name)


def coordinates(shape: tuple[int, ...]) -> list[np.ndarray]:
    """Returns z, y and x in a box of side 2π."""
    return [2 * np.pi * index / n for index, n in zip(np.indices(shape), shape, strict=True)]


def write_flow(path: str, u: np.ndarray, v: np.ndarray | float = 0) -> None:
    with h5py.File(path, "w") as file:
        for name, component in zip("uvw", (u, v + 0 * u, 0 * u), strict=True):
            file[f"velocity/{name}"] = component


def write_shear() -> None:
    write_flow("shear.h5", np.sin(coordinates((24, 8, 4))[0]))


def sheared(shape: tuple[int, ...], time: float, start: float = 0) -> np.ndarray:
    """The exact θ of SHEAR, for a dye that starts at `start`."""
    z, y, _ = coordinates(shape)
    age = time - start
    return np.exp(-NU * age) * np.sin(y) - age * np.exp(-NU * time) * np.sin(z)


def assert_sheared(field: np.ndarray, time: float, start: float = 0) -> None:
    """The velocity's spline is within (kh)⁴ / 384 = 1.2e-5 of the sine.

    The long steps must be even in number. Each one diffuses all of what it produces or none of it,
    by the order of its passes, and only a pair cancels that error of κΔ² / 2.
    """
    np.testing.assert_allclose(field, sheared(field.shape, time, start), 0, 2e-5)


def planned(*flags: str) -> dict:
    """The plan of the last run's deck."""
    return json.loads(succeed("check", str(OUT / "deck.toml"), "--json", *flags).stdout)


def timing() -> dict:
    return json.loads((OUT / "timing.json").read_text())


@pytest.mark.parametrize(
    ("step", "ranks"), [("time.cfl=0.3", 1), ("time.dt=0.07", 1), ("time.cfl=0.3", 2)]
)
def test_a_restart_gives_the_same_bits_after_an_odd_or_an_even_step(step: str, ranks: int) -> None:
    flags = [*STIRRED_LONG, step, "scalars.late.precision=single", "output.series_every=1"]
    flags += ["output.statistics_interval=0.2", "time.max_steps=8"]
    run(STIRRED, *flags, "--output", str(UNBROKEN), ranks=ranks)
    for last in (1, 4, 7, 8):
        run(STIRRED, *flags, f"time.max_steps={last}", ranks=ranks)
    found = series()
    assert found["late.variance"][1] == 0 < found["late.variance"][7]
    assert (len(set(found["dt"][1:])) == 1) == ("dt" in step)
    assert_as_if_unbroken(8)
    assert differences(checkpoint(8), checkpoint(8, UNBROKEN)) == ["restart@deck"]


def test_a_restart_gives_the_same_bits_with_every_coupling() -> None:
    flags = ["scalars.a.scheme=semi-lagrangian", "scalars.b.scheme=semi-lagrangian"]
    flags += ["time.max_steps=7"]
    run(COUPLED, *flags, "--output", str(UNBROKEN))
    for last in (2, 3, 7):
        run(COUPLED, *flags, f"time.max_steps={last}")
    assert len(set(series()["a.refine"])) > 1
    assert_as_if_unbroken(7)


@pytest.mark.parametrize(("before", "after"), [([RUNGE_KUTTA], []), ([], [RUNGE_KUTTA])])
def test_from_carries_a_field_to_the_other_scheme(before: list[str], after: list[str]) -> None:
    write_shear()
    run(SHEAR, *before, "time.max_steps=4", "--output", str(FIRST))
    log = run(SHEAR, *after, "scalars.dye.refine=3", "--from", str(checkpoint(4, FIRST)))
    assert "carried    dye" in log
    assert_sheared(theta(checkpoint(10)), 1)
    found = series()
    assert ("substeps" in found) == (not after) and found["step"][0] == 4
    assert found["dye.variance_by_diffusion"][0] == 0
    assert abs(found["dye.variance_residual"]).max() < 1e-5


def test_a_late_scalar_starts_between_long_steps() -> None:
    write_shear()
    run(SHEAR, "scalars.dye.start_time=0.35", "time.substeps=4")
    found = series()
    assert list(found["substeps"]) == [0] + [4] * 10
    assert list(np.flatnonzero(found["dye.variance"])) == list(range(4, 11))
    assert_sheared(theta(checkpoint(10)), 1, start=0.4)


def test_the_series_has_the_steps_and_the_budgets_of_a_shear() -> None:
    write_shear()
    run(SHEAR, "time.end=4", "time.cfl=0.2", "time.deformation=0.2")
    found = series()
    time, dt = found["time"], found["dt"][1:]
    # Both the largest speed and the largest gradient are this at the start of a step.
    amplitude = np.exp(-NU * time[:-1])
    np.testing.assert_allclose(found["deformation"][1:], dt * amplitude, 1e-4)
    # A shear has no extremes of strain, so its Kolmogorov time, √2 / amplitude, sets the step.
    np.testing.assert_allclose(dt[:-1] * amplitude[:-1] / np.sqrt(2), 0.2 / 2.4, 1e-12)
    assert time[-1] == 4 and found["deformation"][-1] < 0.2

    # The variance is (1 + t²) exp(-2νt) / 2, and the production is t exp(-2νt).
    fine = np.linspace(0, 4, 40001)
    produced = np.mean(fine * np.exp(-2 * NU * fine)) * 4
    change = (17 * np.exp(-8 * NU) - 1) / 2
    assert found["dye.variance_by_gradient"][-1] == pytest.approx(produced, rel=1e-3)
    assert found["dye.variance_by_diffusion"][-1] == pytest.approx(change - produced, rel=1e-2)
    assert not found["dye.variance_by_advection"].any() and not found["dye.mean_by_advection"].any()


# The strain allows a step of 0.295, and two substeps cover π times the CFL number. Two more would
# add 4% to the step in the first case, and 88% in the second. Costly passes make 25% worth having.
@pytest.mark.parametrize(
    ("cfl", "refine", "substeps"), [(0.09, 2, 2), (0.05, 2, 4), (0.075, 2, 2), (0.075, 6, 4)]
)
def test_a_step_takes_more_substeps_only_if_that_is_cheaper(cfl, refine, substeps) -> None:
    write_shear()
    flags = [f"time.cfl={cfl}", f"scalars.dye.refine={refine}", f"scalars.dye.schmidt={refine**2}"]
    run(SHEAR, *flags, "time.end=9", "time.max_steps=5")
    found = series()
    amplitude = np.exp(-NU * found["time"][-2])
    longest = min(0.5 / 2.4 * np.sqrt(2), substeps * cfl * np.pi / 2)
    assert found["substeps"][-1] == substeps
    assert found["dt"][-1] * amplitude == pytest.approx(longest, rel=1e-9)


def test_a_runge_kutta_scalar_sets_the_substeps() -> None:
    write_shear()
    swept = 'schmidt = 1, refine = 4, mean_gradient = [1, 0, 0], initial.kind = "sine"'
    flags = [f"scalars.swept={{ {swept} }}", "scalars.swept.initial.mode=[0, 1, 0]"]
    run(SHEAR, *flags, "time.cfl=0.125", "time.max_dt=0.196", "time.end=9", "time.max_steps=4")
    found = series()
    crossed = found["dt"][1:] * np.exp(-NU * found["time"][:-1]) * 16 / (2 * np.pi)
    # The first steps are wary.
    assert list(found["substeps"][3:]) == list(2 * np.ceil(crossed[2:] / (2 * 0.125)))
    assert found["substeps"].max() > 2 and found["cfl"].max() <= 0.125
    for name in ["swept", "dye"]:
        assert_sheared(last_theta(name=name), found["time"][-1])


def test_both_schemes_in_one_run_give_what_each_gives_alone() -> None:
    twin = 'schmidt = 2, refine = 3, mean_gradient = [0, 0, 1], initial.kind = "copy"'
    run(SMOOTH, f"scalars.twin={{ {twin} }}", "scalars.twin.initial.of=dye")
    run(SMOOTH, "--output", "long")
    run(SMOOTH, RUNGE_KUTTA, "time.dt=0.025", "--output", "short")
    np.testing.assert_allclose(last_theta(), last_theta(Path("long")), 0, 1e-12)
    np.testing.assert_allclose(last_theta(name="twin"), last_theta(Path("short")), 0, 1e-12)


def test_every_statistic_is_that_of_the_same_field_under_runge_kutta() -> None:
    flags = ["output.statistics_interval=0.15", "time.max_steps=3"]
    flags += ['scalars.twin={ schmidt = 1, refine = 3, initial.kind = "random" }']
    run(SMOOTH, *flags)
    stored = str(checkpoint(3))
    succeed("analyze", stored, "--output", "after", "--device", DEVICE)
    assert differences(sample(3, Path("after")), sample(3)) == []

    run(SMOOTH, *flags, RUNGE_KUTTA, "--from", stored, "--output", "other")
    found, expected = datasets(sample(3)), datasets(sample(3, Path("other")))
    assert list(found) == list(expected)
    groups = {name.split("/")[2] for name in found if name.startswith("scalars/dye/")}
    assert {"spectrum", "moments", "theta_pdf", "conditional_dissipation"} < groups
    assert {"structure_functions_x", "alignment", "cuts", "resolution_map"} < groups
    assert "pairs/dye/twin/covariance" in found
    for name, values in expected.items():
        tolerance = 1e-12 * max(1, np.nanmax(abs(values)))
        np.testing.assert_allclose(found[name], values, 0, tolerance, err_msg=name)
    assert found["scalars/dye/moments"][2] == pytest.approx(last_theta().var(), rel=1e-12)

    # Statistics borrow the scheme's workspace, and must leave no trace in the solution.
    run(SMOOTH, *flags, "output.statistics_interval=0.05", "time.max_steps=5", "--overwrite")
    run(SMOOTH, *flags[1:], "time.max_steps=5", "output.series_every=9", "--output", "quiet")
    assert np.array_equal(last_theta(), last_theta(Path("quiet")))


ABC = """
    grid.points = 12
    flow = { viscosity = 0.05, initial.kind = "abc" }
    time.end = 2
    output.series_every = 1
    scalars.dye = { schmidt = 4, refine = 3, scheme = "semi-lagrangian", initial.kind = "sine" }
"""
ADAPTING = ["scalars.dye.refine=auto", "scalars.dye.max_refine=4"]


def test_a_grid_adapts_alike_with_and_without_budgets() -> None:
    run(ABC, *ADAPTING, "time.end=3", "output.budgets=false", "--output", "bare")
    run(ABC, *ADAPTING, "time.end=3")
    found = series()
    assert len(set(found["dye.refine"])) > 1
    assert list(found["dye.refine"]) == list(series(Path("bare"))["dye.refine"])
    assert np.array_equal(last_theta(), last_theta(Path("bare")))


def test_the_default_tolerance_keeps_chi_within_one_percent() -> None:
    run(ABC, RUNGE_KUTTA, "--output", "fine")
    run(ABC, *ADAPTING)
    chi = series(Path("fine"))["dye.dissipation"][-1]
    assert series()["dye.dissipation"][-1] == pytest.approx(chi, rel=0.01)


def test_a_smooth_field_is_coarsened() -> None:
    flags = ["scalars.dye.refine=auto", "scalars.dye.max_refine=3", "scalars.dye.initial_refine=3"]
    run(SMOOTH, *flags, 'flow.initial={ kind = "rest" }')
    found = series()
    assert list(dict.fromkeys(found["dye.refine"])) == [3, 2, 1]
    np.testing.assert_allclose(found["dye.variance"], np.exp(-0.05 * found["time"]) / 2, 1e-6)


@pytest.mark.parametrize("ranks", [1, 2])
def test_tracers_take_the_substeps_and_read_the_scalar(ranks: int) -> None:
    write_shear()
    flags = ["tracers.count=40", "output.tracer_interval=1", "scalars.dye.refine=4"]
    run(SHEAR, *flags, "scalars.dye.initial.amplitude=0", "time.dt=0.025", ranks=ranks)
    first, last = (datasets(step_file("tracers", step)) for step in (0, 40))
    x, y, z = first["tracers/position"].T
    expected = np.transpose([x + np.sin(z) * (1 - np.exp(-NU)) / NU, y, z])
    np.testing.assert_allclose(last["tracers/position"], expected, 0, 2e-5)
    np.testing.assert_allclose(last["tracers/scalars/dye"], -np.exp(-NU) * np.sin(z), 0, 2e-5)


def test_reactions_follow_their_exact_solutions() -> None:
    uniform = 'schmidt = 2, scheme = "semi-lagrangian", initial = { kind = "sine", amplitude = 0'
    flags = [f"scalars.{name}={{ {uniform}, mean = {int(name != 'p')} }} }}" for name in "abp"]
    flags += ['reactions.burn={ kind = "binary", reactants = ["a", "b"], product = "p", rate = 2 }']
    flags += ['reactions.fade={ kind = "decay", scalar = "dye", rate = 1.5 }']
    inert = "scalars.dye.mean_gradient=[0, 0, 0]"
    run(SMOOTH, inert, *flags)
    run(SMOOTH, inert, "--output", "inert")
    np.testing.assert_allclose(last_theta(), np.exp(-0.6) * last_theta(Path("inert")), 0, 1e-7)
    np.testing.assert_allclose(last_theta(name="a"), 1 / 1.8, 0, 1e-7)
    found = series()
    np.testing.assert_allclose(found["p.mean_by_reaction"], 1 - 1 / (1 + 2 * found["time"]), 1e-6)


def test_single_precision_agrees_to_its_round_off() -> None:
    run(SMOOTH, "--output", "double")
    run(SMOOTH, "scalars.dye.precision=single")
    assert last_theta().dtype == np.float32
    np.testing.assert_allclose(last_theta(), last_theta(Path("double")), 0, 1e-5)
    for name in ["dye.dissipation", "dye.variance_by_gradient", "dye.variance_by_diffusion"]:
        np.testing.assert_allclose(series()[name], series(Path("double"))[name], 1e-4, 1e-7)


def test_a_flow_on_its_own_ranks_gives_the_results_of_one_rank() -> None:
    flags = [*STIRRED_LONG, "time.max_steps=5", "time.cfl=1.2", "output.series_every=1"]
    run(STIRRED, *flags, "--output", "alone")
    run(STIRRED, *flags, "parallel.flow_ranks=1", ranks=3)
    for name in ["early", "late"]:
        np.testing.assert_allclose(last_theta(OUT, name), last_theta(Path("alone"), name), 0, 1e-12)
    for name, column in series(Path("alone")).items():
        np.testing.assert_allclose(series()[name], column, 1e-10, 1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["scalars.dye.refine=65"], ["scalars.dye.refine", "at most 64"]),
        (
            ["scalars.dye.refine=auto", "scalars.dye.max_refine=96"],
            ["scalars.dye.max_refine", "at most 64"],
        ),
        (["scalars.dye.scheme=lagrangian"], ["scalars.dye.scheme", "semi-lagrangian"]),
        (["time.substeps=3"], ["time.substeps", "must be even"]),
        (["time.substeps=0"], ["time.substeps", "2"]),
        (["time.cfl=1", "time.deformation=0"], ["time.deformation"]),
        (
            [
                "scalars.dye.mean_gradient=[0, 0, 0]",
                "scalars.ink={ schmidt = 2, refine = 3, scheme = 'runge-kutta' }",
                'reactions.burn={ kind = "binary", reactants = ["dye", "ink"], rate = 1 }',
            ],
            ["reactions.burn", "scheme"],
        ),
    ],
)
def test_a_bad_deck_is_refused_by_its_key(flags: list[str], words: list[str]) -> None:
    text = refusal(SMOOTH, *flags)
    assert [word for word in words if word not in text] == [], text


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["time.cfl=1", "time.deformation=0.8"], ["time.deformation", "above 0.7"]),
        (["time.deformation=0.3"], ["time.deformation", "an adaptive step"]),
        (["time.cfl=1", "time.substeps=4"], ["time.substeps", "time.dt"]),
        ([RUNGE_KUTTA, "time.substeps=4"], ["time.substeps", "semi-lagrangian"]),
    ],
)
def test_a_doubtful_or_idle_key_gets_a_warning(flags: list[str], words: list[str]) -> None:
    result = succeed(*run_arguments(SMOOTH, *flags, "time.max_steps=0"))
    (warning,) = (line for line in result.stderr.splitlines() if words[0] in line)
    assert warning.startswith("warning: ") and words[1] in warning


CELLS = """
    grid.points = [8, 8, 4]
    flow = { viscosity = 1e-4, initial = { kind = "file", path = "cells.h5" } }
    time = { end = 100, max_steps = 6, dt = 0.9, substeps = 8 }
    scalars.dye = { schmidt = 1, refine = 2, scheme = "semi-lagrangian", initial.kind = "sine" }
"""


@pytest.mark.parametrize(
    ("drift", "flags", "limit", "ranks"),
    [
        (0, ["time.dt=2.2"], "folds", 1),
        (0, ["time.dt=2.2"], "folds", 2),
        (4, [], "the limit for the distance that the fluid travels is 0.55", 1),
        # 0.15 (2π / 16)² / 0.03
        (0, ["flow.viscosity=0.03"], "the limit for the diffusion of scalar dye is 0.771", 1),
        (0, ["flow.viscosity=0.03", "scalars.dye.start_time=4"], "scalar dye is 0.771", 1),
        (0, ["flow.viscosity=0.02"], "where the flow stretches it, and the limit is 0.24", 1),
        (0, ["flow.drag={ rate = 4, max_wavenumber = 2 }"], "the limit for the drag is 0.75", 1),
    ],
)
def test_a_fixed_step_past_a_limit_names_it_and_a_step_that_works(
    drift: float, flags: list[str], limit: str, ranks: int
) -> None:
    _, y, x = coordinates((4, 8, 8))
    write_flow("cells.h5", drift + np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y))
    result = batchelor(*run_arguments(CELLS, *flags), ranks=ranks)
    # A limit that is known before the first step refuses the deck, and the others end the run.
    is_known = "the limit for" in message(result)
    assert result.returncode == (2 if is_known else 1) and limit in message(result)
    assert not OUT.exists() if is_known else checkpoint_steps() == []
    shutil.rmtree(OUT, ignore_errors=True)
    (advice,) = re.findall(r"time\.dt = (\S+) would do", message(result))
    run(CELLS, *flags, f"time.dt={advice}")
    assert series()["time"][-1] == pytest.approx(6 * float(advice))
    assert series()["dye.variance"].max() <= 0.5 + 1e-12


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU's streams and cuFFT take a little more")
@pytest.mark.parametrize(
    ("flags", "ranks"),
    [
        ([], 1),
        (["scalars.dye.precision=single", "scalars.ink={ schmidt = 1, refine = 2 }"], 1),
        (["output.statistics_interval=0.1"], 2),
        (["parallel.flow_ranks=1"], 3),
    ],
)
def test_the_plan_has_the_memory_of_a_run(flags: list[str], ranks: int) -> None:
    run(SMOOTH, *flags, "time.max_steps=3", ranks=ranks)
    assert timing()["hardware"]["peak_bytes"] == planned("--ranks", str(ranks))["device_bytes"]
    phases = {name for name, seconds in timing()["phases"].items() if seconds["max"] > 0}
    assert {"trajectories", "passes"} <= phases
    assert ("sweeps" in phases) == any("ink" in flag for flag in flags)


def test_the_plan_has_the_substeps_the_files_and_the_traffic() -> None:
    run(SMOOTH, "time.substeps=6", "time.max_steps=1")
    alone = planned()
    assert alone["substeps"] == series()["substeps"][-1] == 6
    fields = [array for array in datasets(checkpoint(1)).values() if np.ndim(array) == 3]
    assert alone["checkpoint_bytes"] == sum(array.nbytes for array in fields)
    assert alone["sent_bytes_per_long_step"]["ghosts"] == 0

    # Over a link this slow, a step takes as long as its bytes do.
    Path("slow.json").write_text('{"link_bandwidth": 1000}')
    slow = planned("--ranks", "2", "--machine", "slow.json")
    in_stage, once = slow["sent_bytes_per_stage"], slow["sent_bytes_per_long_step"]
    assert in_stage["faces"] == 0 and min(in_stage["flow"], *once.values()) > 0
    sent = 6 * 5 * in_stage["flow"] + sum(once.values())
    assert slow["seconds_per_step"] == pytest.approx(sent / 1000, rel=1e-3)
    text = succeed("check", str(OUT / "deck.toml")).stdout
    assert "semi-Lagrangian" in text and "long step  6 substeps" in text
