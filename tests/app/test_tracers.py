"""Tracer files, and tracers that come from a file or a checkpoint."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    OUT,
    SMALL,
    batchelor,
    checkpoint,
    contents,
    datasets,
    message,
    refusal,
    run,
    run_arguments,
    step_file,
    steps_in,
)

TRACED = SMALL + "tracer_interval = 0.02\n[tracers]\ncount = 5\n"
FROM_FILE = TRACED + 'initial = { kind = "file", path = "start.h5" }\n'
FIRST = Path("first")


def tracers(step: int, directory: Path = OUT) -> dict[str, np.ndarray]:
    found = datasets(step_file("tracers", step, directory))
    return {name.removeprefix("tracers/"): array for name, array in found.items()}


def write_positions(positions: np.ndarray, name: str = "tracers/position") -> None:
    with h5py.File("start.h5", "w") as file:
        file[name] = positions


def interpolated(field: np.ndarray, length: np.ndarray, position: np.ndarray) -> float:
    """The polynomial through the six nearest points along each axis."""
    nodes = np.arange(-2, 4)
    for side, coordinate in zip(length[::-1], position[::-1], strict=True):
        cell, fraction = divmod(coordinate / side * len(field), 1)
        weights = np.linalg.solve(np.vander(nodes - fraction, increasing=True).T, np.eye(6)[0])
        field = np.tensordot(weights, field.take(int(cell) + nodes, axis=0, mode="wrap"), 1)
    return float(field)


@pytest.mark.parametrize("ranks", [1, 2])
def test_each_row_has_the_fields_at_its_own_position(ranks: int) -> None:
    length = np.array([5.0, 6, 7])
    start = np.random.default_rng(1).uniform(-2, 3, (41, 3)) * length
    start[:4] = [[0, 0, 0], length, length / 2, [-1e-300, -1e-16, np.nextafter(7, 0)]]
    write_positions(start)
    flags = ["tracers.count=41", f"grid.length={length.tolist()}", "output.snapshot_interval=0.04"]
    flags += ["scalars.dye.refine=3", 'scalars.dye.initial={ kind = "random" }']
    flags += ['scalars.ink={ schmidt = 1, precision = "single", initial.kind = "blob" }']
    run(FROM_FILE, *flags, "scalars.ink.start_time=0.03", "time.end=0.04", ranks=ranks)

    first, middle, last = map(tracers, steps_in("tracers"))
    np.testing.assert_array_equal(first["position"], start)
    shapes = {"position": (41, 3), "velocity": (41, 3), "scalars/dye": (41,)}
    assert {name: array.shape for name, array in first.items()} == shapes
    simpson = 0.02 / 3 * (first["velocity"] + 4 * middle["velocity"] + last["velocity"])
    assert np.abs(simpson).max() > 0.02
    np.testing.assert_allclose(last["position"] - start, simpson, 0, 1e-7)

    fields = datasets(step_file("snapshots", 4))
    for name in ["dye", "ink"]:
        theta = fields[f"scalars/{name}/theta"]
        expected = [interpolated(theta, length, position) for position in last["position"]]
        np.testing.assert_allclose(last[f"scalars/{name}"], expected, 0, 1e-12, err_msg=name)
    with h5py.File(step_file("tracers", 4)) as file:
        assert (file.attrs["step"], file.attrs["time"]) == (4, 0.04)


def test_there_may_be_more_ranks_than_tracers_and_no_scalar() -> None:
    deck = TRACED[: TRACED.index("[scalars")] + TRACED[TRACED.index("[time]") :]
    run(deck, "tracers.count=1", "--output", str(FIRST))
    run(deck, "tracers.count=1", "time.end=0.02", ranks=2)
    run(deck, "tracers.count=1", ranks=2)
    found, expected = tracers(4), tracers(4, FIRST)
    assert list(found) == ["position", "velocity"]
    for name in found:
        assert found[name].shape == (1, 3)
        np.testing.assert_allclose(found[name], expected[name], 0, 1e-13)


def test_tracers_wait_for_their_start_time_across_a_break() -> None:
    run(TRACED, "--output", str(FIRST))
    run(TRACED, "tracers.start_time=0.03", "time.end=0.02")
    assert steps_in("tracers") == []
    run(TRACED, "tracers.start_time=0.03")
    assert steps_in("tracers") == [3, 4]
    seeded = tracers(0, FIRST)["position"]
    assert ((seeded >= 0) & (seeded < 2 * np.pi)).all() and len(np.unique(seeded)) == 15
    np.testing.assert_array_equal(tracers(3)["position"], seeded)
    assert (tracers(4)["position"][:, :2] != seeded[:, :2]).all()


@pytest.mark.parametrize(
    ("positions", "name", "cause"),
    [
        (np.ones((3, 5)), "position", "has shape (3, 5), but the deck needs (5, 3)"),
        (np.ones((6, 3)), "position", "has shape (6, 3), but the deck needs (5, 3)"),
        (np.where(np.arange(15).reshape(5, 3) == 10, np.nan, 1), "position", "n[3][1] is nan"),
        (np.full((5, 3), 1e17), "position", "million boxes away"),
        (np.ones((5, 3)), "positions", "no dataset /tracers/position"),
    ],
)
def test_a_bad_file_of_positions_is_refused(positions: np.ndarray, name: str, cause: str) -> None:
    write_positions(positions, f"tracers/{name}")
    text = refusal(FROM_FILE)
    assert "case.toml:18: tracers.initial.path: " in text and cause in text


def test_tracer_files_need_a_directory_that_can_hold_hdf5() -> None:
    result = batchelor(*run_arguments(TRACED, "checkpoint.enabled=false", "--output", "a:b"))
    if result.returncode == 0:  # only some MPI libraries take a colon for a file system's prefix
        assert steps_in("tracers", Path("a:b")) == [0, 2, 4]
    else:
        assert result.returncode == 2 and "cannot hold HDF5 files" in message(result)
        assert list(contents()) == [Path("case.toml")]


def test_stale_tracer_files_are_removed_and_no_others() -> None:
    run(TRACED)
    mine = OUT / "tracers" / "paths.h5"
    for path in [mine, step_file("tracers", 7), step_file("tracers", 9).with_suffix(".h5.partial")]:
        path.write_text("not this run's")
    run(TRACED, "time.end=0.08")
    own = [step_file("tracers", step) for step in [0, 2, 4, 6, 8]]
    assert sorted(mine.parent.iterdir()) == [mine, *own]

    initial = f'tracers.initial={{ kind = "file", path = "{own[-1]}" }}'
    assert "--overwrite would remove" in refusal(TRACED, initial, "--overwrite")
    run(TRACED, initial, "--output", "next")
    np.testing.assert_array_equal(tracers(0, Path("next"))["position"], tracers(8)["position"])
    run(SMALL, "--overwrite")
    assert list(mine.parent.iterdir()) == [mine]


def test_from_carries_renews_or_drops_the_tracers() -> None:
    run(TRACED, "time.end=0.04", "--output", str(FIRST))
    seeded, moved = (tracers(step, FIRST)["position"] for step in [0, 4])
    origin = ["--from", str(checkpoint(4, FIRST)), "--overwrite"]

    assert "carried    the tracers" in run(TRACED, "grid.points=[12, 8, 8]", *origin, ranks=2)
    np.testing.assert_array_equal(tracers(4)["position"], moved)

    log = run(TRACED, "tracers.count=7", *origin)
    assert "dropped    the checkpoint's tracers" in log and "new        the tracers" in log
    np.testing.assert_array_equal(tracers(4)["position"][:5], seeded)

    assert "dropped    the checkpoint's tracers" in run(SMALL, *origin)
    assert not [name for name in datasets(checkpoint(5)) if "tracers" in name]
    assert "tracers.count: was absent and is now 5" in refusal(TRACED, "time.end=0.08")

    log = run(TRACED, "time.end=0.06", "--from", str(checkpoint(5)), "--output", "next")
    assert "new        the tracers" in log and "dropped" not in log
    np.testing.assert_array_equal(tracers(5, Path("next"))["position"], seeded)


def test_a_grid_may_be_refined_before_the_tracers_are_placed() -> None:
    blob = 'scalars.dye.initial={ kind = "blob", radius = 0.3 }'
    run(TRACED, blob, "time.end=0.04", "--output", str(FIRST))
    flags = [blob, "scalars.dye.refine=auto", "scalars.dye.max_refine=3"]
    arguments = run_arguments(TRACED, *flags, "--from", str(checkpoint(4, FIRST)))
    # glibc then fills new memory with a pattern, so that nothing is zero by luck.
    result = batchelor(*arguments, environment={"MALLOC_PERTURB_": "170"})
    assert result.returncode == 0, result.stderr
    assert "dye from refine 2 to 3" in result.stdout
    np.testing.assert_array_equal(tracers(4)["position"], tracers(4, FIRST)["position"])
