"""The numbered HDF5 files of a folder, read in one pass that opens each of them once.

A run may have tens of thousands, all small. So this uses h5py's low-level interface, which takes a
third of the time that its files, groups and datasets do.
"""

import math
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from h5py import Dataset, h5a, h5d, h5f, h5g, h5i, h5o, h5s, h5t

from ._arguments import within
from ._averaging import Array
from ._errors import reading
from ._hdf5 import open_file, open_identifier

# For each group, the names of the datasets to read, or None for all of them. "GROUP/*" stands
# for those subgroups of GROUP that have no entry of their own.
Wanted = Mapping[str, Collection[str] | None]
Opened = dict[str, h5g.GroupID | None]


@dataclass(frozen=True)
class Record:
    """One file. It has every wanted group that the file has, but empty if outside the window."""

    path: Path
    time: float
    step: int
    groups: dict[str, dict[str, Array]] = field(default_factory=dict)


def numbered_files(directory: Path) -> dict[int, Path]:
    """The complete files of a directory, in the order of their steps."""
    with reading(directory):
        names = os.listdir(directory) if directory.is_dir() else []
    steps = [
        (int(name[5:-3]), name)
        for name in names
        if name.startswith("step-") and name.endswith(".h5") and name[5:-3].isdecimal()
    ]
    return {step: directory / name for step, name in sorted(steps)}


def read_folder(directory: Path, wanted: Wanted, start: float, end: float) -> list[Record]:
    reader = _Reader(wanted, start, end)
    return [reader.read(path) for path in numbered_files(directory).values()]


def read_file(path: Path, wanted: Wanted) -> Record:
    return _Reader(wanted, -math.inf, math.inf).read(path)


def bytes_of_group(path: Path, group: str) -> int:
    """What the datasets directly in a group would take in memory."""
    with reading(path), open_file(path) as file:
        return sum(
            8 * member.size for member in file[group].values() if isinstance(member, Dataset)
        )


class _Reader:
    """Expects each file to be like the one before, which spares most of the calls to HDF5."""

    def __init__(self, wanted: Wanted, start: float, end: float) -> None:
        self.wanted, self.start, self.end = wanted, start, end
        # A grid changes alike along all its axes, so within a run a dataset's size gives its shape.
        self.shapes: dict[tuple[str, bytes], tuple[tuple[int, ...], h5s.SpaceID]] = {}
        self.is_dataset: dict[tuple[str, bytes], bool] = {}
        self.edges: dict[tuple[str, tuple[int, ...]], Array] = {}

    def read(self, path: Path) -> Record:
        with reading(path):
            file = open_identifier(path)
            try:
                return self._record(path, file)
            except BaseException:
                # The file closes with its last object, and a traceback would keep those alive.
                for member in h5f.get_obj_ids(file, h5f.OBJ_ALL | h5f.OBJ_LOCAL):
                    while member.valid:
                        h5i.dec_ref(member)
                raise

    def _record(self, path: Path, file: h5f.FileID) -> Record:
        record = Record(path, _attribute(file, "time"), int(_attribute(file, "step")))
        inside, opened = within(record.time, self.start, self.end), {"": file}
        for name, datasets in self._wanted_of(opened):
            if (group := _group(opened, name)) is not None:
                read = inside and datasets != ()
                record.groups[name] = self._datasets(name, group, datasets) if read else {}
        return record

    def _wanted_of(self, opened: Opened) -> Iterator[tuple[str, Collection[str] | None]]:
        for name, datasets in self.wanted.items():
            if (above := name.removesuffix("/*")) == name:
                yield name, datasets
            elif (group := _group(opened, above)) is not None:
                below = (f"{above}/{link.decode()}" for link in self._links(above, group, False))
                yield from ((each, datasets) for each in below if each not in self.wanted)

    def _links(self, where: str, group: h5g.GroupID, of_datasets: bool) -> list[bytes]:
        """The names of a group's datasets, or of its other members."""
        links: list[bytes] = []
        group.links.iterate(links.append)
        for link in links:
            if (where, link) not in self.is_dataset:
                self.is_dataset[where, link] = isinstance(h5o.open(group, link), h5d.DatasetID)
        return [link for link in sorted(links) if self.is_dataset[where, link] == of_datasets]

    def _datasets(
        self, where: str, group: h5g.GroupID, names: Collection[str] | None
    ) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for link in self._links(where, group, True):
            name = link.decode()
            if names is not None and name not in names:
                continue
            # A PDF has the same bins in every sample, unless the deck gives them, with `centres`.
            if name == "edges" and "counts" in arrays and "centres" not in arrays:
                key = where, arrays["counts"].shape
                if key not in self.edges:
                    self.edges[key] = self._values((where, link), h5d.open(group, link))
                arrays[name] = self.edges[key]
            else:
                arrays[name] = self._values((where, link), h5d.open(group, link))
        return arrays

    def _values(self, key: tuple[str, bytes], dataset: h5d.DatasetID) -> Array:
        if key in self.shapes:
            shape, space = self.shapes[key]
            values = np.empty(shape)
            with suppress(OSError, ValueError):  # HDF5 refuses if the size has changed
                dataset.read(space, h5s.ALL, values, h5t.NATIVE_DOUBLE)
                return values
        values = np.empty(dataset.shape)
        dataset.read(h5s.ALL, h5s.ALL, values, h5t.NATIVE_DOUBLE)
        self.shapes[key] = values.shape, h5s.create_simple(values.shape)
        return values


def _attribute(file: h5f.FileID, name: str) -> float:
    if not h5a.exists(file, name.encode()):
        raise ValueError(f"it has no attribute {name}")
    attribute = h5a.open(file, name.encode())
    # It has no more numbers than bytes, and asking for its shape takes as long as reading it.
    values = np.full(attribute.get_storage_size() + 2, np.nan)
    with suppress(OSError, TypeError):  # text cannot be converted
        attribute.read(values, h5t.NATIVE_DOUBLE)
    if not math.isfinite(values[0]) or not math.isnan(values[1]):
        raise ValueError(f"its attribute {name} is not a finite number")
    return float(values[0])


def _group(opened: Opened, path: str) -> h5g.GroupID | None:
    """None if there is no such group. One that is there but damaged raises an error."""
    if path not in opened:
        above, _, name = path.rpartition("/")
        parent, link = _group(opened, above), name.encode()
        exists = parent is not None and parent.links.exists(link)
        found = h5o.open(parent, link) if exists else None
        opened[path] = found if isinstance(found, h5g.GroupID) else None
    return opened[path]
