"""A real Slurm of one node. It has no authentication, so it gets a network namespace of its own."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from campaign import HANG_SECONDS, wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
PROGRAMS = ["slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip"]
NETWORK = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo"

# The GPUs are only names, so that Slurm accepts the scripts' requests as they stand.
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MailProg=/bin/true
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={state}/controller
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
GresTypes=gpu
NodeName=localhost CPUs=16 Gres=gpu:4
PartitionName=p Nodes=localhost Default=YES
"""


def why_no_slurm() -> str | None:
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"there is no {', '.join(missing)}"
    command = ["unshare", "-n", "sh", "-c", NETWORK]
    trial = subprocess.run(command, env={"PATH": PATH}, capture_output=True, text=True)
    return f"unshare -n was refused: {trial.stderr.strip()}" if trial.returncode else None


@dataclass
class Slurm:
    state: Path
    holder: int  # a process in the namespace

    def inside(self, *command: str) -> list[str]:
        settings = [f"PATH={PATH}", f"SLURM_CONF={self.state / 'slurm.conf'}"]
        return ["nsenter", f"--net=/proc/{self.holder}/ns/net", "env", *settings, *command]

    def __call__(self, *command: str) -> str:
        result = subprocess.run(
            self.inside(*command), capture_output=True, text=True, timeout=HANG_SECONDS
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def submit(self, *arguments: str) -> str:
        """On two ranks of one thread."""
        size = ["--nodes=1", "--ntasks-per-node=2", "--cpus-per-task=1"]
        return self("sbatch", "--parsable", "--output=log", *size, *arguments)

    def state_of(self, job: str) -> str:
        return self("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")

    def await_rest(self, job: str) -> str:
        """The state of a job that has started, once it has ended or is back in the queue."""
        wait_until(lambda: self.state_of(job) not in ("RUNNING", "COMPLETING"), pause=0.2)
        return self.state_of(job)

    def await_empty_queue(self) -> None:
        wait_until(lambda: not self("squeue", "--noheader"), pause=0.2)

    def cancel_all(self) -> None:
        self("scancel", "--partition=p")
        self.await_empty_queue()


@contextmanager
def one_node_slurm(state: Path) -> Iterator[Slurm]:
    for folder in ("controller", "spool"):
        (state / folder).mkdir()
    for number in range(4):
        (state / f"gpu{number}").symlink_to("/dev/null")
    (state / "slurm.conf").write_text(CONFIGURATION.format(state=state))
    (state / "gres.conf").write_text(f"Name=gpu File={state}/gpu[0-3]\n")

    with ExitStack() as stack:

        def start(command: list[str], **streams: object) -> subprocess.Popen:
            process = subprocess.Popen(command, env={"PATH": PATH}, **streams)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        hold = ["unshare", "-n", "sh", "-c", f"{NETWORK} && echo ready && exec cat"]
        holder = start(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"ready\n"
        slurm = Slurm(state, holder.pid)
        log = stack.enter_context((state / "daemons.log").open("a"))
        start(slurm.inside("slurmctld", "-D"), stdout=log, stderr=log)
        start(slurm.inside("slurmd", "-D", "-N", "localhost"), stdout=log, stderr=log)
        wait_until(lambda: slurm("sinfo", "--noheader", "--format=%T") == "idle", pause=0.2)
        yield slurm
