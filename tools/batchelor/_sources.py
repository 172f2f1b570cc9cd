"""Reads arrays from the files of other tools: NumPy's, HDF5, netCDF and raw binary."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from ._described import Described, describe
from ._encoding import Numbers
from ._errors import InputError, reading
from ._hdf5 import open_file


@dataclass(frozen=True)
class Format:
    """What the caller states about arrays that do not describe themselves."""

    order: str | None
    shape: tuple[int, ...] | None
    dtype: Any

    def __post_init__(self) -> None:
        letters = sorted(self.order) if isinstance(self.order, str) else None
        if self.order is not None and letters not in (list("xyz"), list("cxyz")):
            raise InputError(
                f"order must list x, y, z and perhaps c, the slowest first, as 'zyx' does, not "
                f"{self.order!r}"
            )

    def letters(self, with_components: bool) -> str:
        return (self.order or "") if with_components else (self.order or "").replace("c", "")


def load(name: str, source: object, known_as: Sequence[str], stated: Format) -> Described:
    """`source` is an array or a path. In a file of several, it has a name among `known_as`."""
    if isinstance(source, str | os.PathLike):
        with reading(Path(source)):
            array = _from_file(name, Path(source), known_as, stated)
    else:
        array = describe(name, source)
    return array if stated.order is None else _in_stated_order(array, stated, name == "velocity")


def holds_components_apart(source: object) -> bool:
    """Whether this is the path of a file in which u, v and w are three arrays."""
    if not isinstance(source, str | os.PathLike):
        return False
    with reading(Path(source)):
        kind = _kind_of(Path(source))
        if kind == "hdf5":
            with open_file(source) as file:
                return not isinstance(file.get("velocity"), h5py.Dataset)
        if kind == "npz":
            with np.load(source) as archive:
                return "velocity" not in archive
        return kind == "classic"


def _kind_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(6)
    if start == b"\x93NUMPY":
        return "npy"
    if start.startswith(b"PK\x03\x04"):
        return "npz"
    if start[:4] in (b"CDF\x01", b"CDF\x02", b"CDF\x05"):
        return "classic"
    return "hdf5" if h5py.is_hdf5(path) else "raw"


def _from_file(name: str, path: Path, known_as: Sequence[str], stated: Format) -> Described:
    def among(arrays: Mapping[Any, Any]) -> Described:
        for key in known_as:
            if key in arrays and not isinstance(arrays[key], h5py.Group):
                return describe(name, arrays[key])
        raise InputError(
            f"{path} has no array {' or '.join(known_as)}. Open the file, and give the array itself"
        )

    match _kind_of(path):
        case "npy":
            return describe(name, np.load(path))
        case "npz":
            with np.load(path) as archive:
                return among(archive)
        case "hdf5":
            with open_file(path) as file:
                return _with_all_digits(among(file), file)
        case "classic":
            with xr.open_dataset(path, mask_and_scale=False, decode_times=False) as dataset:
                return among(dataset)
    return describe(name, _from_raw(path, stated, name == "velocity"))


def _with_all_digits(array: Described, file: h5py.File) -> Described:
    """A checkpoint holds the fluctuation of a scalar too, if its theta has lost digits."""
    group = file.get(f"restart/{array.name.removesuffix('/theta')}")
    if not array.name.startswith("scalars/") or group is None or "fluctuation" not in group:
        return array
    full = group["fluctuation"][()].astype(float) + group.attrs["fluctuation_offset"]
    is_unedited = np.array_equal(full.astype(array.values.dtype), array.values)
    return replace(array, values=full) if is_unedited else array


def _from_raw(path: Path, stated: Format, with_components: bool) -> Numbers:
    if stated.order is None or stated.shape is None or stated.dtype is None:
        raise InputError(
            f"{path} has no header that is known, so as raw binary it needs order, shape and dtype"
        )
    try:
        dtype = np.dtype(stated.dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"dtype must be one of NumPy's, such as '>f4', not {stated.dtype!r}"
        ) from error
    if dtype.kind not in "fiu":
        raise InputError(f"dtype must be a real or integer type, not {dtype}")
    extents = iter(stated.shape)
    shape = [3 if letter == "c" else next(extents) for letter in stated.letters(with_components)]
    count = math.prod(shape)
    needed, size = count * dtype.itemsize, path.stat().st_size
    # A sequential record of Fortran has its length before and after it.
    marker = (size - needed) // 2 if size - needed in (8, 16) else 0
    with path.open("rb") as file:
        before = file.read(marker)
        file.seek(size - marker)
        lengths = [int.from_bytes(before, "little"), int.from_bytes(before, "big")]
        is_record = needed in lengths and file.read() == before
    if size != needed and not is_record:
        raise InputError(
            f"{path} has {size} bytes, but an array of shape {tuple(shape)} and type {dtype} has "
            f"{needed}"
        )
    return np.fromfile(path, dtype, count, offset=marker).reshape(shape)


def _in_stated_order(array: Described, stated: Format, with_components: bool) -> Described:
    """Names the dimensions, unless the array names its axes itself."""
    if any(dimension.axis for dimension in array.dimensions):
        return array
    letters = stated.letters(with_components)
    array = array.squeezed(len(letters))
    shape = array.values.shape
    if len(shape) != len(letters) or ("c" in letters and shape[letters.index("c")] != 3):
        hint = ", in which c must stand for the three components" if with_components else ""
        raise InputError(
            f"{array.name} has shape {shape}, which does not fit order {letters!r}{hint}"
        )
    dimensions = [
        replace(dimension, name=letter, axis=None if letter == "c" else letter)
        for dimension, letter in zip(array.dimensions, letters, strict=True)
    ]
    return replace(array, dimensions=dimensions)
