"""Restarts bit for bit, kills, damaged checkpoints, and disks that fail."""

import contextlib
import json
import os
import random
import resource
import shutil
import signal
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    ENDLESS,
    HANG_SECONDS,
    OUT,
    SMALL,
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
    rows_written,
    run,
    run_arguments,
    running,
    sample_steps,
    series,
    wait_until,
)

# Written by version 0.1.0, at step 5 of the deck that it holds. It must never be made again.
FORMAT_1 = Path(__file__).with_name("format-1.h5")
THETA = "/scalars/dye/theta"


@pytest.mark.parametrize(
    "change",
    [
        'flow.forcing={ kind = "none" }',
        'flow.forcing={ kind = "constant-power", power = 0.1 }',
        'flow.forcing={ kind = "frozen-shells" }',
        "flow.dealias=phase-shift",  # this and the next keep the stochastic forcing
        "scalars.early.precision=single",
    ],
)
def test_a_restart_gives_the_same_bits(change: str) -> None:
    flags = [change, "output.statistics_interval=0.11"]
    run(STIRRED, *flags, "--output", str(UNBROKEN))
    run(STIRRED, *flags, "time.max_steps=7")
    assert 7 not in sample_steps() and series()["time"][-1] < 0.3
    run(STIRRED, *flags)
    assert series()["time"][-2] > 0.3 and len(set(series()["dt"])) > 4
    assert_as_if_unbroken(16)
    assert differences(checkpoint(16), checkpoint(16, UNBROKEN)) == ["restart@deck"]
    stored = datasets(checkpoint(16))["scalars/early/theta"].dtype
    assert stored == (np.float32 if "single" in change else np.float64)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_host_copy_holds_what_is_written_in_line(ranks: int) -> None:
    flags = ["checkpoint.interval=0.02", "scalars.salt={ schmidt = 1, precision = 'single' }"]
    flags.append(f"parallel.flow_ranks={ranks // 2}")
    for choice, directory in [("never", UNBROKEN), ("auto", OUT)]:
        place = ["--output", str(directory)]
        log = run(SMALL, *flags, f"checkpoint.host_copy={choice}", *place, ranks=ranks)
        assert log.count("GB/s; the solver stalled for") == 3
        written = json.loads((directory / "timing.json").read_text())["checkpoints"]
        assert [(one["step"], one["bytes"], one["in_background"]) for one in written] == [
            (step, checkpoint(step, directory).stat().st_size, choice == "auto")
            for step in [2, 4, 5]
        ]
    for step in [2, 4, 5]:
        assert differences(checkpoint(step), checkpoint(step, UNBROKEN)) == ["restart@deck"]


def test_the_solver_goes_on_past_checkpoints_that_fall_due_during_a_write() -> None:
    def hold_up_the_writer() -> bool:
        """It opens this file after each checkpoint, and a pipe with no reader blocks it there."""
        with contextlib.suppress(FileExistsError):
            os.mkfifo(OUT / "checkpointed.partial")
        return (OUT / "checkpointed.partial").is_fifo()

    rows_only = "output={ series_every = 1, statistics_interval = 'none' }"
    with running(SMALL, ENDLESS, "checkpoint.wall_interval=1e-9", rows_only) as job:
        wait_until((OUT / "checkpointed").exists, job)
        wait_until(hold_up_the_writer, job)
        held_at = rows_written()
        before = set(checkpoint_steps())
        wait_until(lambda: rows_written() > held_at + 50, job)
        assert len(set(checkpoint_steps()) - before) <= 1


