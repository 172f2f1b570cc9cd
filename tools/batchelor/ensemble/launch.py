"""Starts an ensemble's members: one after another here, or as the tasks of a Slurm array."""

import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from .._members import FINISHED, RUNNING, Member, state_of, write_whole
from .._program import Refusal

STOPPED_EARLY = 75  # the program's status when it can be resumed
TASKS = "tasks.tsv"


class Here:
    """Runs members in turn. After a signal, the one that is running saves itself and is last."""

    def __init__(self, prefix: list[str]) -> None:
        self.prefix = prefix  # the launcher, if there is one, and the program
        self.interrupted = False
        self.child: subprocess.Popen[bytes] | None = None

    def run(self, members: list[tuple[Member, list[str]]], directory: Path) -> int:
        """Takes each member with its arguments. One that fails does not stop the others."""
        signals = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP)
        caught = [number for number in signals if signal.getsignal(number) != signal.SIG_IGN]
        handlers = {number: signal.signal(number, self._interrupt) for number in caught}
        try:
            statuses = {self._run(member, words, directory) for member, words in members}
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return 1 if 1 in statuses else max(statuses, default=0)

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True
        if self.child:
            self.child.send_signal(signal.SIGUSR1)  # srun would answer TERM by killing the ranks

    def _run(self, member: Member, arguments: list[str], directory: Path) -> int:
        if self.interrupted:
            return STOPPED_EARLY
        output, path = directory / member.name, directory / f"{member.name}.log"
        command = [*self.prefix, "run", *arguments]
        print(f"{member.name}: ", end="", flush=True)
        with path.open("a") as log:
            print(shlex.join(command), file=log, flush=True)
            # Detached from the terminal, it gets Ctrl-C only as the one signal that is passed on.
            self.child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            if self.interrupted:
                self._interrupt()
            status = self.child.wait()
        # The status is not enough, since MPICH's mpiexec exits with 0 after passing a signal on.
        state = state_of(output, member.time)
        if status in (0, STOPPED_EARLY) or state == RUNNING or self.interrupted:
            print(state, flush=True)
            return 0 if state == FINISHED else STOPPED_EARLY
        lines = path.read_text(errors="replace").splitlines()
        cause = next((line for line in reversed(lines) if line.startswith("batchelor: ")), "")
        if "--overwrite" in cause:
            cause += (
                f". But here --overwrite removes every member; to redo this one, remove {output}"
            )
        print(f"failed with status {status}; see {path}\n{cause}".strip(), flush=True)
        return 1


@dataclass(frozen=True)
class SlurmArray:
    """Each task is the site's own job script, which carries one member through a chain of jobs."""

    directory: Path

    @property
    def _name(self) -> str:
        return f"ensemble:{self.directory.resolve()}"

    def queued(self) -> set[int]:
        """The indices of the members whose tasks wait or run."""
        if not (self.directory / TASKS).exists():
            return set()
        command = ["squeue", "--me", "--noheader", "--array", "--format=%K %j"]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise Refusal(f"squeue cannot tell what is queued: {' '.join(result.stderr.split())}")
        rows = (line.partition(" ") for line in result.stdout.splitlines())
        return {int(index) for index, _, name in rows if name == self._name and index.isdecimal()}

    @staticmethod
    def table(tasks: list[list[str]]) -> str:
        """A line of arguments for each member, as the job script reads them."""
        for word in (word for task in tasks for word in task):
            if re.search(r"[\t\n]", word):
                raise Refusal(f"a job cannot be given a tab or a line break, as in {word!r}")
        return "".join("\t".join(task) + "\n" for task in tasks)

    def submit(self, script: Path, table: str, indices: list[int], flags: list[str]) -> int:
        write_whole(self.directory / TASKS, table)
        log = str(self.directory.absolute()).replace("%", "%%") + "/slurm.log"
        command = ["sbatch", f"--output={log}", "--open-mode=append", *flags]
        command += [f"--array={_ranges(indices)}", f"--job-name={self._name}"]
        command += [str(script), "member", str(self.directory.absolute() / TASKS)]
        return 1 if subprocess.call(command) else 0


def _ranges(indices: list[int]) -> str:
    """Such as 0-3,7-7."""
    runs = groupby(enumerate(sorted(indices)), lambda pair: pair[1] - pair[0])
    return ",".join(f"{run[0][1]}-{run[-1][1]}" for run in (list(run) for _, run in runs))
