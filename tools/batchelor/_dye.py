"""What the series says of a scalar that was released as a dye, or comes from a source."""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr

# The share of its range by which a dye may undershoot, or stay above, the clear fluid.
RIPPLES = 0.05
# The peak of a cloud, and of a dilute one, is at least this many times as far from the clear fluid
# as the mean is.
CLOUD, DILUTE = 5, 20


@dataclass(frozen=True)
class Dye:
    """A scalar that lies on one side of the `clear` fluid. `peak` and `mean` are its excess."""

    clear: float
    peak: xr.DataArray
    mean: xr.DataArray

    def peak_at(self, time: float) -> float:
        return float(np.interp(time, self.peak["time"], self.peak))

    def is_dilute(self, time: float | None = None) -> bool:
        """Whether it needs a logarithmic scale at that time, or by default at any."""
        margin = self.peak - DILUTE * self.mean
        return bool(np.max(margin if time is None else np.interp(time, margin["time"], margin)) > 0)


def as_dye(series: xr.Dataset, name: str) -> Dye | None:
    """Its clear fluid is at zero, or else is the background on which a cloud began."""
    rows = series[[f"{name}.{column}" for column in ("minimum", "mean", "maximum")]].dropna("time")
    least, mean, most = rows.data_vars.values()
    if not (most > least).any():
        return None
    for clear in (0.0, float(least[0])):
        margin = RIPPLES * float((most - least).max())
        is_cloud = ((most - clear) > CLOUD * (mean - clear)).any()
        if abs(float(least.min()) - clear) <= margin and (clear == 0 or is_cloud):
            return Dye(clear, most - clear, mean - clear)
    return None


def time_to_mix(variance: xr.DataArray) -> float:
    """The time that a variance takes to fall to 1/e of its first value, or NaN if it has not.

    It is taken to fall exponentially between the rows.
    """
    variance = variance.dropna("time")
    time, values = variance["time"].to_numpy(), variance.to_numpy()
    mixed = np.flatnonzero(values < values[:1] / math.e)
    if not mixed.size:
        return math.nan
    rows = slice(mixed[0] - 1, mixed[0] + 1)
    e_folds = -np.log(np.maximum(values[rows] / values[0], 1e-300))
    return float(np.interp(1, e_folds, time[rows]) - time[0])