def test_fifty_kills() -> None:
    deck = STIRRED.replace("refine = 2", "refine = 1")
    flags = [ENDLESS, "output.statistics_interval=0.7", 'output.statistics=["spectra"]']
    flags += ["output.snapshot_interval=1.1", "output.snapshot_stride=2"]
    chance = random.Random(5)
    partial = "checkpoints/*.partial"
    in_writes = 0
    for kill in range(50):
        newest = max(checkpoint_steps(), default=0)
        busy = ["time.max_steps=1000000", "checkpoint.wall_interval=1e-9"]
        with running(deck, *flags, *busy) as process:
            if kill % 5 == 0:  # at any moment of its start
                wait_until(lambda: "output " in Path("job.log").read_text(), process)
            else:
                wait_until(lambda n=newest: max(checkpoint_steps(), default=0) > n, process)
            time.sleep(chance.uniform(0, 0.01))
            while kill % 5 == 1:  # until it is caught in a write
                process.send_signal(signal.SIGSTOP)
                os.waitpid(process.pid, os.WUNTRACED)
                if any(path.stat().st_size > 0 for path in OUT.glob(partial)):
                    break
                process.send_signal(signal.SIGCONT)
                time.sleep(chance.uniform(0, 0.002))
        assert process.returncode == -signal.SIGKILL
        assert "damaged" not in Path("job.log").read_text()
        in_writes += any(OUT.glob(partial))
    assert in_writes >= 10
    last = checkpoint_steps()[-1] + 2
    run(deck, *flags, f"time.max_steps={last}")
    run(deck, *flags, f"time.max_steps={last}", "--output", str(UNBROKEN))
    assert_as_if_unbroken(last)
    assert not list(OUT.rglob("*.partial"))


def stored_at(path: Path, name: str) -> tuple[int, int]:
    """Where a dataset begins in the file, and the bytes in one of its planes."""
    with h5py.File(path) as file:
        return file[name].id.get_offset(), file[name][0].nbytes


def flip_a_byte(data: bytearray, start: int, plane: int) -> None:
    data[start + plane + 3] ^= 0x10


def swap_two_planes(data: bytearray, start: int, plane: int) -> None:
    first, second = slice(start, start + plane), slice(start + plane, start + 2 * plane)
    data[first], data[second] = data[second], data[first]


def truncate(data: bytearray, start: int, plane: int) -> None:
    del data[start + 2 * plane :]


def damage(path: Path, name: str, harm: Callable[[bytearray, int, int], None]) -> None:
    data = bytearray(path.read_bytes())
    harm(data, *stored_at(path, name))
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "name", "end", "ranks"),
    [
        (flip_a_byte, "/velocity/v", 0.05, 1),
        (flip_a_byte, "/velocity/u", 0.07, 1),
        (swap_two_planes, THETA, 0.07, 2),
        (truncate, THETA, 0.07, 1),
    ],
)
def test_a_damaged_checkpoint_is_named_and_set_aside(
    harm: Callable[[bytearray, int, int], None], name: str, end: float, ranks: int
) -> None:
    run(SMALL, f"time.end={end}", "--output", str(UNBROKEN), ranks=ranks)
    run(SMALL, "checkpoint.interval=0.03", ranks=ranks)
    damage(checkpoint(5), name, harm)
    damaged = checkpoint(5).read_bytes()
    verdict = batchelor("verify", str(checkpoint(5)))
    assert verdict.returncode == 2
    assert "step-00000005.h5: " in message(verdict) and name in message(verdict)
    result = batchelor(*run_arguments(SMALL, f"time.end={end}"), ranks=ranks)
    assert result.returncode == 0, result.stderr
    assert name in result.stderr and "step-00000003.h5, at step 3" in result.stdout
    assert checkpoint(5).with_suffix(".h5.damaged").read_bytes() == damaged
    assert_as_if_unbroken(round(100 * end))


def test_with_no_good_checkpoint_nothing_is_changed() -> None:
    run(SMALL, "checkpoint.interval=0.03")
    damage(checkpoint(3), "/restart/velocity_modes", flip_a_byte)
    checkpoint(5).write_bytes(b"")
    text = refusal(SMALL, "time.end=1")
    assert "no checkpoint is good" in text and "step-00000005.h5" in text
    assert "step-00000003.h5: /restart/velocity_modes" in text


def test_a_checkpoint_of_a_later_format_is_not_taken_for_damaged() -> None:
    run(SMALL, "checkpoint.interval=0.03")
    with h5py.File(checkpoint(5), "r+") as file:
        file.attrs["format_version"] = 3
    assert "format_version is 3" in refusal(SMALL, "time.end=1")


