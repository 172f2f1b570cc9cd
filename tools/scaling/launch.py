"""Starts a study's cases: one after another under a launcher, or as Slurm jobs."""

import math
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from study import Case


@dataclass(frozen=True)
class Launcher:
    prefix: list[str]  # mpiexec or srun, with its flags
    program: str
    device: str
    directory: Path

    def command(self, case: Case) -> list[str]:
        return [
            *(*self.prefix, "-n", str(case.ranks)),
            *(self.program, "run", *case.arguments),
            *("--device", self.device, "--output", str(self.directory / case.name)),
        ]

    def file(self, case: Case, suffix: str) -> Path:
        return self.directory / f"{case.name}.{suffix}"

    def run(self, case: Case) -> bool:
        path = self.file(case, "log")
        print(f"running {path}", flush=True)
        with path.open("w") as log:
            print(shlex.join(self.command(case)), file=log, flush=True)
            status = subprocess.call(
                self.command(case), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return status == 0


@dataclass(frozen=True)
class Slurm:
    launcher: Launcher
    ranks_per_node: int
    cores_per_rank: int
    flags: list[str]

    def script(self, case: Case) -> str:
        on_node = min(case.ranks, self.ranks_per_node)
        directives = [
            f"--job-name=scaling-{case.ranks}",
            f"--nodes={math.ceil(case.ranks / on_node)}",
            f"--ntasks={case.ranks}",
            f"--cpus-per-task={self.cores_per_rank}",
            *([f"--gpus-per-node={on_node}"] if self.launcher.device == "gpu" else []),
            "--exclusive",
            "--time=00:15:00",
            f"--output={self.launcher.file(case, 'log')}",
        ]
        lines = [
            "#!/bin/bash",
            *(f"#SBATCH {shlex.quote(directive)}" for directive in directives),
            *([f"#SBATCH {shlex.join(self.flags)}"] if self.flags else []),  # last, so they win
            "export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK",
            shlex.join(self.launcher.command(case)),
        ]
        return "\n".join(lines) + "\n"

    def write(self, case: Case) -> None:
        path = self.launcher.file(case, "sbatch")
        path.write_text(self.script(case))
        print(f"wrote {path}", flush=True)

    def submit(self, case: Case) -> bool:
        return subprocess.call(["sbatch", self.launcher.file(case, "sbatch")]) == 0
