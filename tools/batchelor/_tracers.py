"""The files of the tracers, or of one kind of inertial particle, stacked in time."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ._averaging import Array
from ._errors import InputError, reading
from ._hdf5 import open_file
from ._samples import read_attributes

# The dimensions of each dataset, after the identity.
DIMENSIONS = {
    "position": ("axis",),
    "velocity": ("axis",),
    "fluid_velocity": ("axis",),
    "velocity_gradient": ("component", "axis"),
    "acceleration": ("axis",),
    "fluid_acceleration": ("axis",),
    "log_stretch": ("stretch",),
    "stretch_direction": ("stretch", "axis"),
    "initial_direction": ("stretch", "axis"),
}
# These groups have a dataset for each scalar, which is read as NAME.theta or NAME.gradient.
OF_SCALARS = {"scalars": ("theta", ()), "scalar_gradients": ("gradient", ("axis",))}
LABELS = {"axis": list("xyz"), "component": list("uvw"), "stretch": [1, 2, 3]}


def read_paths(paths: list[Path], group: str, identities: slice | ArrayLike) -> xr.Dataset:
    """Of the group "tracers" or "particles/NAME"."""
    with reading(paths[0]), open_file(paths[0]) as file:
        count = len(file[f"{group}/position"])
    chosen = _choose(identities, count)
    first, end = chosen.min(), chosen.max() + 1
    arrays: dict[str, Array] = {}
    dimensions: dict[str, tuple[str, ...]] = {}
    times, steps = [], []
    for index, path in enumerate(paths):
        with reading(path), open_file(path) as file:
            times.append(file.attrs["time"])
            steps.append(file.attrs["step"])
            for name, dataset, its_dimensions in _datasets(file, group):
                if len(dataset) != count:
                    kind = group.partition("/")[0]
                    raise InputError(f"{path}: there are {len(dataset)} {kind}, and not {count}")
                if dataset.shape[1:] != (3,) * len(its_dimensions):
                    raise InputError(
                        f"{path}: {dataset.name} cannot have the shape {dataset.shape}"
                    )
                if name not in arrays:
                    dimensions[name] = ("time", "identity", *its_dimensions)
                    arrays[name] = np.full((len(paths), len(chosen), *dataset.shape[1:]), np.nan)
                arrays[name][index] = dataset[first:end][chosen - first]
            if path == paths[-1]:
                attributes = read_attributes(file)
                del attributes["time"], attributes["step"]
    variables = {name: (dimensions[name], array) for name, array in arrays.items()}
    labels = {"identity": chosen, "time": times, "step": ("time", steps)}
    labels |= {name: LABELS[name] for its in dimensions.values() for name in its[2:]}
    return xr.Dataset(variables, labels, attributes)


def _datasets(file: h5py.File, group: str) -> Iterator[tuple[str, h5py.Dataset, tuple[str, ...]]]:
    """The name of each variable, with its dataset and its dimensions after the identity."""
    required = ["position", "velocity", *(["fluid_velocity"] if group != "tracers" else [])]
    for name, dimensions in DIMENSIONS.items():
        if name in required or name in file[group]:
            yield name, file[f"{group}/{name}"], dimensions
    for subgroup, (quantity, dimensions) in OF_SCALARS.items():
        for name, dataset in file[group].get(subgroup, {}).items():
            yield f"{name}.{quantity}", dataset, dimensions


def _choose(identities: slice | ArrayLike, count: int) -> NDArray[np.int64]:
    try:
        if isinstance(identities, slice):
            identities = np.arange(*identities.indices(count))
        chosen = np.atleast_1d(identities)
    except (TypeError, ValueError, OverflowError):
        chosen = np.zeros(0)
    whole = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
    if not whole or np.ma.is_masked(chosen) or chosen.min() < 0 or chosen.max() >= count:
        raise InputError(f"identities must be one or more whole numbers from 0 to {count - 1}")
    return chosen.astype(np.int64)
