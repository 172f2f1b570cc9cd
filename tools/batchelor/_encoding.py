"""What stored numbers stand for, by the conventions of netCDF and CF.

xarray unpacks them. It knows no limits of validity and no default fill, so missing points are found
here, by the rules that the solver has in src/io/arrays/array_encoding.cpp.
"""

from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ._errors import InputError

Numbers = NDArray[Any]
Attributes = Mapping[Any, Any]

_SCALING = ("scale_factor", "add_offset")
_MARKS = ("_FillValue", "missing_value")
_LIMITS = {"valid_range": (-1, 1), "valid_min": (-1,), "valid_max": (1,)}  # 1 is an upper limit
# The relative error with which a real number of so many bytes holds a double.
_ROUNDING = {2: 2.0**-11, 4: 2.0**-24}
_NETCDF_REAL_FILL = np.float32(9.969209968386869e36)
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
    name: str,
    array: object,
    attributes: Attributes,
    encoding: Attributes,
    fill: float | None = None,
) -> Numbers:
    """Unpacks the numbers, and refuses any that is missing or not finite.

    `encoding` has the attributes that xarray has applied already. If there is no `_FillValue`,
    `fill` marks the missing points.
    """
    given = real_numbers(name, array)
    values = _unpacked(given, _packing(name, attributes))
    if not (finite := np.isfinite(values)).all():
        raise InputError(
            f"{name} must hold real, finite numbers, but {_first(~finite)} is "
            f"{values[~finite][0]}; a missing point needs a value"
        )
    packing = _packing(name, {**encoding, **attributes})
    dtype, scale = np.dtype(encoding.get("dtype", given.dtype)), packing.get("scale_factor", 1)
    is_packed = dtype.kind != "f" and (scale, packing.get("add_offset", 0)) != (1, 0)

    def excess(number: np.generic, packing: Attributes) -> Numbers:
        """-1, 0 or 1 for each value: it is below the number, equal but for rounding, or above."""
        if packing.get("_Unsigned") and dtype.kind in "iu" and number.dtype.kind in "iu":
            number = number.astype(dtype)
        value = _unpacked(np.ravel(number), packing).astype(float)
        # An attribute may have another precision than its array.
        reals = [each for each in (dtype, given.dtype, number.dtype) if each.kind == "f"]
        rounding = max((_ROUNDING.get(each.itemsize, 0) for each in reals), default=0)
        slack = abs(scale) / 2 if is_packed else rounding * abs(np.nan_to_num(value))
        return np.asarray((values > value + slack).astype(np.int8) - (values < value - slack))

    marks = [(m, f"its {key}") for key in _MARKS for m in _numbers(name, attributes, key)]
    marks += [(_NETCDF_REAL_FILL, _UNWRITTEN)] * (dtype.kind == "f")
    if fill is not None and "_FillValue" not in {**encoding, **attributes}:
        marks.append((dtype.type(fill), _UNWRITTEN))
    for mark, meaning in marks:
        if np.isfinite(mark):
            why = f"it holds {mark:.10g}, which is {meaning}"
            _refuse_missing(name, excess(mark, packing) == 0, why)
    for key, signs in _LIMITS.items():
        limits = _numbers(name, attributes, key, len(signs))
        why = f"it lies beyond its {key} of {' to '.join(f'{limit:g}' for limit in limits)}"
        for sign, limit in zip(signs, limits, strict=False):
            if is_packed and limit.dtype.kind == "f":  # such a limit is on the unpacked values
                _refuse_missing(name, excess(limit, {}) == sign, why)
            else:
                _refuse_missing(name, excess(limit, packing) == sign * np.sign(scale), why)
    return values


def netcdf_fill(dtype: np.dtype[Any]) -> int | None:
    """What netCDF leaves in an integer variable. For bytes that is an ordinary number."""
    if dtype.kind not in "iu" or dtype.itemsize == 1:
        return None
    return np.iinfo(dtype).min + 1 if dtype.kind == "i" else np.iinfo(dtype).max


def as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _numbers(name: str, attributes: Attributes, key: str, count: int | None = None) -> list[Any]:
    if attributes.get(key) is None or isinstance(attributes[key], h5py.Empty):
        return []
    numbers = np.ravel(attributes[key])
    if numbers.dtype.kind not in "fiu" or count not in (None, numbers.size):
        wanted = {None: "numbers", 1: "one number", 2: "two numbers"}[count]
        raise InputError(f"the attribute {key} of {name} must be {wanted}")
    return list(numbers)


def _packing(name: str, attributes: Attributes) -> dict[str, Any]:
    packing: dict[str, Any] = {
        key: float(number) for key in _SCALING for number in _numbers(name, attributes, key, 1)
    }
    if packing.get("scale_factor") == 0 or not np.isfinite([*packing.values()]).all():
        stated = " and ".join(f"{key} {number}" for key, number in packing.items())
        raise InputError(f"{name} cannot have {stated}")
    return packing | {"_Unsigned": as_text(attributes.get("_Unsigned", "")).lower()}


def _unpacked(numbers: Numbers, packing: Attributes) -> Numbers:
    """In two steps, since xarray would otherwise scale short integers in single precision."""
    if numbers.dtype.kind != "f" and packing.get("_Unsigned"):
        numbers = _by_xarray(numbers, {"_Unsigned": packing["_Unsigned"]})
    scaling = {key: packing[key] for key in _SCALING if key in packing}
    return _by_xarray(numbers.astype(float), scaling) if scaling else numbers


def _by_xarray(numbers: Numbers, attributes: Attributes) -> Numbers:
    stored = xr.Dataset({"numbers": xr.DataArray(numbers, attrs=attributes)})
    with np.errstate(over="ignore"):
        return xr.decode_cf(stored)["numbers"].to_numpy()


def _first(where: Numbers) -> str:
    return "".join(f"[{index}]" for index in np.unravel_index(where.argmax(), where.shape))


def _refuse_missing(name: str, where: Numbers, why: str) -> None:
    if where.any():
        raise InputError(
            f"{name}{_first(where)} is missing: {why}. Every point needs a value, so fill the gaps"
        )
