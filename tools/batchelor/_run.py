"""An output directory, which may belong to a run that is still going."""

import math
import os
import re
import resource
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ._arguments import empty_window, group_path, number, shown, within
from ._averaging import Average
from ._errors import InputError, NotRecorded, reading
from ._files import Record, bytes_of_group, numbered_files, read_folder
from ._hdf5 import open_file, open_group
from ._mixing import SORTED, buoyant_scalars, series_averages, sorted_averages
from ._pairs import why_no_pair
from ._probes import by_probe
from ._samples import read_attributes, stack_samples
from ._series import missing_rows, read_series
from ._tiles import is_in_tiles, open_tiles
from ._tracers import read_paths

STEPS_LISTED = 12
LARGE_GROUPS = ("/cuts", "/axisymmetric_spectra")


class Run:
    """The output directory of `batchelor run` or `batchelor analyze`.

    Each call reads the files as they are then. A window includes both its ends.
    """

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        try:
            self.directory = Path(directory)
        except TypeError:
            raise InputError(f"directory must be a path, not {shown(directory)}") from None
        with reading(self.directory):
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
        """The columns of series.csv along `time`. A scalar's are NaN until it starts.

        It warns if the window lacks rows because the solver has set a series aside.
        """
        start, end = number("start", start), number("end", end)
        rows, caveat = rows_within(self, read_series(self.directory / "series.csv"), start, end)
        if caveat:
            warnings.warn(caveat, stacklevel=2)
        return rows

    def statistics(self, group: str, start: float = -math.inf, end: float = math.inf) -> xr.Dataset:
        """The datasets of one HDF5 group, such as "scalars/dye/theta_pdf", along `time`."""
        group = group_path(group, "scalars/dye")
        start, end = number("start", start), number("end", end)
        data = stack_samples(read_group(self, group, start, end), group)
        if not data.data_vars:
            raise NotRecorded(f"{self.directory}: no dataset was recorded directly in {group}")
        with suppress(InputError):  # the samples need no series, and `analyze` writes none
            return with_spans(data, lambda: read_series(self.directory / "series.csv"))
        return data

    def mixing(self, start: float = -math.inf, end: float = math.inf) -> Average[xr.Dataset]:
        """The eddy diffusivities, the flux ratio, the mixing efficiency and the like, with errors.

        Each ratio is that of the means over the window. What does not apply to the run is absent.
        """
        series = self.series(start, end)
        with reading(self.directory / "deck.toml"):
            found = series_averages(self.deck, series)
            is_buoyant = bool(buoyant_scalars(self.deck))
        if is_buoyant:
            with suppress(NotRecorded):
                if set(SORTED) <= set(samples := self.statistics("velocity", start, end)):
                    found |= sorted_averages(samples)
        if not found:
            raise NotRecorded(
                f"{self.directory}: there is no measure of mixing, since no scalar has a mean"
                " gradient and the group potential_energy has no samples in the window"
            )
        return Average(
            *(
                xr.Dataset({name: getattr(value, part.name) for name, value in found.items()})
                for part in fields(Average)
            )
        )

    def probes(self, start: float = -math.inf, end: float = math.inf) -> xr.Dataset:
        """`velocity` and each scalar's `NAME.theta` at every step, along `time` and `probe`."""
        start, end = number("start", start), number("end", end)
        path = self.directory / "probes.csv"
        if not path.exists():
            raise NotRecorded(f"{self.directory}: no probes were recorded; see output.probes")
        columns = read_series(path)
        time = columns["time"].to_numpy()
        if not (inside := within(time, start, end)).any():
            raise InputError(f"{path}: {empty_window('row', start, end, time[0], time[-1])}")
        with reading(path):
            return by_probe(columns.isel(time=inside))

    def tracers(
        self,
        start: float = -math.inf,
        end: float = math.inf,
        identities: slice | ArrayLike = slice(None),
    ) -> xr.Dataset:
        """`position`, `velocity` and each scalar's `NAME.theta`, along `time` and `identity`.

        There is also whatever the deck's `record_` keys asked for.
        """
        return self._paths("tracers", start, end, identities)

    def particles(
        self,
        name: str,
        start: float = -math.inf,
        end: float = math.inf,
        identities: slice | ArrayLike = slice(None),
    ) -> xr.Dataset:
        """`position`, `velocity` and `fluid_velocity` of one kind, along `time` and `identity`.

        There is also whatever the deck's `record_` keys asked for.
        """
        if not isinstance(name, str) or not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            raise InputError(f'name must be a kind of particle, such as "drops", not {shown(name)}')
        try:
            return self._paths(f"particles/{name}", start, end, identities)
        except NotRecorded:
            path = self.directory / "deck.toml"
            with reading(path):
                kinds = list(self.deck.get("particles", ())) if path.exists() else [name]
            if name in kinds:
                raise
            others = f"only {', '.join(kinds)}" if kinds else "or any others"
            raise NotRecorded(f"{path}: there are no particles named {name}, {others}") from None

    def _paths(
        self, group: str, start: float, end: float, identities: slice | ArrayLike
    ) -> xr.Dataset:
        start, end = number("start", start), number("end", end)
        records = read_folder(self.directory / group.partition("/")[0], {group: ()}, start, end)
        inside = _holding(self, records, group, start, end, "output.tracer_interval")
        return read_paths([records[index].path for index in inside], group, identities)

    def fields(self, group: str, step: int | None = None) -> xr.Dataset:
        """The group "velocity" or "scalars/NAME" of the newest checkpoint or snapshot, or a step's.

        Values are read as they are indexed, and the file stays open until the result is closed.
        """
        group = group_path(group, "scalars/dye")
        if step is not None:
            if not number("step", step).is_integer():
                raise InputError(f"step must be a whole number, not {shown(step)}")
            step = int(number("step", step))
        paths = numbered_files(self.directory / "snapshots")
        paths |= numbered_files(self.directory / "checkpoints")
        if not paths:
            raise NotRecorded(f"{self.directory}: there is no checkpoint or snapshot")
        if step is not None and step not in paths:
            nearest = sorted(paths, key=lambda known: abs(known - step))[:STEPS_LISTED]
            steps = ", ".join(map(str, sorted(nearest)))
            if len(paths) > len(nearest):
                steps += f" and {len(paths) - len(nearest)} more"
            raise NotRecorded(f"{self.directory}: no fields at step {step}, only at {steps}")
        path = paths[max(paths) if step is None else step]
        with reading(path):
            with open_file(path) as file:
                groups = ["velocity"] if "velocity" in file else []
                groups += [f"scalars/{name}" for name in file.get("scalars", ())]
                if group not in groups:
                    others = f"only in {', '.join(groups)}" if groups else "or in any other group"
                    raise NotRecorded(f"{path}: there are no fields in {group}, {others}")
                attributes = read_attributes(file) | read_attributes(file[group])
                open_fields = open_tiles if is_in_tiles(file[group]) else open_group
            data = open_fields(path, group)
        data.attrs = attributes
        return data


