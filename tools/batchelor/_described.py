"""An array with the names and coordinates of its dimensions, whichever library it came from."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import h5py
import numpy as np
import xarray as xr

from ._encoding import Attributes, Numbers, as_text, decode, netcdf_fill
from ._errors import InputError, reading
from ._hdf5 import open_source

_PARTS = "axis|coord|dim|grid|pos"  # that may stand before or after an axis's letter
_AXIS_WORDS = {
    "x": "lon|longitude",
    "y": "lat|latitude",
    "z": "lev|level|height|altitude|depth",
}


@dataclass(frozen=True)
class Dimension:
    name: str = ""
    axis: str | None = None  # "x", "y" or "z", if that is known
    positions: Numbers | None = None
    labels: tuple[str, ...] = ()  # coordinates that are text


@dataclass(frozen=True)
class Described:
    """The values are real and finite. `name` is what errors call the array."""

    name: str
    values: Numbers
    dimensions: list[Dimension]
    # For each axis, coordinates that lie beside the array in its file, the nearest first. Each is a
    # line, or a mesh of the array's shape.
    nearby: dict[str, list[Numbers]] = field(default_factory=dict)
    length: Any = None  # of the box, if its file gives one

    def take(self, dimension: int, index: int) -> "Described":
        others = self.dimensions[:dimension] + self.dimensions[dimension + 1 :]
        values = np.moveaxis(self.values, dimension, 0)[index]
        nearby = {
            axis: [one if one.ndim == 1 else one.take(index, dimension) for one in found]
            for axis, found in self.nearby.items()
        }
        return replace(self, values=values, dimensions=others, nearby=nearby)

    def squeezed(self, rank: int) -> "Described":
        """Drops dimensions of extent 1, such as a single time, until `rank` remain."""
        for number, dimension in enumerate(self.dimensions):
            if self.values.ndim > rank and self.values.shape[number] == 1 and not dimension.axis:
                return self.take(number, 0).squeezed(rank)
        return self


def axis_named(name: str) -> str | None:
    """The axis that a name such as "X", "nx", "x_face" or "lon" stands for, as for the solver."""
    if re.fullmatch("x[123]", name.lower()):
        return "xyz"[int(name[1]) - 1]
    for word in re.findall("[a-z]+", name.lower()):
        for axis, others in _AXIS_WORDS.items():
            if re.fullmatch(f"([nijk]|index|{_PARTS}){axis}|{axis}(.?|{_PARTS})|{others}", word):
                return axis
    return None


def describe(name: str, array: object) -> Described:
    """Takes an array of NumPy, xarray, h5py or a netCDF library, a table, or nested lists."""
    if isinstance(array, Described):
        return array
    if isinstance(array, xr.Variable):
        encoding, array = array.encoding, xr.DataArray(array, attrs=array.attrs)
        array.encoding = encoding
    if isinstance(array, xr.DataArray):
        with reading(Path(array.encoding.get("source", name))):
            return _from_xarray(name, array)
    if isinstance(array, h5py.Dataset):
        if not array:
            raise InputError(f"{name} is a dataset of a file that has been closed")
        with reading(Path(array.file.filename)):
            return _from_hdf5(name, array)
    if isinstance(names := getattr(array, "dimensions", None), tuple):  # a netCDF variable
        with reading(Path(name)):
            values = decode(name, cast(Any, array)[...], getattr(array, "attrs", {}), {})
        return Described(name, values, [_dimension(name, [str(word)]) for word in names])
    values = decode(name, array, {}, {})
    columns = getattr(array, "column_names", getattr(array, "columns", None))
    if columns is not None and values.ndim == 2:  # a table, as of pandas
        rows = getattr(array, "index", ())
        labels = [tuple(x for x in along if isinstance(x, str)) for along in (rows, columns)]
        return Described(name, values, [Dimension(labels=along) for along in labels])
    return Described(name, values, [Dimension()] * values.ndim)


def _dimension(
    array: str, names: list[str], scale: Numbers | None = None, attributes: Attributes | None = None
) -> Dimension:
    """It takes the first of `names` that stands for an axis, or else the first of any kind."""
    name = next(filter(axis_named, names), next(filter(None, names), ""))
    dimension = Dimension(name, axis_named(name))
    if scale is None:
        return dimension
    if scale.dtype.kind in "fiu":
        positions = _positions(f"the coordinate {name} of {array}", scale, attributes or {})
        return replace(dimension, positions=positions)
    return replace(dimension, labels=tuple(map(as_text, scale)))


def _positions(name: str, stored: Numbers, attributes: Attributes) -> Numbers | None:
    """Integers that only number the points, from 0 or from 1, are no coordinates."""
    if as_text(attributes.get("positive", "")).lower() == "down":
        raise InputError(
            f"{name} is positive downwards, but z points up. Negate it, and remove its attribute "
            "'positive'"
        )
    values = decode(name, stored, attributes, {}).astype(float)
    distinct = values if values.ndim == 1 else np.unique(values)
    counts = any(np.array_equal(distinct, first + np.arange(distinct.size)) for first in (0, 1))
    return None if stored.dtype.kind in "iu" and counts else values


def _names_in(attributes: Attributes) -> list[str]:
    return [as_text(attributes.get(key, "")) for key in ("axis", "standard_name")]


def _from_xarray(name: str, array: xr.DataArray) -> Described:
    stored = np.dtype(array.encoding.get("dtype", array.dtype))
    fill = netcdf_fill(stored) if "source" in array.encoding else None
    values = decode(name, array.values, array.attrs, array.encoding, fill)
    dimensions = []
    for own in array.dims:
        along = [scale for scale in array.coords.values() if scale.dims == (own,)]
        along = [scale for scale in along if scale.name == own or axis_named(str(scale.name))]
        if not along:
            dimensions.append(_dimension(name, [str(own)]))
            continue
        scale = min(along, key=lambda scale: (not axis_named(str(scale.name)), scale.name != own))
        names = [str(own), *_names_in(scale.attrs), str(scale.name)]
        dimensions.append(_dimension(name, names, scale.values, scale.attrs))
    nearby: dict[str, list[Numbers]] = {axis: [] for axis in "xyz"}
    for key, mesh in array.coords.items():
        if str(key).lower() in nearby and mesh.ndim == array.ndim > 1:
            found = _positions(str(key), mesh.transpose(*array.dims).values, mesh.attrs)
            nearby[str(key).lower()] += [] if found is None else [found]
    return Described(name, values, dimensions, nearby)


def _from_hdf5(name: str, dataset: h5py.Dataset) -> Described:
    _check_written(name, dataset)
    is_netcdf = "_NCProperties" in dataset.file.attrs or "_Netcdf4Coordinates" in dataset.attrs
    if is_netcdf and dataset.dtype.kind in "iu":
        fill = netcdf_fill(dataset.dtype)
    else:
        fill = dataset.fillvalue or None
    values = decode(name, dataset[()], dataset.attrs, {}, fill)
    dimensions = []
    for number, stored in enumerate(dataset.dims):
        try:
            scale = stored[0] if len(stored) else None
        except (RuntimeError, KeyError) as error:
            raise InputError(
                f"{name} has lost the scale of its dimension {number}, as when it is copied to "
                "another file. Give the original, or its values and their order"
            ) from error
        if scale is None or scale.name is None:
            dimensions.append(_dimension(name, [stored.label]))
            continue
        scale = _listed_coordinate(dataset, scale) or scale
        given, is_bare = as_text(scale.attrs.get("NAME", "")), _is_bare(scale)
        names = [stored.label, Path(scale.name).name, *_names_in(scale.attrs)]
        positions = None if is_bare or scale.shape != (values.shape[number],) else scale[()]
        dimensions.append(
            _dimension(name, [*names, "" if is_bare else given], positions, scale.attrs)
        )
    nearby: dict[str, list[Numbers]] = {axis: [] for axis in "xyz"}
    for group in Path(dataset.name or "/").parents:
        for letter in "xXyYzZ":
            beside = dataset.file.get(str(group / letter))
            if not isinstance(beside, h5py.Dataset) or beside.dtype.kind not in "fiu":
                continue
            if (beside.ndim == 1 or beside.shape == dataset.shape) and not _is_bare(beside):
                found = _positions(beside.name, beside[()], beside.attrs)
                nearby[letter.lower()] += [] if found is None else [found]
    length = dataset.file.attrs.get("length")
    return Described(
        name, values, dimensions, nearby, None if isinstance(length, str | bytes) else length
    )


def _is_bare(scale: h5py.Dataset) -> bool:
    """Whether this is a netCDF dimension that has no coordinates."""
    said = as_text(scale.attrs.get("NAME", "")).startswith("This is a netCDF dimension")
    return said or not scale.id.get_storage_size()


def _listed_coordinate(dataset: h5py.Dataset, scale: h5py.Dataset) -> h5py.Dataset | None:
    """A variable such as x(i), among CF's `coordinates`, for a dimension with no axis or values."""
    axis = axis_named(Path(scale.name).name)
    for name in filter(axis_named, as_text(dataset.attrs.get("coordinates", "")).split()):
        if axis and not (axis == axis_named(name) and _is_bare(scale)):
            continue
        for group in Path(dataset.name).parents:
            line = dataset.file.get(str(group / name))
            if isinstance(line, h5py.Dataset) and line.ndim == 1 and scale in line.dims[0].values():
                return line
    return None


