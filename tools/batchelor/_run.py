"""An output directory, which may belong to a run that is still going."""

import math
import os
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ._errors import InputError, NotRecorded, reading
from ._samples import numbered_files, read_attributes, read_samples
from ._tracers import read_tracers


class Run:
    """The output directory of `batchelor run` or `batchelor analyze`.

    Each call reads the files as they are then. A window includes both its ends.
    """

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory)
        if not self.directory.is_dir():
            raise InputError(f"{directory}: no such directory")
        if not any((self.directory / name).exists() for name in ("series.csv", "statistics")):
            raise InputError(f"{directory}: not a run: it has no series.csv and no statistics")

    def __repr__(self) -> str:
        return f"Run({str(self.directory)!r})"

    @cached_property
    def deck(self) -> dict[str, Any]:
        """The run's deck, with every default filled in."""
        path = self.directory / "deck.toml"
        with reading(path):
            return tomllib.loads(path.read_text("utf-8"))

    def series(self, start: float = -math.inf, end: float = math.inf) -> xr.Dataset:
        """The columns of series.csv along `time`. A scalar's are NaN until it starts."""
        path = self.directory / "series.csv"
        with reading(path):
            # What follows the last newline is a row that is still being written.
            lines = path.read_text("utf-8").split("\n")[:-1]
            if len(lines) < 2:
                raise InputError(f"{path}: there are no rows yet")
            table = np.loadtxt(lines[1:], delimiter=",", ndmin=2)
            columns = dict(zip(lines[0].split(","), table.T, strict=True))
            time, step = columns.pop("time"), columns.pop("step").astype(np.int64)
        waiting = {name: values == 0 for name, values in columns.items() if "." in name}
        for name in waiting:
            columns[name][waiting.get(f"{name.split('.')[0]}.batchelor_scale", False)] = np.nan
        inside = [_within(t, start, end) for t in time]
        if not any(inside):
            raise InputError(f"{path}: {_empty_window('row', start, end, time[0], time[-1])}")
        variables = {name: ("time", values) for name, values in columns.items()}
        return xr.Dataset(variables, {"time": time, "step": ("time", step)}).isel(time=inside)

    def statistics(self, group: str, start: float = -math.inf, end: float = math.inf) -> xr.Dataset:
        """The datasets of one HDF5 group, such as "scalars/dye/theta_pdf", along `time`."""
        data = read_samples(samples_of(self, group, start, end), group)
        if not data.data_vars:
            raise NotRecorded(f"{self.directory}: no dataset was recorded directly in {group}")
        return data

    def tracers(
        self,
        start: float = -math.inf,
        end: float = math.inf,
        identities: slice | ArrayLike = slice(None),
    ) -> xr.Dataset:
        """`position`, `velocity` and each scalar's `NAME.theta`, along `time` and `identity`."""
        paths = _files_of(self, "tracers", "tracers", start, end, "output.tracer_interval")
        return read_tracers(paths, identities)

    def fields(self, group: str, step: int | None = None) -> xr.Dataset:
        """The group "velocity" or "scalars/NAME" of the newest checkpoint or snapshot, or a step's.

        Values are read as they are indexed, and the file stays open until the result is closed.
        """
        paths = numbered_files(self.directory / "snapshots")
        paths |= numbered_files(self.directory / "checkpoints")
        if not paths:
            raise NotRecorded(f"{self.directory}: there is no checkpoint or snapshot")
        if step is not None and step not in paths:
            steps = ", ".join(map(str, sorted(paths)))
            raise NotRecorded(f"{self.directory}: no fields at step {step}, only at {steps}")
        path = paths[max(paths) if step is None else step]
        with reading(path):
            with h5py.File(path) as file:
                if f"{group}/x" not in file:
                    raise NotRecorded(f"{path}: there are no fields in {group}")
                attributes = read_attributes(file) | read_attributes(file[group])
            data = xr.open_dataset(path, engine="h5netcdf", group=group)
        data.attrs = attributes
        return data


def samples_of(run: Run, group: str, start: float, end: float) -> list[Path]:
    keys = "output.statistics and output.statistics_interval"
    # A pair is missing whenever its grids differ. An average must not span that time unawares.
    kind, *names = group.strip("/").split("/")
    has_deck = (run.directory / "deck.toml").exists()  # `analyze` writes none
    scalars = run.deck.get("scalars", {}) if kind == "pairs" and has_deck else {}
    may_part = any(scalars.get(name, {}).get("refine") == "auto" for name in names[:2])
    return _files_of(run, "statistics", group, start, end, keys, keep_gaps=may_part)


def _files_of(
    run: Run, folder: str, group: str, start: float, end: float, keys: str, keep_gaps: bool = False
) -> list[Path]:
    """The files in a window that hold a group, at least one; and those between, if asked."""
    paths, times = list(numbered_files(run.directory / folder).values()), {}
    for index, path in enumerate(paths):
        with reading(path), h5py.File(path) as file:
            if isinstance(file.get(group), h5py.Group):
                times[index] = float(file.attrs["time"])
    if not times:
        raise NotRecorded(f"{run.directory}: the group {group} was not recorded; see {keys}")
    inside = [index for index, time in times.items() if _within(time, start, end)]
    if not inside:
        first, last = min(times.values()), max(times.values())
        cause = _empty_window(f"sample of {group}", start, end, first, last)
        raise NotRecorded(f"{run.directory}: {cause}")
    return [
        paths[index]
        for index in range(inside[0], inside[-1] + 1)
        if index in inside or (keep_gaps and index not in times)
    ]


def _within(time: float, start: float, end: float) -> bool:
    slack = 1e-9 * abs(time)  # a sum of steps misses a round time
    return bool(start - slack <= time <= end + slack)


def _empty_window(what: str, start: float, end: float, first: float, last: float) -> str:
    return f"no {what} lies in the window {start:g} to {end:g}; they span {first:g} to {last:g}"
