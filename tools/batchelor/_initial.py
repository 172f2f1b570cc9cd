import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import h5py
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError


def write_initial_condition(
    path: str | os.PathLike[str],
    *,
    velocity: Sequence[ArrayLike] | None = None,
    scalars: Mapping[str, ArrayLike] | None = None,
    tracers: ArrayLike | None = None,
    overwrite: bool = False,
) -> None:
    """Writes (u, v, w) and scalars by name, each indexed [z][y][x], for a deck's kind `file`.

    `tracers` has a row of x, y and z for each tracer.
    """
    arrays: dict[str, ArrayLike] = {}
    if velocity is not None:
        if len(velocity) != 3 or len({np.shape(component) for component in velocity}) != 1:
            raise InputError("the velocity must be three arrays of one shape")
        arrays |= {f"velocity/{name}": array for name, array in zip("uvw", velocity, strict=True)}
    for name, array in (scalars or {}).items():
        if not re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII):
            raise InputError(f"{name!r} cannot be the name of a scalar")
        arrays[f"scalars/{name}/theta"] = array
    if not arrays and tracers is None:
        raise InputError("an initial condition needs a velocity or a scalar, or tracers")
    fields = {name: _as_field(name, array) for name, array in arrays.items()}
    if tracers is not None:
        if np.shape(tracers)[1:] != (3,) or not np.size(tracers):
            raise InputError("tracers must have one or more rows of x, y and z")
        fields["tracers/position"] = _finite("tracers", np.asarray(tracers))
    if Path(path).exists() and not overwrite:
        raise InputError(f"{path} exists; overwrite=True replaces it")
    partial = Path(f"{path}.partial")
    with h5py.File(partial, "w") as file:
        file.update(fields)
    partial.replace(path)


def _as_field(name: str, array: ArrayLike) -> NDArray[np.generic]:
    if isinstance(array, xr.DataArray) and set(array.dims) == set("xyz"):
        array = array.transpose("z", "y", "x")
    field = np.asarray(array)
    if field.ndim != 3:
        raise InputError(f"{name} must have three dimensions, not {field.ndim}")
    return _finite(name, field)


def _finite(name: str, field: NDArray[np.generic]) -> NDArray[np.generic]:
    if field.dtype.kind not in "fiu" or not np.isfinite(field).all():
        raise InputError(f"{name} must hold real, finite numbers")
    return field
