"""What both scripts decide, with mocks for the scheduler, the launcher and the solver."""

import os
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from campaign import EXECUTABLE, HANG_SECONDS, lines, set_site, wait_until, write_program

SOLVER = """
printf '%s\\n' "$@" >arguments
echo "${CUDA_VISIBLE_DEVICES:-}" >gpus
mkdir -p "${@: -1}"
cause=${CAUSE:-'"SIGUSR1"'}
[[ -n ${CRASH:-} ]] || cat >"${@: -1}/timing.json" <<END
  "warm_up_steps": 2,
  "steps": ${STEPS:-10},
  "stopped_by": $cause,
END
if [[ -n ${AWAIT_SIGNAL:-} ]]; then
  trap 'sleep 0.05; echo saved >checkpoint; exit "${STATUS:-75}"' USR1
  echo ready >ready
  for _ in {1..6000}; do sleep 0.02; done
fi
exit "${STATUS:-75}"
"""
RESUBMIT = '[[ -z ${QUEUE_FULL:-} ]] && echo "$(basename "$0") $* ${JOB:-}" >>resubmitted'
MOCKS = {
    "batchelor": SOLVER,
    "srun": 'while [[ $1 == -* ]]; do echo "$1" >>launched; shift; done; exec "$@"',
    "mpiexec": 'echo "$1 $2" >>launched; exec "${@:3}"',
    "squeue": '[[ $* == *%L ]] && echo "${LEFT:-11:59:58}" || echo "${STATE:-RUNNING}"',
    "qstat": 'echo "    Resource_List.ncpus = 32"; echo "    Resource_List.walltime = 108:09:00"',
    "scontrol": RESUBMIT,
    "qsub": RESUBMIT,
}
RUN = "run deck.toml --output 'runs/my dye'"


@dataclass
class Scheduler:
    name: str

    def start(self, line: str, **environment: str) -> subprocess.Popen:
        """Runs a copy of the script, away from its folder. PBS starts it in another directory."""
        spooled = shutil.copy(f"jobs/{self.name}.sh", Path.cwd().parent / "script")
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "0,1,2,3", **environment}
        environment["PATH"] = f"{Path.cwd() / 'bin'}:{os.environ['PATH']}"
        if self.name == "slurm":
            command, directory = [spooled, *shlex.split(line)], "."
            environment |= {"SLURM_JOB_ID": "17", "SLURM_NTASKS": "8", "SLURM_CPUS_PER_TASK": "4"}
        else:
            command, directory = [spooled], ".."
            Path("nodes").write_text("localhost\n" * 8)
            environment |= {"PBS_JOBID": "17.pbs", "PBS_NODEFILE": "nodes", "JOB": line}
            environment["PBS_O_WORKDIR"] = str(Path.cwd())
        with open("log", "w") as log:
            return subprocess.Popen(command, cwd=directory, env=environment, stderr=log)

    def run(self, line: str, **environment: str) -> int:
        return self.start(line, **environment).wait(HANG_SECONDS)

    def run_and_signal(self, number: int, **environment: str) -> int:
        Path("ready").unlink(missing_ok=True)
        job = self.start(RUN, AWAIT_SIGNAL="yes", **environment)
        wait_until(lambda: lines("ready"))
        job.send_signal(number)
        return job.wait(HANG_SECONDS)


@pytest.fixture(autouse=True)
def mocks(beside_a_copy_of_jobs: None) -> None:
    for name, text in MOCKS.items():
        write_program(f"bin/{name}", text)


@pytest.fixture(params=["slurm", "pbs"])
def scheduler(request: pytest.FixtureRequest) -> Scheduler:
    return Scheduler(request.param)


def test_status_75_queues_the_same_job_again(scheduler: Scheduler) -> None:
    line = f"{RUN} --set 'parallel.layout=[1, 2, 4]' --from '$a *.h5'"
    assert scheduler.run(line) == 0
    assert lines("arguments")[3:] == [
        *("deck.toml", "--set", "parallel.layout=[1, 2, 4]", "--from", "$a *.h5"),
        *("--device", "gpu", "--output", "runs/my dye"),
    ]
    launched, resubmitted = {
        "slurm": ("--cpus-per-task=4", "scontrol requeue 17 "),
        "pbs": ("-n 8", f"qsub -v JOB ./jobs/pbs.sh {line}"),
    }[scheduler.name]
    assert (lines("launched"), lines("resubmitted")) == ([launched], [resubmitted])


@pytest.mark.parametrize("status", [0, 1, 2, 137])
def test_any_other_status_ends_the_chain(scheduler: Scheduler, status: int) -> None:
    assert scheduler.run(RUN, STATUS=str(status)) == status
    assert not lines("resubmitted")


def test_pbs_chains_the_real_program_under_mpiexec() -> None:
    launcher = os.environ.get("MPIEXEC", "mpiexec")
    for mock in ("batchelor", "mpiexec"):
        Path("bin", mock).unlink()
    # A launcher that saw the mock's variables would look for a real PBS.
    write_program("launch", f'unset "${{!PBS_@}}"; exec {launcher} -n 2 "${{@:3}}"')
    set_site(program=shlex.quote(EXECUTABLE), launcher="(./launch)")
    line = "run jobs/acceptance.toml --set grid.points=8 --device cpu --output out"
    job = Scheduler("pbs").start(line, OMP_NUM_THREADS="1")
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