@pytest.mark.parametrize("host_copy", ["always", "never"])
def test_a_write_that_runs_out_of_room(host_copy: str) -> None:
    flags = ["checkpoint.interval=0.02", "output.series_every=1000"]
    with running(SMALL, ENDLESS, *flags, f"checkpoint.host_copy={host_copy}") as process:
        wait_until(checkpoint(2).exists, process)
        room = checkpoint(2).stat().st_size // 2
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        assert process.wait(HANG_SECONDS) == 1
    assert "batchelor: rank 0: cannot " in Path("job.log").read_text()
    assert batchelor("verify", str(checkpoint(checkpoint_steps()[-1]))).returncode == 0
    assert "resuming" in run(SMALL, ENDLESS, f"time.max_steps={checkpoint_steps()[-1] + 1}")


@pytest.mark.parametrize("folder", [".", "checkpoints"])
def test_a_directory_that_cannot_be_written_to(folder: str) -> None:
    run(SMALL)
    saved = checkpoint(5).read_bytes()
    (OUT / folder).chmod(0o555)
    try:
        finished = batchelor(*run_arguments(SMALL), bound_by_permissions=True)
        result = batchelor(*run_arguments(SMALL, "time.end=1"), bound_by_permissions=True)
    finally:
        (OUT / folder).chmod(0o755)
    assert finished.returncode == 0 and "nothing to do" in finished.stdout
    assert result.returncode == 1 and str(OUT) in message(result)
    assert checkpoint_steps() == [5] and checkpoint(5).read_bytes() == saved


def test_format_1_loads_whole() -> None:
    verdict = batchelor("verify", str(FORMAT_1), ranks=2)
    assert verdict.returncode == 0 and verdict.stdout.count("good  /") == 7
    with h5py.File(FORMAT_1) as file:
        deck = file["restart"].attrs["deck"].decode()
        booked = {
            "energy_by_forcing": file["restart"].attrs["energy_by_forcing"],
            "dye.variance_by_diffusion": file["restart/scalars/dye"].attrs["variance_by_diffusion"],
        }
    run(deck, "--from", str(FORMAT_1), "--output", "again")
    assert set(differences(FORMAT_1, checkpoint(5, Path("again")))) <= {
        *("/@code_version", "restart@deck"),
        *(f"velocity/{component}" for component in "uvw"),  # which are transformed anew
    }
    # Version 0.1.0 let advection alone set the next steps, and started the late scalar at the end
    # of step 7, which passed its start_time. These keys ask for the same steps.
    lenient, late = "time.tolerance=0.1", "scalars.late.start_time"
    same_steps = [lenient, "--from", str(FORMAT_1), "--output", "on", "--overwrite"]
    run(deck, f"{late}=10", "time.max_steps=7", *same_steps)
    start = float(series(Path("on"))["time"][-1])
    run(deck, f"{late}={start}", "time.max_steps=10", *same_steps)
    # What version 0.1.0 reached without a restart.
    expected = {
        "time": 1.3046943190356075,
        "energy": 0.34128864475949366,
        "energy_by_forcing": 0.05757398430740927,
        "dye.variance": 1.116958047925255,
        "dye.variance_by_diffusion": -0.3870235437202718,
        "late.variance": 0.4762460628644091,
    }
    # A run whose physics has changed opens new budgets, so the old ones are added.
    found = {name: series(Path("on"))[name][-1] + booked.get(name, 0) for name in expected}
    assert found == pytest.approx(expected, rel=1e-9)

    # A run also resumes from it in place, and then keeps its budgets.
    checkpoint(5).parent.mkdir(parents=True)
    shutil.copy(FORMAT_1, checkpoint(5))
    run(deck, "time.max_steps=10", "--output", str(OUT))
    run(deck, "time.max_steps=10", "--from", str(FORMAT_1), "--output", "from")
    for name in expected:
        assert series()[name][-1] == pytest.approx(series(Path("from"))[name][-1], rel=1e-9)
    for name, value in booked.items():
        assert series(Path("from"))[name][0] == pytest.approx(value, rel=1e-9)
