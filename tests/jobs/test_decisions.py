"""What both scripts decide, with mocks for the scheduler, the launcher and the solver."""

import os
import shlex
import signal
from pathlib import Path

import pytest
from campaign import EXECUTABLE, HANG_SECONDS, lines, set_site, wait_until, write_program
from mocks import RUN, Scheduler


def test_status_75_queues_the_same_job_again(scheduler: Scheduler) -> None:
    line = f"{RUN} --set 'parallel.layout=[1, 2, 4]' --from '$a *.h5'"
    assert scheduler.run(line) == 0
    assert lines("arguments")[3:] == [
        *("deck.toml", "--set", "parallel.layout=[1, 2, 4]", "--from", "$a *.h5"),
        *("--device", "gpu", "--output", "runs/my dye"),
    ]
    launched, resubmitted = {
        "slurm": (["--wait=120", "--cpus-per-task=4"], "scontrol requeue 17 "),
        "pbs": (["-n 8"], f"qsub -v JOB ./jobs/pbs.sh {line}"),
    }[scheduler.name]
    assert (lines("launched"), lines("resubmitted")) == (launched, [resubmitted])


@pytest.mark.parametrize("status", [0, 1, 2, 137])
def test_any_other_status_ends_the_chain(scheduler: Scheduler, status: int) -> None:
    assert scheduler.run(RUN, STATUS=str(status)) == status
    assert not lines("resubmitted")


def test_a_task_of_an_array_runs_its_member_and_requeues_only_itself() -> None:
    Path("tasks").write_text("a.toml\t--output\ta\nb.toml\t--set\tc=[1, '$d']\t--output\tmy b\n")
    array = {"SLURM_ARRAY_JOB_ID": "17", "SLURM_ARRAY_TASK_ID": "1"}
    assert Scheduler("slurm").run("member tasks", **array) == 0
    assert lines("arguments")[3:] == [
        *("b.toml", "--set", "c=[1, '$d']", "--device", "gpu", "--output", "my b")
    ]
    assert lines("resubmitted") == ["scontrol requeue 17_1 "]
    assert lines("my b.log") == ["job 17_1: resubmitting"]


def test_pbs_chains_the_real_program_under_mpiexec() -> None:
    launcher = os.environ.get("MPIEXEC", "mpiexec")
    scheduler = Scheduler("pbs")
    for mock in ("batchelor", "mpiexec"):
        Path("bin", mock).unlink()
    # A launcher that saw the mock's variables would look for a real PBS.
    write_program("launch", f'unset "${{!PBS_@}}"; exec {launcher} -n 2 "${{@:3}}"')
    set_site(program=shlex.quote(EXECUTABLE), launcher="(./launch)")
    line = "run jobs/acceptance.toml --set grid.points=8 --device cpu --output out"
    job = scheduler.start(line, OMP_NUM_THREADS="1")
    try:
        wait_until(lambda: len(lines("out/series.csv")) > 2)
    finally:
        job.send_signal(signal.SIGUSR1)
    assert job.wait(HANG_SECONDS) == 0
    assert len(lines("resubmitted")) == len(list(Path("out/checkpoints").iterdir())) == 1


def test_stop_ends_the_chain(scheduler: Scheduler) -> None:
    Path("out").mkdir()
    Path("out/STOP").touch()
    assert scheduler.run("run deck.toml --output=out") == 75
    assert "out/STOP exists" in lines("log")[-1]
    assert not lines("resubmitted")


def test_a_job_of_no_steps_ends_the_chain(scheduler: Scheduler) -> None:
    assert scheduler.run(RUN, STEPS="0") == 75
    assert "advanced no step" in lines("log")[-1]
    assert not lines("resubmitted")


def test_usr1_is_passed_on_and_the_chain_goes_on(scheduler: Scheduler) -> None:
    assert scheduler.run_and_signal(signal.SIGUSR1) == 0
    assert lines("checkpoint") and len(lines("resubmitted")) == 1


def test_a_launcher_that_answers_a_signal_with_0_is_not_believed(scheduler: Scheduler) -> None:
    assert scheduler.run_and_signal(signal.SIGUSR1, STATUS="0") == 0
    assert len(lines("resubmitted")) == 1
    assert scheduler.run_and_signal(signal.SIGUSR1, STATUS="0", CRASH="yes") == 1
    assert scheduler.run_and_signal(signal.SIGUSR1, STATUS="0", CAUSE="null") == 0
    assert len(lines("resubmitted")) == 1


def test_a_cancelled_job_saves_its_work_and_ends_the_chain(scheduler: Scheduler) -> None:
    assert scheduler.run_and_signal(signal.SIGTERM) == 75
    assert "cancelled" in lines("log")[-1]
    assert lines("checkpoint") and not lines("resubmitted")


def test_slurm_does_not_requeue_a_job_whose_term_is_still_on_its_way() -> None:
    assert Scheduler("slurm").run(RUN, STATE="COMPLETING") == 1
    assert not lines("resubmitted")


def test_a_refused_resubmission_is_a_failure(scheduler: Scheduler) -> None:
    assert scheduler.run(RUN, QUEUE_FULL="yes") == 1
    assert "not resubmitted" in lines("log")[-1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{RUN} --overwrite", "--overwrite is refused"),
        (f"{RUN} --overwrite=true", "--overwrite is refused"),
        ("run deck.toml", "give --output"),
        ("run deck.toml --output", "give --output"),
        ("deck.toml --output out", "either `accept` or `run"),
        ("accept --points 40", "--points must be"),
        ("accept --points=16", "--points must be"),
        ("accept --points", "--points must be"),
        ("member tasks.tsv", "needs a task of an array"),
        ("", "either `accept` or `run"),
    ],
)
def test_bad_jobs_launch_nothing(scheduler: Scheduler, line: str, cause: str) -> None:
    assert scheduler.run(line) == 2
    assert cause in lines("log")[-1]
    assert not lines("launched")


@pytest.mark.parametrize("flag", ["--device cpu", "--device=cpu"])
def test_the_device_is_the_gpu_unless_told_otherwise(scheduler: Scheduler, flag: str) -> None:
    scheduler.run(f"{RUN} {flag}")
    assert lines("arguments")[3:] == ["deck.toml", "--device", "cpu", "--output", "runs/my dye"]


def test_ranks_see_all_gpus_in_the_order_of_the_site(scheduler: Scheduler) -> None:
    scheduler.run(RUN)
    assert lines("gpus") == ["0,1,2,3"]
    set_site(gpu_order="3,2,1,0")
    scheduler.run(RUN)
    assert lines("gpus") == ["3,2,1,0"]


@pytest.mark.parametrize(
    ("left", "overrides"),
    [
        ("1-02:03:04", ["--set", 'time.wall_limit="1-02:03:04"']),
        ("11:59:58", ["--set", 'time.wall_limit="11:59:58"']),
        ("9:08", ["--set", "time.wall_limit=548"]),
        ("UNLIMITED", []),
    ],
)
def test_the_time_that_slurm_has_left_is_the_limit(left: str, overrides: list[str]) -> None:
    Scheduler("slurm").run(RUN, LEFT=left)
    assert lines("arguments")[:-4] == ["run", *overrides, "deck.toml"]


def test_the_walltime_of_pbs_less_the_time_spent_is_the_limit() -> None:
    set_site(gpu_order="; SECONDS=1000")  # as if the site's modules had taken that long
    Scheduler("pbs").run(RUN)
    key, seconds = lines("arguments")[2].split("=")
    assert key == "time.wall_limit"
    assert 0 <= 108 * 3600 + 9 * 60 - 1000 - int(seconds) < HANG_SECONDS
