"""Stopping early with a checkpoint, and the lock on the output directory."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from program import (
    ENDLESS,
    HANG_SECONDS,
    OUT,
    SMALL,
    UNBROKEN,
    assert_as_if_unbroken,
    batchelor,
    checkpoint_steps,
    message,
    refusal,
    rows_written,
    run,
    run_arguments,
    running,
    series,
    wait_until,
)


def stopped_by() -> str | None:
    return json.loads((OUT / "timing.json").read_text())["stopped_by"]


def test_every_cause_leaves_a_run_that_goes_on_as_if_unbroken() -> None:
    for cause in ["SIGUSR1", "SIGTERM", "SIGINT", "STOP"]:
        before = rows_written()
        with running(SMALL, ENDLESS) as process:
            wait_until(lambda before=before: rows_written() > before + 1, process)
            if cause == "STOP":
                (OUT / "STOP").touch()
            else:
                process.send_signal(signal.Signals[cause])
            assert process.wait(HANG_SECONDS) == 75
        assert stopped_by() == cause
        assert (
            f"stopped by {cause} at step {checkpoint_steps()[-1]}," in Path("job.log").read_text()
        )
    steps = checkpoint_steps()
    assert len(steps) == 2
    assert batchelor(*run_arguments(SMALL, ENDLESS)).returncode == 75
    assert checkpoint_steps() == steps
    (OUT / "STOP").unlink()
    last = f"time.max_steps={steps[-1] + 3}"
    run(SMALL, ENDLESS, last)
    assert stopped_by() is None
    run(SMALL, ENDLESS, last, "--output", str(UNBROKEN))
    assert_as_if_unbroken(steps[-1] + 3)


def test_a_signal_to_one_rank_stops_them_all() -> None:
    with running(SMALL, ENDLESS, "output.series_every=1", ranks=2) as process:
        wait_until(lambda: rows_written() > 1, process)
        root = int(re.search(r"process (\d+)", (OUT / ".lock").read_text())[1])
        os.kill(root, signal.SIGUSR1)
        assert process.wait(HANG_SECONDS) == 75
    assert checkpoint_steps() == [series()["step"][-1]]


@pytest.mark.parametrize(
    "flags", [["time.wall_limit=0.6"], ["time.wall_limit=10:00:00", "time.wall_reserve=35999.5"]]
)
def test_the_wall_limit_less_its_reserve(flags: list[str]) -> None:
    assert batchelor(*run_arguments(SMALL, ENDLESS, *flags)).returncode == 75
    assert stopped_by() == "time.wall_limit" and len(checkpoint_steps()) == 1


@pytest.mark.parametrize(("output", "writes"), [([], 1), (["output.snapshot_interval=100"], 2)])
def test_the_reserve_is_half_as_much_again_as_the_writes(output: list[str], writes: int) -> None:
    for steps, write_seconds, status in [(1, 0, 0), (2, 6000, 0), (3, 6700, 75)]:
        if write_seconds:
            timing = json.loads((OUT / "timing.json").read_text())
            timing["checkpoints"][-1]["write_seconds"] = write_seconds / writes
            (OUT / "timing.json").write_text(json.dumps(timing))
        flags = ["time.wall_limit=10000", f"time.max_steps={steps}", *output]
        assert batchelor(*run_arguments(SMALL, *flags)).returncode == status
    assert checkpoint_steps() == [1, 2]


def test_a_reserve_that_leaves_no_time_is_refused() -> None:
    assert "time.wall_reserve" in refusal(SMALL, "time.wall_limit=60", "time.wall_reserve=60")


def test_a_stop_without_a_checkpoint_is_a_failure() -> None:
    result = batchelor(*run_arguments(SMALL, "time.wall_limit=1e-9", "checkpoint.enabled=false"))
    assert result.returncode == 1 and "no checkpoint" in message(result)
    run(SMALL)


def test_a_directory_is_locked_for_as_long_as_its_run_lives() -> None:
    with running(SMALL, ENDLESS) as process:
        wait_until(lambda: rows_written() > 1, process)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        for flags in [[], ["--overwrite"]]:
            assert f"in use by another run (process {process.pid} on " in refusal(SMALL, *flags)
    assert (OUT / ".lock").exists()
    run(SMALL)
    assert not (OUT / ".lock").exists()