def read_group(run: Run, group: str, start: float, end: float) -> list[Record]:
    """The samples of one group in a window, at least one."""
    if group.endswith(LARGE_GROUPS):
        _require_room(run, group, start, end)
    records = read_folder(run.directory / "statistics", {group: None}, start, end)
    records = samples_of(run, records, group, start, end)
    # A sample of other groups, which have an interval of their own, leaves only this here.
    return [r for r in records if set(r.groups.get(group, ())) != {"dissipation"}] or records


def _require_room(run: Run, group: str, start: float, end: float) -> None:
    """The samples are read and then stacked, so they are held twice."""
    records = read_folder(run.directory / "statistics", {group: ()}, start, end)
    samples = samples_of(run, records, group, start, end)
    size = sum(bytes_of_group(record.path, group) for record in samples)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    memory = memory if limit == resource.RLIM_INFINITY else min(memory, limit)
    if 2 * size > memory:
        raise InputError(
            f"{run.directory}: the {len(samples)} samples of {group} take {size / 1e9:.3g} GB, and"
            f" reading them takes twice that of {memory / 1e9:.3g} GB; ask for a shorter window"
        )


def with_spans(samples: xr.Dataset, series: Callable[[], xr.Dataset]) -> xr.Dataset:
    """Says how much time each sample stands for, if they were taken at the automatic steps.

    Those are chosen by their numbers, so they crowd wherever the steps are short. A sample then
    stands for the steps round it, each taken to be as long as its own.
    """
    steps = samples["step"].to_numpy()
    # The automatic steps are the triangular numbers, and a run's first sample may be at any step.
    if len(steps) < 5 or (np.sqrt(8 * steps[1:] + 1) % 1).any():
        return samples
    if (rows := series()).sizes["time"] < 2:
        return samples
    lengths = np.gradient(rows["time"]) / np.gradient(rows["step"])
    spans = np.gradient(steps) * np.interp(steps, rows["step"], lengths)
    return samples.assign_coords(span=("time", spans))


