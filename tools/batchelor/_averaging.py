"""Averages over time, with standard errors that allow for correlation between samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ._errors import InputError

Array = NDArray[np.float64]
Samples = TypeVar("Samples", xr.DataArray, xr.Dataset)
Result = TypeVar("Result", xr.DataArray, xr.Dataset)


@dataclass(frozen=True)
class Average(Generic[Result]):
    """A mean, its standard error, and the number of independent samples that it is worth."""

    mean: Result
    error: Result
    independent_samples: Result


@overload
def average(samples: Samples) -> Average[Samples]: ...
@overload
def average(samples: Samples, function: Callable[[Samples], Result]) -> Average[Result]: ...
def average(samples: Any, function: Callable[[Any], Any] = lambda means: means) -> Average[Any]:
    """Averages over `time`, weighting each sample by the time that it stands for.

    With `function`, the result is that function of the means, such as `skewness`. It is also called
    on data that still has a `time` dimension, along which it must broadcast.
    """
    if samples.sizes.get("time", 0) == 0:
        raise InputError("there is nothing to average: the window holds no samples")
    time = samples["time"].to_numpy()
    if not np.all(np.diff(time) > 0):
        raise InputError("the samples' times must increase")
    count = len(time)
    spans = np.gradient(time) if count > 1 else np.ones(1)
    weights = xr.DataArray(spans / spans.sum(), dims="time")
    means = (samples * weights).sum("time", skipna=False)
    mean = function(means)
    if count < 3:
        return Average(mean, mean * np.nan, mean * np.nan)
    # The jackknife: how far each sample pulls the result, which makes any function a linear one.
    without_each = function(means + (means - samples) * (weights / (1 - weights)))
    pulls = (mean - without_each) * (count * (1 - weights))
    variance, independent = xr.apply_ufunc(
        _variance_of_mean, pulls, input_core_dims=[["time"]], output_core_dims=[[], []]
    )
    return Average(mean, variance**0.5, independent)


def _variance_of_mean(samples: Array) -> tuple[Array, Array]:
    """Sums the autocovariance along the last axis, up to the lag before it first falls to zero."""
    count = samples.shape[-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        power = abs(np.fft.rfft(samples - samples.mean(-1, keepdims=True), 2 * count)) ** 2
        covariance = np.fft.irfft(power)[..., : count - 1] / count
        kept = np.logical_and.accumulate(covariance[..., 1:] > 0, axis=-1)
        total = covariance[..., 0] + 2 * (covariance[..., 1:] * kept).sum(-1)
        # Not total / count: the mean was taken from these same samples, which hides some variance.
        left = count - kept.sum(-1)
        variance = total * count / (left * (left - 1))
        return variance, 1 + covariance[..., 0] / variance


def skewness(moments: xr.DataArray) -> xr.DataArray:
    """<x³> / <x²>^(3/2), from moments along `order`."""
    return moments.sel(order=3, drop=True) / moments.sel(order=2, drop=True) ** 1.5


def flatness(moments: xr.DataArray) -> xr.DataArray:
    """<x⁴> / <x²>², from moments along `order`."""
    return moments.sel(order=4, drop=True) / moments.sel(order=2, drop=True) ** 2