def _check_written(name: str, dataset: h5py.Dataset) -> None:
    """HDF5 fills in whatever was never written, or lies in a file that is gone, without a word."""
    creation = dataset.id.get_create_plist()
    if dataset.is_virtual:
        sources = dataset.virtual_sources()
        for source in sources:
            count = source.vspace.get_select_npoints()
            _check_source(name, dataset, source.file_name, source.dset_name, count)
        whole = sum(source.vspace.get_select_npoints() for source in sources) >= dataset.size
    elif dataset.external:
        sizes = [
            min(Path(raw).stat().st_size - start, most) for raw, start, most in dataset.external
        ]
        if sum(sizes) < dataset.nbytes:
            raise InputError(f"{name} has missing points, because its raw files are too short")
        return
    elif dataset.chunks:
        needed = np.prod(-(-np.array(dataset.shape) // dataset.chunks))
        whole = dataset.id.get_num_chunks() >= needed
    else:
        whole = dataset.id.get_storage_size() > 0 or not dataset.size
    chosen = creation.fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED
    if not whole and not (chosen and dataset.fillvalue == 0):
        raise InputError(f"{name} has missing points, because some of it was never written")


def _check_source(name: str, virtual: h5py.Dataset, file_name: str, key: str, count: int) -> None:
    """The virtual dataset takes `count` points from the dataset `key` of that file."""
    own, source = Path(virtual.file.filename), f"{key} in {file_name}"
    places = [own] if file_name == "." else [own.parent / file_name, Path(file_name)]
    path = next(filter(Path.is_file, places), None)
    lost = InputError(f"{name} is a virtual dataset, whose source {source} is missing or too small")
    if path is None:
        raise lost
    with open_source(path, virtual) as file:
        part = file.get(key)
        if not isinstance(part, h5py.Dataset) or part.size < count:
            raise lost
        _check_written(source, part)
        for attribute in ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned"):
            value = np.asarray(part.attrs.get(attribute, np.nan))
            matters = value.dtype.kind != "f" or not np.isnan(value).all()
            if matters and attribute not in virtual.attrs:
                raise InputError(
                    f"{name} is a virtual dataset that lacks the {attribute} of its source "
                    f"{source}. Give it that attribute"
                )
