"""What the series says of a scalar that was released as a dye, or comes from a source."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ._rates import terms_of
from ._stationarity import trend

# The share of its range by which a dye may undershoot, or stay above, the clear fluid.
RIPPLES = 0.05
# The peak of a cloud, and of a dilute one, is at least this many times as far from the clear fluid
# as the mean is.
CLOUD, DILUTE = 5, 20
# A source is spent once it adds less than this share of the dye, and of the variance that χ takes.
SPENT = 1e-3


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

    def gathers(self, start: float, end: float) -> bool:
        """Whether more and more of it is in the box between those times."""
        return trend(self.mean, start, end) == "growing"


def as_dye(series: xr.Dataset, name: str) -> Dye | None:
    """Its clear fluid is at zero, or else is the background on which a cloud began."""
    rows = series[[f"{name}.{column}" for column in ("minimum", "mean", "maximum")]].dropna("time")
    least, mean, most = rows.data_vars.values()
    if not (most > least).any():
        return None
    margin, first = RIPPLES * float((most - least).max()), float(least[0])
    # A background may be faint beside the peak, and still hold much of the dye.
    is_tinted = first > RIPPLES * float(mean[0])
    for clear in (first, 0.0) if is_tinted else (0.0, first):
        is_cloud = ((most - clear) > CLOUD * (mean - clear)).any() and mean[-1] > clear
        if abs(float(least.min()) - clear) <= margin and (clear == 0 or is_cloud):
            return Dye(clear, most - clear, mean - clear)
    return None


def is_spent(series: xr.Dataset, name: str, dye: Dye) -> bool:
    """Whether its source has stopped in those rows, or only takes dye away. The budgets tell."""
    columns = [f"{name}.{c}" for c in ("mean_by_source", "variance_by_source")]
    sink = f"{name}.variance_by_diffusion"
    if not {*columns, sink} <= set(series) or series[sink].count() < 2:
        return False
    mass, variance = (series[column].diff("time").clip(min=0).sum() for column in columns)
    dissipated = -series[sink].diff("time").sum()
    return bool(mass <= SPENT * dye.mean.max() and variance <= SPENT * dissipated)


def since_release(series: xr.Dataset, name: str, deck: dict[str, Any]) -> xr.Dataset:
    """A scalar's `variance` and `dissipation`, from the moment at which it started.

    That may lie between two rows. Its budget then tells the variance that it started with.
    """
    rows = xr.Dataset({own: series[f"{name}.{own}"] for own in ("variance", "dissipation")})
    rows = rows.dropna("time")
    first = series.sel(time=rows["time"][0])
    start_time = float(deck["scalars"][name].get("start_time", 0))
    if dt := deck["time"].get("dt"):  # a fixed step does not end on the start
        row = float(first["time"])
        start_time = row - dt * math.floor((row - start_time) / dt + 1e-6)
    before = series["time"].where(series["time"] < first["time"]).max()
    if f"{name}.variance_residual" not in series or not before < start_time < first["time"]:
        return rows
    terms = ["residual", *(f"by_{term}" for term in terms_of(series, f"{name}.variance"))]
    change = sum(float(first[f"{name}.variance_{term}"]) for term in terms)
    rows = rows.reindex(time=[start_time, *rows["time"].to_numpy()])
    return rows.assign(variance=rows["variance"].fillna(float(rows["variance"][1]) - change))


def time_to_mix(rows: xr.Dataset) -> float:
    """The time that the variance takes to fall to 1/e of its first value, or NaN if it has not.

    Between two rows, the e-folds follow the cubic that has the slope χ / σ² at each.
    """
    time, variance, chi = (rows[name].to_numpy() for name in ("time", "variance", "dissipation"))
    mixed = np.flatnonzero(variance < variance[0] / math.e)
    if not variance[0] > 0 or not mixed.size:
        return math.nan
    pair = slice(mixed[0] - 1, mixed[0] + 1)
    left = np.maximum(variance[pair], 1e-300)
    (before, after), length = -np.log(left / variance[0]), np.ptp(time[pair])
    rise = after - before
    # With slopes in these limits the cubic keeps rising. A release has no χ, and gets a parabola.
    early, late = np.clip(length * chi[pair] / left, 0, 3 * rise)
    early = max(2 * rise - late, 0) if math.isnan(early) else early
    s = np.linspace(0, 1, 201)
    e_folds = before + rise * s + s * (1 - s) * ((early - rise) * (1 - s) - (late - rise) * s)
    return float(time[pair][0] + length * np.interp(1, e_folds, s) - time[0])
