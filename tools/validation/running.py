"""Runs the decks of inputs/validation/, each to its end, and does nothing for those that are."""

import json
import shlex
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from batchelor import InputError, Run
from batchelor._samples import numbered_files

DECKS = Path(__file__).parents[2] / "inputs" / "validation"
PLANES = "planes.npz"


@dataclass(frozen=True)
class Runner:
    program: str
    directory: Path
    overrides: list[str]
    coarsen: int
    shorten: float
    once: bool

    def run(self, case: str) -> None:
        if case == "taylor-green":
            self._finish(case)
            return
        self._finish("spin-up")
        self._finish(case, "--from", str(self._last_checkpoint("spin-up")))
        if case == "schmidt":
            self._save_planes(case)

    def _finish(self, deck: str, *flags: str) -> None:
        output = self.directory / deck
        arguments = ["run", str(DECKS / f"{deck}.toml"), "--output", str(output), *flags]
        for override in [*self._scaled(deck), *self.overrides]:
            arguments += ["--set", override]
        while True:
            try:
                return self._call(*arguments)
            except subprocess.CalledProcessError as error:
                if error.returncode != 75 or self.once or not _ran_out_of_time(output):
                    raise

    def _scaled(self, deck: str) -> list[str]:
        """Overrides for a smaller, shorter case. Forced turbulence keeps its kmax η."""
        settings = tomllib.loads((DECKS / f"{deck}.toml").read_text())
        values = {"grid.points": settings["grid"]["points"] // self.coarsen}
        if "dt" in settings["time"]:
            values["time.dt"] = settings["time"]["dt"] * self.coarsen
        else:
            values["flow.viscosity"] = settings["flow"]["viscosity"] * self.coarsen ** (4 / 3)
        values["time.end"] = settings["time"]["end"] / self.shorten
        for name, scalar in settings.get("scalars", {}).items():
            values[f"scalars.{name}.start_time"] = scalar.get("start_time", 0) / self.shorten
        if interval := settings.get("output", {}).get("statistics_interval"):
            values["output.statistics_interval"] = interval / self.shorten
        return [f"{key}={value}" for key, value in values.items()]

    def _call(self, *arguments: str) -> None:
        command = [*shlex.split(self.program), *arguments]
        print("+", shlex.join(command), flush=True)
        subprocess.run(command, check=True)

    def _last_checkpoint(self, deck: str) -> Path:
        paths = numbered_files(self.directory / deck / "checkpoints")
        if not paths:
            raise InputError(f"{self.directory / deck}: there is no checkpoint to go on from")
        return paths[max(paths)]

    def _save_planes(self, deck: str) -> None:
        """One small cut of the last scalar. Cuts in every sample would make the results large."""
        run = Run(self.directory / deck)
        checkpoint = str(self._last_checkpoint(deck))
        with tempfile.TemporaryDirectory(dir=self.directory) as scratch:
            self._call("analyze", checkpoint, "--output", scratch, "--statistics", "cuts")
            cuts = Run(scratch).statistics(f"scalars/{list(run.deck['scalars'])[-1]}/cuts")
        names = ("time", "x", "z", "theta_y", "dissipation_y")
        planes = {name: cuts[name].squeeze().to_numpy().astype(np.float32) for name in names}
        np.savez(run.directory / PLANES, **planes)  # type: ignore[arg-type]


def _ran_out_of_time(output: Path) -> bool:
    """A signal or a STOP file ends the chain, and so does a limit too short for a step."""
    timing = json.loads((output / "timing.json").read_text())
    return bool(timing["stopped_by"] == "time.wall_limit" and timing["steps"] > 0)
