"""What stored numbers stand for, by the conventions of netCDF and CF.

The solver follows the same rules, in src/io/array_encoding.cpp.
"""

from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Numbers = NDArray[Any]
Attributes = Mapping[Any, Any]

_NETCDF_REAL_FILL = 9.969209968386869e36
_UNWRITTEN = "the fill value of points that were never written"


def real_numbers(name: str, array: object) -> Numbers:
    """The array as NumPy's. A masked point is refused."""
    try:
        masked: np.ma.MaskedArray[Any, Any] = np.ma.asarray(array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real, finite numbers") from error
    if masked.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real, finite numbers, not {masked.dtype}")
    if np.ma.is_masked(masked):
        _refuse_missing(name, np.ma.getmaskarray(masked), "it is masked")
    return np.asarray(masked.data)


def decode(
    name: str, stored: Numbers, attributes: Attributes, default_fill: object = None
) -> Numbers:
    """Unpacks the numbers, and refuses any that is missing or not finite.

    `default_fill` marks missing points if there is no `_FillValue`.
    """
    values = _with_true_sign(stored, stored.dtype, attributes)
    marks = [
        (mark, f"its {key}")
        for key in ("_FillValue", "missing_value")
        for mark in _attribute(name, attributes, key)
    ]
    if stored.dtype.kind == "f":
        marks.append((np.float32(_NETCDF_REAL_FILL), _UNWRITTEN))
    if default_fill is not None and "_FillValue" not in attributes:
        marks.append((np.asarray(default_fill)[()], _UNWRITTEN))
    for mark, meaning in marks:
        if np.isfinite(mark):
            number = float(_with_true_sign(np.asarray(mark), stored.dtype, attributes))
            rounding = max(_rounding(stored.dtype), _rounding(mark.dtype))
            slack = rounding * abs(number) if stored.dtype.kind == "f" else 0
            lowest, highest = np.array([[number - slack], [number + slack]])
            found = (values >= lowest) & (values <= highest)
            _refuse_missing(name, found, f"it holds {number:.10g}, which is {meaning}")
    scale, offset = _packing(name, attributes)
    _check_range(name, values, stored.dtype, attributes)
    if (scale, offset) != (1, 0):
        with np.errstate(over="ignore"):
            values = values.astype(float) * scale + offset
    if not (finite := np.isfinite(values)).all():
        raise InputError(
            f"{name} must hold real, finite numbers, but {_first(~finite)} is "
            f"{values[~finite][0]}; a missing point needs a value"
        )
    return values


def check_unpacked(
    name: str, values: Numbers, attributes: Attributes, encoding: Attributes
) -> None:
    """Applies the rules that xarray leaves out to integers that it has unpacked by `encoding`."""
    scale, offset = _packing(name, encoding)
    dtype = np.dtype(encoding.get("dtype", values.dtype))
    decode(name, values, {})
    stored = (values.astype(float) - offset) / scale
    if dtype.kind != "f":
        stored = np.round(stored)
        if dtype.itemsize > 1 and "source" in encoding and encoding.get("_FillValue") is None:
            fill = _with_true_sign(np.asarray(netcdf_fill(dtype)), dtype, encoding)
            _refuse_missing(name, stored == fill, f"it holds {_UNWRITTEN}")
    _check_range(name, stored, dtype, {**encoding, **attributes})


def netcdf_fill(dtype: np.dtype[Any]) -> int | None:
    """What netCDF leaves in an integer variable. For bytes that is an ordinary number."""
    if dtype.kind not in "iu" or dtype.itemsize == 1:
        return None
    return np.iinfo(dtype).min + 1 if dtype.kind == "i" else np.iinfo(dtype).max


def _attribute(name: str, attributes: Attributes, key: str, count: int | None = None) -> Numbers:
    if attributes.get(key) is None or isinstance(attributes[key], h5py.Empty):
        return np.zeros(0)
    numbers = np.ravel(attributes[key])
    if numbers.dtype.kind not in "fiu" or count not in (None, numbers.size):
        wanted = {None: "numbers", 1: "one number", 2: "two numbers"}[count]
        raise InputError(f"the attribute {key} of {name} must be {wanted}")
    return numbers


def _packing(name: str, attributes: Attributes) -> tuple[float, float]:
    scale = float(next(iter(_attribute(name, attributes, "scale_factor", 1)), 1))
    offset = float(next(iter(_attribute(name, attributes, "add_offset", 1)), 0))
    if scale == 0 or not np.isfinite([scale, offset]).all():
        raise InputError(f"{name} cannot have scale_factor {scale} and add_offset {offset}")
    return scale, offset


def _rounding(dtype: np.dtype[Any]) -> float:
    """The relative error with which a type holds a double."""
    return float(np.finfo(dtype).eps) / 2 if dtype.kind == "f" and dtype.itemsize < 8 else 0


def _with_true_sign(numbers: Numbers, dtype: np.dtype[Any], attributes: Attributes) -> Numbers:
    """`_Unsigned` may say that integers of this type have the other signedness."""
    word = attributes.get("_Unsigned", "")
    word = word.decode(errors="replace") if isinstance(word, bytes) else str(word)
    if (dtype.kind, word.lower()) not in [("i", "true"), ("u", "false")]:
        return numbers
    period = 2.0 ** (8 * dtype.itemsize)
    least = 0 if dtype.kind == "i" else -period / 2
    real = numbers.astype(float)
    return np.asarray(real + period * (real < least) - period * (real >= least + period))


def _check_range(name: str, stored: Numbers, dtype: np.dtype[Any], attributes: Attributes) -> None:
    """The limits bound the stored numbers. But real limits on packed integers bound the values."""
    scale, offset = _packing(name, attributes)
    for key, signs in {"valid_range": (-1, 1), "valid_min": (-1,), "valid_max": (1,)}.items():
        limits = _attribute(name, attributes, key, len(signs))
        unpacked = dtype.kind != "f" and limits.dtype.kind == "f" and (scale, offset) != (1, 0)
        for sign, limit in zip(signs, limits, strict=False):
            slack = max(_rounding(dtype), _rounding(limits.dtype)) * abs(float(limit))
            if unpacked:
                excess = stored.astype(float) * scale + offset - float(limit)
                slack += abs(scale) / 2
            else:
                excess = stored.astype(float) - _with_true_sign(
                    np.asarray(limit), dtype, attributes
                )
            bounds = " to ".join(f"{bound:g}" for bound in limits)
            _refuse_missing(name, sign * excess > slack, f"it lies beyond its {key} of {bounds}")


def _first(where: Numbers) -> str:
    return "".join(f"[{index}]" for index in np.unravel_index(where.argmax(), where.shape))


def _refuse_missing(name: str, where: Numbers, why: str) -> None:
    if where.any():
        raise InputError(
            f"{name}{_first(where)} is missing: {why}. Every point needs a value, so fill the gaps"
        )
