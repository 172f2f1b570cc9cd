"""Whether a field's history in a window is fit to be averaged."""

import math

import numpy as np
import xarray as xr

from ._averaging import Array, average

# A history is smoothed over this many stretches of time, which hides pulses and quick swings.
STRETCHES = 8
# A trend goes one way for this share of all the distance that the smoothed history travels.
ONE_WAY = 0.9
# It also changes the field by the first factor to a level that the run has never had, or by the
# second. Stationary turbulence drifts too, but it comes back to where it has been.
TO_NEW_LEVEL, TO_ANY_LEVEL = 1.25, 4


def trend(history: xr.DataArray, start: float, end: float) -> str:
    """Whether an energy or a variance is "growing" or "falling" in a window. Otherwise empty."""
    known = history.dropna("time")
    time, values = known["time"].to_numpy(), known.to_numpy()
    last_two = time[time <= end][-2:]
    if len(last_two) < 2:
        return ""
    inside = (min(start, last_two[0]) <= time) & (time <= end)
    levels = _smoothed(time[inside], values[inside])
    first, last = levels[0], levels[-1]
    if not abs(last - first) > ONE_WAY * abs(np.diff(levels)).sum():
        return ""
    earlier = values[time <= time[inside][0]]
    if last > first * (TO_NEW_LEVEL if last > earlier.max() else TO_ANY_LEVEL):
        return "growing"
    return (
        "falling" if first > last * (TO_NEW_LEVEL if last < earlier.min() else TO_ANY_LEVEL) else ""
    )


def _smoothed(time: Array, values: Array) -> Array:
    """The means over equal stretches of time."""
    edges = np.linspace(time[0], time[-1], STRETCHES + 1)
    knots = np.union1d(time, edges)
    heights = np.interp(knots, time, values)
    integral = np.append(0, np.cumsum(np.diff(knots) * (heights[1:] + heights[:-1]) / 2))
    return np.asarray(np.diff(np.interp(edges, knots, integral)) / np.diff(edges))


def rows_over_steps(series: xr.Dataset, rate: str, integral: str) -> float:
    """The mean of a dissipation over the rows, divided by its mean over all the steps.

    A budget's integral gives the second. It is NaN without one, or if every step has a row.
    """
    if integral not in series:
        return math.nan
    rows = series[[rate, integral]].dropna("time")
    if rows.sizes["time"] < 3 or np.diff(rows["step"]).max() == 1:
        return math.nan
    exact = float(rows[integral][0] - rows[integral][-1]) / float(np.ptp(rows["time"].to_numpy()))
    return float(average(rows[rate]).mean) / exact if exact > 0 else math.nan
