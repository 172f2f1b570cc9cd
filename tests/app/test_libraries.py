"""What the program asks of OpenMP and of MPI."""

import os
import re
import subprocess
from pathlib import Path

import program
import pytest
from program import ENDLESS, SMALL, rows_written, run, running, wait_until

CORES = sorted(os.sched_getaffinity(0))[:3]


def threads_of(process: subprocess.Popen) -> list[int]:
    return [int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()]


@pytest.fixture
def on_few_cores():
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES)
    yield
    os.sched_setaffinity(0, before)


@pytest.mark.skipif(len(CORES) < 2, reason="this needs two cores")
@pytest.mark.parametrize("binding", ["OMP_PROC_BIND=true", "OMP_PLACES=cores"])
def test_openmp_binds_only_its_own_workers(binding, monkeypatch, on_few_cores):
    monkeypatch.setitem(program.ENVIRONMENT, *binding.split("="))
    with running(SMALL, ENDLESS) as process:
        wait_until(lambda: rows_written() > 0, process)
        masks = []
        for thread in threads_of(process):
            try:
                masks.append(os.sched_getaffinity(thread))
            except ProcessLookupError:  # a thread with one short task
                continue
    assert len(masks) >= 3
    assert masks == [set(CORES)] * len(masks)


@pytest.mark.skipif(len(CORES) < 2, reason="this needs two cores")
@pytest.mark.skipif(program.DEVICE != "cpu", reason="a GPU runs no loops on the cores")
def test_a_second_thread_rests_while_other_programs_fill_the_cores(monkeypatch, on_few_cores):
    monkeypatch.setitem(program.ENVIRONMENT, "OMP_NUM_THREADS", "2")
    monkeypatch.setitem(program.ENVIRONMENT, "OMP_WAIT_POLICY", "passive")
    monkeypatch.delitem(program.ENVIRONMENT, "OMP_DYNAMIC", raising=False)
    last = {}

    # A thread that takes part in the loops goes to sleep after most of them.
    def no_thread_sleeps_with_every_loop():
        rows = rows_written()
        if rows < last.get("rows", 0) + 10:
            return False
        sleeps = 0
        for thread in threads_of(process):
            try:
                status = Path(f"/proc/{process.pid}/task/{thread}/status").read_text()
            except OSError:
                continue
            sleeps += int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1])
        is_calm = bool(last) and sleeps - last["sleeps"] < 20 * (rows - last["rows"])
        last.update(rows=rows, sleeps=sleeps)
        return is_calm

    busy = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in CORES]
    try:
        with running(SMALL, ENDLESS, "output.series_every=1") as process:
            wait_until(no_thread_sleeps_with_every_loop, process)
    finally:
        for other in busy:
            other.kill()
            other.wait()


def test_the_log_names_open_mpis_default_only_under_open_mpi():
    log = run(SMALL)
    timing = (program.OUT / "timing.json").read_text()
    assert ("OMPI_MCA_fcoll=^vulcan" in log) == ("Open MPI" in timing)
