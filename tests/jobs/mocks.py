"""Mocks for the scheduler, the launcher and the solver."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from campaign import HANG_SECONDS, lines, wait_until, write_program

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
    """Its jobs have eight ranks on four nodes."""

    name: str

    def __post_init__(self) -> None:
        for name, text in MOCKS.items():
            write_program(f"bin/{name}", text)
        Path("nodes").write_text("".join(f"node{rank // 2}\n" for rank in range(8)))

    def start(self, line: str, **environment: str) -> subprocess.Popen:
        """Runs a copy of the script, away from its folder. PBS starts it in another directory."""
        spooled = shutil.copy(f"jobs/{self.name}.sh", Path.cwd().parent / "script")
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "0,1,2,3", **environment}
        environment["PATH"] = f"{Path.cwd() / 'bin'}:{os.environ['PATH']}"
        if self.name == "slurm":
            command, directory = [spooled, *shlex.split(line)], "."
            environment |= {"SLURM_JOB_ID": "17", "SLURM_CPUS_PER_TASK": "4"}
            # Like Slurm 23.02.3, this gives no SLURM_NTASKS.
            environment |= {"SLURM_JOB_NUM_NODES": "4", "SLURM_NTASKS_PER_NODE": "2"}
        else:
            command, directory = [spooled], ".."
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
