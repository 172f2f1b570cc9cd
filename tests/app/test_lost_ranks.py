"""A lost rank ends the job, and a stalled file system or a suspended job does not.

BATCHELOR_FREEZES sets how many jobs are frozen in each way of writing.
"""

import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from program import (
    DEVICE,
    ENDLESS,
    EXECUTABLE,
    HANG_SECONDS,
    MPIEXEC,
    OUT,
    SMALL,
    checkpoint_steps,
    in_background,
    launch,
    preloading,
    rows_written,
    run,
    run_arguments,
    wait_until,
)

TIMEOUT = 1
FREEZES = int(os.environ.get("BATCHELOR_FREEZES", "1"))
BUSY = [f"parallel.timeout={TIMEOUT}", "checkpoint.interval=0.01", "output.series_every=1"]


def one_rank(arguments: list[str], rank: int, stalls: str = "") -> list[str]:
    """The launcher's words for a rank that leaves its process number in a file."""
    setting = ["env", preloading("stalls"), f"STALLS={stalls}"] if stalls else []
    record = ["sh", "-c", f'echo $$ >pid{rank}; exec "$@"', "sh"]
    return ["-n", "1", *record, *setting, EXECUTABLE, *arguments]


def job_of(arguments: list[str], *stalls: str) -> list[str]:
    """The command for as many ranks as there are lists of stalls."""
    ranks = [[":", *one_rank(arguments, rank, text)] for rank, text in enumerate(stalls)]
    return [*MPIEXEC, *sum(ranks, [])[1:]]  # noqa: RUF017


def pids() -> list[int]:
    return [int(path.read_text()) for path in sorted(Path().glob("pid?"))]


def is_running(pid: int) -> bool:
    """A killed process keeps its files and locks until its last thread has released the GPU."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return not ("State:\tZ" in status and "Threads:\t1\n" in status)


@contextmanager
def started(command: list[str]) -> Iterator[subprocess.Popen]:
    with in_background(command) as process:
        try:
            yield process
        finally:
            for pid in filter(is_running, pids()):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def freeze_and_see_the_end(rank: int, job: subprocess.Popen) -> str:
    assert job.poll() is None
    os.kill(pids()[rank], signal.SIGSTOP)
    deadline = time.monotonic() + 5 * TIMEOUT
    assert job.wait(timeout=5 * TIMEOUT) != 0
    while any(map(is_running, pids())):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return Path("job.log").read_text()


@pytest.mark.parametrize("seed", range(FREEZES))
@pytest.mark.parametrize("host_copy", ["always", "never"])
def test_a_frozen_rank_ends_the_job(host_copy: str, seed: int) -> None:
    rank = (seed + (host_copy == "never")) % 2
    arguments = run_arguments(SMALL, ENDLESS, *BUSY, f"checkpoint.host_copy={host_copy}")
    with started(job_of(arguments, "", "")) as job:
        wait_until(checkpoint_steps, job)
        time.sleep(random.Random(f"{host_copy}{seed}").uniform(0, 0.3))
        assert "parallel.timeout" in freeze_and_see_the_end(rank, job)
    last = checkpoint_steps()[-1]
    assert f"finished at step {last + 1}" in run(SMALL, ENDLESS, f"time.max_steps={last + 1}")


def test_a_rank_that_freezes_while_a_read_is_stalled_is_named() -> None:
    run(SMALL)
    arguments = run_arguments(SMALL, ENDLESS, *BUSY)
    with started(job_of(arguments, f"pread:checkpoints:1:{HANG_SECONDS}", "", "")) as job:
        wait_until(lambda: "stalled" in Path("job.log").read_text(), job)
        assert "rank 2: rank 1 has had no heartbeat" in freeze_and_see_the_end(1, job)


@pytest.mark.parametrize("host_copy", ["always", "never", "to read"])
def test_a_device_that_hangs_while_a_file_is_in_use_ends_the_job(host_copy: str) -> None:
    if DEVICE == "gpu":
        pytest.skip("only the CPU's copies can be held up")
    flags = [f"checkpoint.host_copy={host_copy}"]
    if host_copy == "to read":
        run(SMALL)
        flags = []
    block_bytes = 16 * 20 * 12 * 8
    hang = f"memcpy:{block_bytes}:1:{HANG_SECONDS}"
    with started(job_of(run_arguments(SMALL, ENDLESS, *BUSY, *flags), "", hang)) as job:
        wait_until(lambda: "stalled" in Path("job.log").read_text(), job)
        assert job.wait(timeout=5 * TIMEOUT) != 0
    # With a host copy the other rank goes on to an exchange, whose own limit is the shorter.
    cause = "parallel.timeout" if host_copy == "always" else "this rank's device has not answered"
    assert cause in Path("job.log").read_text()


def test_a_stalled_file_system_ends_no_job() -> None:
    run(SMALL)
    on_root = ["write:series.csv:2:1.2", "fsync:statistics/step:1:1.2", "stat:STOP:2:1.2"]
    on_other = ["close:checkpoints/step:1:1.2", "pwrite:checkpoints/step-00000007:1:3"]
    flags = [*BUSY, "time.end=0.12", "output.statistics_interval=0.01", "checkpoint.interval=0.07"]
    arguments = run_arguments(SMALL, *flags, 'output.statistics=["moments"]')
    result = launch(job_of(arguments, " ".join(on_root), " ".join(on_other)))
    assert result.returncode == 0, result.stderr
    assert checkpoint_steps()[-1] == 12
    for stall in on_root + on_other:
        assert "stalled " + stall.rsplit(":", 2)[0] in result.stderr


def test_a_stalled_log_ends_no_job() -> None:
    os.mkfifo("log")
    log = os.open("log", os.O_RDWR | os.O_NONBLOCK)
    to_log = ["sh", "-c", 'echo $$ >pid0; exec "$@" >log', "sh"]
    arguments = run_arguments(SMALL, ENDLESS, *BUSY)
    command = [*MPIEXEC, "-n", "1", *to_log, EXECUTABLE, *arguments, ":", *one_rank(arguments, 1)]
    with started(command) as job:
        wait_until(checkpoint_steps, job)
        with suppress(BlockingIOError):
            while True:
                os.write(log, b".")
        time.sleep(2 * TIMEOUT)
        (OUT / "STOP").touch()
        printed = b""
        while job.poll() is None:
            with suppress(BlockingIOError):
                printed += os.read(log, 1 << 16)
            time.sleep(0.01)
    os.close(log)
    assert job.returncode == 75
    assert b"wrote" in printed.rpartition(b"....")[2]


def test_a_suspended_job_goes_on() -> None:
    with started(job_of(run_arguments(SMALL, ENDLESS, *BUSY), "", "")) as job:
        wait_until(checkpoint_steps, job)
        for pid in pids():
            os.kill(pid, signal.SIGSTOP)
        time.sleep(3 * TIMEOUT)
        rows = rows_written()
        for pid in pids():
            os.kill(pid, signal.SIGCONT)
        wait_until(lambda: rows_written() > rows + 3, job)
        (OUT / "STOP").touch()
        assert job.wait(timeout=HANG_SECONDS) == 75
