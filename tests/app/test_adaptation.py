"""Scalar grids that adapt."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import h5py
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
    resampled,
    run,
    run_arguments,
    sample,
    series,
    step_file,
    steps_in,
    succeed,
)

FIRST = Path("first")
POINTS = np.array([8, 6, 8])

# Stirring takes the dye to refine 2 within four steps, and to refine 3 before the end.
ADAPTING = """
    grid.points = [8, 6, 8]
    time = { end = 100, max_steps = 14 }
    output.series_every = 1
    flow = { viscosity = 0.05, initial.kind = "random" }
    [scalars.dye]
    schmidt = 4
    refine = "auto"
    max_refine = 3
    refine_tolerance = 0.003
    initial = { kind = "sine", mean = 1 }
"""
FIXED = ADAPTING.replace('"auto"\n    max_refine = 3\n    refine_tolerance = 0.003', "2")


def theta(path: Path, name: str = "dye") -> np.ndarray:
    return datasets(path)[f"scalars/{name}/theta"]


def held_back(*flags: str, ranks: int = 1) -> list[str]:
    result = succeed(*run_arguments(ADAPTING, *flags), ranks=ranks)
    return [line for line in result.stderr.splitlines() if "needs a finer grid" in line]


def test_the_log_and_every_output_follow_the_grid() -> None:
    log = run(ADAPTING, "output.statistics_interval=0.4", "output.snapshot_interval=0.4")
    found = series()
    refine = found["dye.refine"].astype(int)
    changes = np.flatnonzero(np.diff(refine)) + 1
    assert list(refine[changes]) == [2, 3]
    assert re.findall(r"^regridded  (.*): the grid error was", log, re.MULTILINE) == [
        f"dye from refine {refine[step - 1]} to {refine[step]} "
        f"({' x '.join(map(str, refine[step] * POINTS))}) at step {step}, "
        f"time {found['time'][step]:.6g}"
        for step in changes
    ]
    assert list(np.flatnonzero(np.diff(found["dye.variance_by_regridding"])) + 1) == list(changes)

    steps = steps_in("snapshots")
    assert set(refine[steps]) == {1, 2, 3}
    meshes = ElementTree.parse(OUT / "snapshots.xmf").findall(".//*[@Name='scalars.dye']/Topology")
    for step, mesh in zip(steps, meshes, strict=True):
        field = theta(step_file("snapshots", step))
        assert field.shape == tuple(refine[step] * POINTS[::-1])
        assert mesh.get("Dimensions") == " ".join(map(str, field.shape))
        spectrum = datasets(sample(step))["scalars/dye/spectrum"]
        for variance in [found["dye.variance"][step], spectrum.sum()]:
            assert variance == pytest.approx(field.var(), rel=1e-12)


def test_a_smooth_field_is_coarsened_and_resumes() -> None:
    flags = ['flow.initial={ kind = "rest" }', "scalars.dye.initial_refine=3", "time.dt=0.01"]
    run(ADAPTING, *flags, "--output", str(UNBROKEN))
    run(ADAPTING, *flags, "time.max_steps=6")
    run(ADAPTING, *flags)
    assert_as_if_unbroken(14)
    found = series()
    assert list(dict.fromkeys(found["dye.refine"])) == [3, 2, 1]
    np.testing.assert_allclose(found["dye.variance"], np.exp(-0.025 * found["time"]) / 2, 1e-7)


def test_max_refine_holds_the_grid_back_with_one_warning() -> None:
    (warning,) = held_back("scalars.dye.max_refine=2", "time.max_steps=20")
    assert re.match(r"warning: .*scalar dye .* stays at refine 2: max_refine is 2", warning)
    assert series()["dye.refine"].max() == 2


def test_a_run_stops_at_its_memory_limit_and_goes_on_once_that_is_raised() -> None:
    run(ADAPTING, "--output", str(UNBROKEN), ranks=2)
    stopped = batchelor(*run_arguments(ADAPTING, "parallel.memory_gib=1e-6"), ranks=2)
    pattern = r"checkpoint at step (\d+), because scalar dye needs refine 2, which takes (\S+) GiB"
    match = re.search(pattern, message(stopped))
    assert stopped.returncode == 1 and match and checkpoint_steps() == [int(match[1])]
    assert json.loads((OUT / "timing.json").read_text())["stopped_by"] == "memory"
    assert "parallel.memory_gib is 1e-06" in refusal(ADAPTING, ranks=2)  # the checkpoint keeps it
    enough = f"parallel.memory_gib={1.01 * float(match[2])}"
    assert "needs refine 3" in message(batchelor(*run_arguments(ADAPTING, enough), ranks=2))
    run(ADAPTING, "parallel.memory_gib=1", ranks=2)
    np.testing.assert_array_equal(theta(checkpoint(14)), theta(checkpoint(14, UNBROKEN)))
    assert series()["dye.variance_residual"][-1] == series(UNBROKEN)["dye.variance_residual"][-1]


def test_a_sharp_initial_condition_is_made_on_the_grid_that_it_needs() -> None:
    flags = ['scalars.dye.initial={ kind = "blob", radius = 0.4 }', "time.max_steps=0"]
    assert "at step 0" in run(ADAPTING, *flags, "scalars.dye.max_refine=8")
    (refine,) = series()["dye.refine"].astype(int)
    assert 1 < refine < 8
    run(FIXED, *flags, f"scalars.dye.refine={refine}", "--output", str(FIRST))
    np.testing.assert_array_equal(theta(checkpoint(0)), theta(checkpoint(0, FIRST)))


def test_an_initial_file_is_on_the_grid_of_initial_refine() -> None:
    noise = np.random.default_rng(1).normal(size=2 * POINTS[::-1])
    with h5py.File("start.h5", "w") as file:
        file["scalars/dye/theta"] = noise
    flags = ['scalars.dye.initial={ kind = "file", path = "start.h5" }', "time.max_steps=0"]
    assert re.search(r"has shape \(16, 12, 16\).*initial_refine", refusal(ADAPTING, *flags))
    run(ADAPTING, *flags, "scalars.dye.initial_refine=2")
    np.testing.assert_allclose(theta(checkpoint(0)), resampled(noise, (24, 18, 24)), 0, 1e-13)


def test_late_scalars_and_copies_adapt_across_a_break() -> None:
    auto = (
        'schmidt = 4, refine = "auto", max_refine = 3, refine_tolerance = 0.003, start_time = 0.8'
    )
    copy = 'initial = { kind = "copy", of = "dye" }'
    flags = [f"scalars.twin={{ {auto}, {copy} }}"]
    flags += [f'scalars.late={{ {auto}, initial = {{ kind = "blob", radius = 0.8 }} }}']
    flags += [f"scalars.coarse={{ schmidt = 1, start_time = 0.8, {copy} }}"]
    run(ADAPTING, *flags, "--output", str(UNBROKEN))
    run(ADAPTING, *flags, "time.max_steps=4")
    assert series()["time"][-1] < 0.8 and series()["dye.refine"][-1] == 2
    run(ADAPTING, *flags)
    assert_as_if_unbroken(14)

    found = series()
    started = found["time"] >= 0.8
    assert set(found["twin.refine"][~started]) == {1}
    np.testing.assert_array_equal(found["twin.refine"][started], found["dye.refine"][started])
    np.testing.assert_allclose(theta(checkpoint(14), "twin"), theta(checkpoint(14)), 0, 1e-6)
    assert found["coarse.mean"][started][0] == pytest.approx(found["dye.mean"][started][0], 1e-13)
    for name in ["twin", "late"]:
        assert np.abs(found[f"{name}.variance_residual"]).max() < 1e-5


def test_scalars_that_react_change_grids_together() -> None:
    auto = 'schmidt = 4, refine = "auto", max_refine = 3'
    flags = [f"scalars.{name}={{ {auto} }}" for name in ["apart", "empty"]]
    flags += [f"scalars.soot={{ {auto}, start_time = 0.7 }}"]
    flags += ['reactions.burn={ kind = "binary", reactants = ["dye", "empty"], rate = 1 }']
    run(ADAPTING, *flags, "reactions.burn.product=soot")
    found = series()
    assert set(found["dye.refine"]) == {1, 2, 3} and set(found["apart.refine"]) == {1}
    for name in ["empty", "soot"]:
        np.testing.assert_array_equal(found[f"{name}.refine"], found["dye.refine"])


@pytest.mark.parametrize(
    ("before", "after", "flags", "shape"),
    [
        (FIXED, ADAPTING, [], (16, 12, 16)),
        (ADAPTING, FIXED, ["scalars.dye.refine=3"], (24, 18, 24)),
        (ADAPTING, ADAPTING, ["scalars.dye.max_refine=1"], (8, 6, 8)),
        (ADAPTING, ADAPTING, ["scalars.dye.min_refine=3"], (24, 18, 24)),
        (ADAPTING, ADAPTING, ["grid.points=[16, 12, 16]"], (16, 12, 16)),
        (ADAPTING, ADAPTING, ["grid.points=[6, 6, 8]"], (24, 18, 18)),
    ],
    ids=["to auto", "to fixed", "lower limit", "higher limit", "finer flow", "coarser flow"],
)
def test_from_keeps_the_modes_that_the_new_limits_allow(
    before: str, after: str, flags: list[str], shape: tuple[int, ...]
) -> None:
    run(before, "time.max_steps=5", "--output", str(FIRST))
    old = theta(checkpoint(5, FIRST))
    assert old.shape == (16, 12, 16)
    log = run(after, *flags, "time.max_steps=5", "--from", str(checkpoint(5, FIRST)))
    assert "carried    dye" in log
    np.testing.assert_allclose(theta(checkpoint(5)), resampled(old, shape), 0, 1e-13)


def test_from_brings_a_new_reactant_to_the_grid_of_the_old_one() -> None:
    run(ADAPTING, "time.max_steps=5", "--output", str(FIRST))
    assert "scalars.dye.max_refine: was 3 and is now 4" in refusal(
        ADAPTING, "scalars.dye.max_refine=4", "--output", str(FIRST)
    )
    flags = ['scalars.fuel={ schmidt = 4, refine = "auto", max_refine = 3, initial.kind = "sine" }']
    flags += ['reactions.burn={ kind = "binary", reactants = ["fuel", "dye"], rate = 1 }']
    run(ADAPTING, *flags, "time.max_steps=7", "--from", str(checkpoint(5, FIRST)))
    found = series()
    assert set(found["fuel.refine"]) == set(found["dye.refine"]) == {2}
    assert found["fuel.variance"][0] == pytest.approx(0.5, rel=1e-13)
    assert found["dye.variance"][0] == series(FIRST)["dye.variance"][-1]
