"""A single time average with its error bar, as the report and the validation print it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import xarray as xr

from ._averaging import EXACT, average

Formula = Callable[[xr.Dataset], xr.DataArray]


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float = math.nan
    independent_samples: float = math.nan
    least_error: float = math.nan

    @property
    def is_too_short(self) -> bool:
        """Whether it is the mean of samples that are too few for an error."""
        return math.isnan(self.error) and math.isfinite(self.least_error)

    def __str__(self) -> str:
        if not math.inf > self.error > EXACT * abs(self.mean):
            return f"{self.mean:.4g}"
        decimals = 1 - math.floor(math.log10(self.error))
        if 0 <= decimals <= 8 and max(abs(self.mean), self.error) > 1e-4:
            return f"{self.mean:.{decimals}f} ± {self.error:.{decimals}f}"
        return f"{self.mean:.4g} ± {self.error:.2g}"


def estimate(samples: xr.Dataset, formula: Formula) -> Estimate:
    if not samples.sizes["time"]:
        return Estimate(math.nan)
    return Estimate(*map(float, vars(average(samples, formula)).values()))


def above_round_off(moments: xr.DataArray, floor: float) -> xr.DataArray:
    """NaN where the mean square is no more than round-off could make it."""
    return moments.where(moments.sel(order=2, drop=True) > floor)