def rows_within(run: Run, series: xr.Dataset, start: float, end: float) -> tuple[xr.Dataset, str]:
    """The rows in a window, at least one, and a warning if others of it may have been set aside."""
    time = series["time"].to_numpy()
    inside = within(time, start, end)
    caveat = missing_rows(run.directory, series, start, end)
    if not inside.any():
        cause = empty_window("row", start, end, time[0], time[-1])
        raise InputError(f"{run.directory / 'series.csv'}: {cause}{caveat and '; '}{caveat}")
    return series.isel(time=inside), caveat and f"{run.directory}: {caveat}"


def samples_of(
    run: Run, records: list[Record], group: str, start: float, end: float
) -> list[Record]:
    """Those of the statistics files that make up a group's samples in a window."""
    keys = "output.statistics and output.statistics_interval"
    kind, *names = group.split("/")
    if kind != "pairs" or not records:
        return [records[index] for index in _holding(run, records, group, start, end, keys)]
    path = run.directory / "deck.toml"
    with reading(path):
        deck = run.deck if path.exists() else {}  # `analyze` writes none
        scalars = deck.get("scalars", {})
        may_part = any(scalars.get(name, {}).get("refine") == "auto" for name in names[:2])
        sampled = [r for r in records if within(r.time, start, end)]
        if not any(group in record.groups for record in sampled):
            recorded = any(group in record.groups for record in records)
            newest = (sampled or records)[-1].path
            if (not recorded or (may_part and sampled)) and (
                cause := why_no_pair(names, deck, newest)
            ):
                when = f" from {start:g} to {end:g}" if recorded else ""
                raise NotRecorded(f"{run.directory}: {group} was not recorded{when}: {cause}")
    inside = _holding(run, records, group, start, end, keys)
    # A pair is missing whenever its grids differ. An average must not span that time unawares.
    return records[inside[0] : inside[-1] + 1] if may_part else [records[i] for i in inside]


def _holding(
    run: Run, records: list[Record], group: str, start: float, end: float, keys: str
) -> list[int]:
    """The indices of the files in a window that hold a group, at least one."""
    times = {index: record.time for index, record in enumerate(records) if group in record.groups}
    if not times:
        raise NotRecorded(f"{run.directory}: the group {group} was not recorded; see {keys}")
    inside = [index for index, time in times.items() if within(time, start, end)]
    if not inside:
        first, last = min(times.values()), max(times.values())
        cause = empty_window(f"sample of {group}", start, end, first, last)
        raise NotRecorded(f"{run.directory}: {cause}")
    return inside
