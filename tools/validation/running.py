"""Runs the decks of inputs/validation/, each to its end, and does nothing for those that are."""

import json
import math
import re
import shlex
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from batchelor import InputError, Run
from batchelor._averaging import Array
from batchelor._errors import reading
from batchelor._files import numbered_files
from batchelor._hdf5 import open_file

from .jobs import COMPARED, JOBS, Changes, Job

DECKS = Path(__file__).parents[2] / "inputs" / "validation"
PLANES = "planes.npz"
ERRORS = "errors.json"
FINER = "finer"  # the scalar from which the others' errors are measured
# The decks of each case. Each goes on from the last checkpoint of the one before.
STAGES = {
    "taylor-green": ("taylor-green",),
    "schmidt": ("spin-up", "schmidt"),
    "refine": ("spin-up", "refine"),
    "long-steps": ("long-steps-spin-up", "long-steps"),
    "high-schmidt": ("high-schmidt-spin-up", "high-schmidt"),
    "high-reynolds": ("high-reynolds-spin-up", "high-reynolds-transient", "high-reynolds"),
}
STUDIES = ("high-schmidt", "high-reynolds")  # their last stages write no checkpoint
GRIDS = ("auto", "refine-2", "refine-3", "refine-4", "refine-6", "refine-8")


@dataclass(frozen=True)
class Runner:
    program: str
    directory: Path
    overrides: list[str]
    coarsen: int
    shorten: float
    once: bool
    grids: list[str]

    def run(self, case: str) -> None:
        if case == "adaptive":
            self._time_grids(case)
            return
        if case in JOBS:
            self._run_jobs(case)
            return
        if not (case in STUDIES and _is_skipped(self.directory / case)):
            self._finish(Job(STAGES[case][0], STAGES[case][0]))
            for before, deck in pairwise(STAGES[case]):
                self._finish(Job(deck, deck, start=before))
        if case == "schmidt":
            self._save_planes(case)
        if case == "long-steps":
            save_errors(self._last_checkpoint(case), self.directory / case)

    def _run_jobs(self, case: str) -> None:
        for job in JOBS[case]:
            if not _is_skipped(self.directory / job.name):
                self._finish(job)
        for state in COMPARED if case == "buoyant-steps" else ():
            exact = self._last_checkpoint(f"{state}-runge-kutta")
            for name in (f"{state}-long", f"{state}-shorter"):
                save_velocity_error(self._last_checkpoint(name), exact, self.directory / name)

    def _time_grids(self, deck: str) -> None:
        """These have no checkpoints, so one that was stopped starts again, and is not chained."""
        for grid, overrides in {grid: _grid_overrides(grid) for grid in self.grids}.items():
            output = self.directory / deck / grid
            if not _is_skipped(output):
                self._call(*self._arguments(Job(deck, deck), output, overrides))

    def _arguments(self, job: Job, output: Path, own: list[str]) -> list[str]:
        arguments = ["run", str(DECKS / f"{job.deck}.toml"), "--output", str(output)]
        changes = job.changes | self._scaled(job)
        overrides = [f"{key}={json.dumps(value)}" for key, value in changes.items()]
        for override in [*overrides, *self.overrides, *own]:
            arguments += ["--set", override]
        return arguments + (["--from", str(self._last_checkpoint(job.start))] if job.start else [])

    def _finish(self, job: Job) -> None:
        output = self.directory / job.name
        while True:
            try:
                return self._call(*self._arguments(job, output, []))
            except subprocess.CalledProcessError as error:
                if error.returncode != 75 or self.once or not _ran_out_of_time(output):
                    raise

    def _scaled(self, job: Job) -> Changes:
        """For a smaller, shorter case. Forced turbulence keeps its kmax η, and so do fingers."""
        settings = _settings(job)
        grid = settings["grid"]
        values = {"grid.points": (np.array(grid["points"]) // self.coarsen).tolist()}
        if "dt" in settings["time"]:
            values["time.dt"] = settings["time"]["dt"] * self.coarsen
        elif "length" in grid:
            values["grid.length"] = (np.array(grid["length"]) / self.coarsen).tolist()
        else:
            values["flow.viscosity"] = settings["flow"]["viscosity"] * self.coarsen ** (4 / 3)
        values["time.end"] = settings["time"]["end"] / self.shorten
        for name, scalar in settings.get("scalars", {}).items():
            values[f"scalars.{name}.start_time"] = scalar.get("start_time", 0) / self.shorten
        output = settings.get("output", {})
        if (interval := output.get("statistics_interval", "none")) != "none":
            values["output.statistics_interval"] = interval / self.shorten
        for group, interval in output.get("statistics_intervals", {}).items():
            values[f"output.statistics_intervals.{group}"] = interval / self.shorten
        if job.deck == "adaptive":  # its rows stay as close in time
            values["output.series_every"] = -(output["series_every"] // -self.coarsen)
        return values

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


def _settings(job: Job) -> dict[str, Any]:
    settings = tomllib.loads((DECKS / f"{job.deck}.toml").read_text())
    for key, value in job.changes.items():
        *tables, name = key.split(".")
        reduce(lambda table, part: table.setdefault(part, {}), tables, settings)[name] = value
    return settings


def save_velocity_error(checkpoint: Path, exact: Path, directory: Path) -> None:
    """The r.m.s. difference between two velocities, over the r.m.s. of the second."""

    def modes(path: Path) -> Array:
        with reading(path), open_file(path) as file:
            stored: Array = file["restart/velocity_modes"][()]
        stored[:, :, :6] /= math.sqrt(2)  # the modes with m_x = 0 have no unstored conjugates
        return stored

    found, expected = modes(checkpoint), modes(exact)
    error = float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
    (directory / ERRORS).write_text(json.dumps({"velocity": error}) + "\n", "utf-8")


def save_errors(checkpoint: Path, directory: Path) -> None:
    """Compares the fields now, so that assessing the case needs no checkpoint."""
    with reading(checkpoint), open_file(checkpoint) as file:
        fields = {name: group["theta"] for name, group in file["scalars"].items()}
        finer = fields.pop(FINER)
        errors = {name: rms_error(theta, finer) for name, theta in fields.items()}
    (directory / ERRORS).write_text(json.dumps(errors, indent=2) + "\n", "utf-8")


def rms_error(theta: h5py.Dataset, finer: h5py.Dataset) -> float:
    """The r.m.s. difference at the points that two grids share, over the finer field's r.m.s."""
    stride, left_over = divmod(len(finer), len(theta))
    if left_over:
        raise InputError(f"the refine of scalar {FINER} must be a multiple of the others'")
    # HDF5 reads a whole plane much faster than every other point of it.
    exact = np.array([finer[z][::stride, ::stride].copy() for z in range(0, len(finer), stride)])
    return float(np.sqrt(np.mean((theta[()] - exact) ** 2) / exact.var()))


def _grid_overrides(grid: str) -> list[str]:
    if grid == "auto":
        return []
    if match := re.fullmatch(r"auto-(\d[\d.e-]*)", grid):
        return [f"scalars.dye.refine_tolerance={match[1]}"]
    if match := re.fullmatch(r"refine-(\d+)", grid):
        # Their resolution maps would be most of the archive.
        return [f"scalars.dye.refine={match[1]}", 'output.statistics=["moments"]']
    raise InputError(f"{grid} is no grid; there are auto, auto-TOLERANCE and refine-N")


def is_complete(output: Path) -> bool:
    path = output / "timing.json"
    with reading(path):
        return path.exists() and json.loads(path.read_text("utf-8"))["stopped_by"] is None


def complete_run(directory: Path) -> Run:
    if not is_complete(directory):
        raise InputError(f"{directory}: the run is not complete")
    return Run(directory)


def _is_skipped(output: Path) -> bool:
    """The program would refuse to resume a complete run that has no checkpoint."""
    if complete := is_complete(output):
        print(f"{output} is complete; remove it to run it again", flush=True)
    return complete


def _ran_out_of_time(output: Path) -> bool:
    """A signal or a STOP file ends the chain, and so does a limit too short for a step."""
    timing = json.loads((output / "timing.json").read_text())
    return bool(timing["stopped_by"] == "time.wall_limit" and timing["steps"] > 0)
