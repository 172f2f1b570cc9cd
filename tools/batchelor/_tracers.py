"""The tracer files, stacked in time."""

from pathlib import Path

import h5py
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError, reading
from ._samples import read_attributes


def read_tracers(paths: list[Path], identities: slice | ArrayLike) -> xr.Dataset:
    with reading(paths[0]), h5py.File(paths[0]) as file:
        count = len(file["tracers/position"])
    chosen = _choose(identities, count)
    first, end = chosen.min(), chosen.max() + 1
    data = xr.Dataset(coords={"identity": chosen, "axis": list("xyz")})
    times, steps = [], []
    for index, path in enumerate(paths):
        with reading(path), h5py.File(path) as file:
            data.attrs = read_attributes(file)
            times.append(data.attrs.pop("time"))
            steps.append(data.attrs.pop("step"))
            for name, dataset in _datasets(file).items():
                if len(dataset) != count:
                    raise InputError(f"{path}: there are {len(dataset)} tracers, and not {count}")
                if name not in data:
                    empty = np.full((len(paths), len(chosen), *dataset.shape[1:]), np.nan)
                    data[name] = (("time", "identity", "axis")[: empty.ndim], empty)
                data[name].values[index] = dataset[first:end][chosen - first]
    return data.assign_coords(time=times, step=("time", steps))


def _datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    scalars = {f"{name}.theta": theta for name, theta in file.get("tracers/scalars", {}).items()}
    return {name: file[f"tracers/{name}"] for name in ("position", "velocity")} | scalars


def _choose(identities: slice | ArrayLike, count: int) -> NDArray[np.int64]:
    if isinstance(identities, slice):
        identities = np.arange(*identities.indices(count))
    chosen = np.atleast_1d(identities)
    whole = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
    if not whole or chosen.min() < 0 or chosen.max() >= count:
        raise InputError(f"identities must be one or more whole numbers from 0 to {count - 1}")
    return chosen.astype(np.int64)
