"""The arguments that several public functions share."""

import math
import reprlib
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError


def shown(value: object) -> str:
    """An argument as a message quotes it: briefly, and on one line."""
    plain = value is None or isinstance(value, str | bytes | int | float | slice | list | tuple)
    return " ".join(reprlib.repr(value).split()) if plain else f"a {type(value).__name__}"


def number(name: str, value: object) -> float:
    """Takes NumPy's and xarray's single numbers as well as Python's."""
    try:
        array = np.asarray(value)
        if array.size == 1 and array.dtype.kind in "fiuO" and not np.ma.is_masked(value):
            result = float(array.item())
            if not math.isnan(result):
                return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a number, not {shown(value)}")


def group_path(group: object, example: str) -> str:
    """Without the slashes and dots that HDF5 ignores."""
    if isinstance(group, str) and group.isprintable():
        names = [name for name in group.split("/") if name not in ("", ".")]
        if 0 < len(names) <= 32:
            return "/".join(names)
    raise InputError(f'group must be a name such as "{example}", not {shown(group)}')


@overload
def within(time: float, start: float, end: float) -> bool: ...
@overload
def within(time: NDArray[np.float64], start: float, end: float) -> NDArray[np.bool_]: ...
def within(time: Any, start: float, end: float) -> Any:
    """Whether a time, or each of an array of them, lies in a window that includes both its ends."""
    slack = 1e-9 * abs(time)  # a sum of steps misses a round time
    return (start - slack <= time) & (time <= end + slack)


def empty_window(what: str, start: float, end: float, first: float, last: float) -> str:
    return f"no {what} lies in the window {start:g} to {end:g}; they span {first:g} to {last:g}"
