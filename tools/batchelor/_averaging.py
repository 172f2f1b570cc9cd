"""Averages over time, with standard errors that allow for correlation between samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ._arguments import shown
from ._errors import InputError

Array = NDArray[np.float64]
Samples = TypeVar("Samples", xr.DataArray, xr.Dataset)
Result = TypeVar("Result", xr.DataArray, xr.Dataset)

# In double precision, what is smaller than this share of a field's r.m.s. is taken for round-off.
ROUND_OFF = 1e-12
# The same for a field in single precision. It is the solver's allowance of 30 roundings.
SINGLE_ROUND_OFF = 30 * 2.0**-23
# A mean that is known to within this share of itself is that of a constant.
EXACT = 1e-9
# A short series hides its slowest swings, so it seems to hold more independent samples than it
# does. One that seems to hold n has its error widened by 1 + (WIDENING / n)², and below
# FEWEST_SAMPLES no widening is reliable. tests/python/test_error_bars.py measures the result.
FEWEST_SAMPLES, WIDENING = 10, 12


@dataclass(frozen=True)
class Average(Generic[Result]):
    """A mean with its standard error.

    All four attributes have one shape. `independent_samples` is the number of those that the mean
    is worth, and `error` is NaN if they are too few. `least_error` makes no allowance for their
    being few.
    """

    mean: Result
    error: Result
    independent_samples: Result
    least_error: Result


@overload
def average(samples: Samples) -> Average[Samples]: ...
@overload
def average(samples: Samples, function: Callable[[Samples], Result]) -> Average[Result]: ...
def average(samples: Any, function: Callable[[Any], Any] = lambda means: means) -> Average[Any]:
    """The `Average` over `time` of the samples, or a `function` of their means.

    `samples` is a Dataset or a DataArray. The step varies, so each sample is weighted by the time
    that it stands for. That is the coordinate `span`, which statistics at the automatic steps have,
    and otherwise follows from the times.

    A `function`, such as `skewness`, is applied to the means and never to single samples. Its error
    comes from leaving out one sample at a time, so it must broadcast along `time`.

    The autocovariance, summed up to the lag before it first falls to zero, gives `least_error` and
    the number n of `independent_samples`. A short series hides its slowest swings, so `error` is
    `least_error` times 1 + (12/n)², and is NaN if n is below 10. No error can allow for a swing
    that is much slower than the window.
    """
    require_numbers("samples", samples)
    if not callable(function):
        raise InputError(f"function must be callable, and {shown(function)} is not")
    if "time" not in samples.sizes:
        raise InputError("there is nothing to average: the samples have no dimension time")
    if samples.sizes["time"] == 0:
        raise InputError("there is nothing to average: the window holds no samples")
    time = samples["time"].to_numpy()
    if time.dtype.kind not in "fiu" or not np.isfinite(time).all():
        raise InputError("the samples' times must be finite numbers")
    if not np.all(time[1:] > time[:-1]):
        raise InputError("the samples' times must increase")
    count = len(time)
    spans = np.gradient(time) if count > 1 else np.ones(1)
    if "span" in samples.coords:
        spans = samples["span"].to_numpy()
    weights = xr.DataArray(spans / spans.sum(), dims="time")
    means = (samples * weights).sum("time", skipna=False)
    mean = apply_to_means(function, means)
    if count < 3:
        return Average(mean, mean * np.nan, mean * np.nan, mean * np.nan)
    # The jackknife: how far each sample pulls the result, which makes any function a linear one.
    without_each = apply_to_means(function, means + (means - samples) * (weights / (1 - weights)))
    if any(array.sizes.get("time") != count for array in _arrays(without_each)):
        raise InputError("function must return a DataArray or a Dataset, and broadcast along time")
    pulls = (mean - without_each) * (count * (1 - weights))
    variance, independent = xr.apply_ufunc(
        _variance_of_mean, pulls, input_core_dims=[["time"]], output_core_dims=[[], []]
    )
    least = variance**0.5
    widened = (least * (1 + (WIDENING / independent) ** 2)).where(independent >= FEWEST_SAMPLES)
    return Average(mean, least.where(least <= EXACT * abs(mean), widened), independent, least)


def _arrays(data: object) -> list[xr.DataArray]:
    return list(data.data_vars.values()) if isinstance(data, xr.Dataset) else [xr.DataArray(data)]


def require_numbers(name: str, data: object) -> None:
    if not isinstance(data, xr.DataArray | xr.Dataset):
        raise InputError(f"{name} must be an xarray DataArray or Dataset, not {shown(data)}")
    for array in _arrays(data):
        if array.dtype.kind not in "fiub":
            raise InputError(f"{name} must hold real numbers, not values of type {array.dtype}")


def apply_to_means(function: Callable[[Samples], Result], means: Samples) -> Result:
    try:
        result = function(means)
    except InputError:
        raise
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"function cannot be applied to the means: {cause}") from error
    if not isinstance(result, float):
        require_numbers("the result of function", result)
    return result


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
    """The skewness, from moments along `order`.

    It is ⟨x³⟩ / ⟨x²⟩^(3/2). See `flatness` for where it is NaN.
    """
    return _normalised(moments, 3)


def flatness(moments: xr.DataArray) -> xr.DataArray:
    """The flatness, from moments along `order`.

    It is ⟨x⁴⟩ / ⟨x²⟩². It is NaN where the coordinate `round_off` is true, and for a derivative
    that is round-off beside the others along `axis` and `component`.
    """
    return _normalised(moments, 4)


def _normalised(moments: xr.DataArray, order: int) -> xr.DataArray:
    require_numbers("moments", moments)
    orders = list(moments["order"].to_numpy()) if "order" in moments.dims else []
    if orders.count(2) != 1 or orders.count(order) != 1:
        raise InputError(f"moments must have a dimension order, with the orders 2 and {order}")
    second = moments.sel(order=2, drop=True)
    whole = second.sum([name for name in ("axis", "component") if name in second.dims])
    second = second.where(second > ROUND_OFF**2 * whole)
    if "round_off" in moments.coords:
        second = second.where(~moments["round_off"])
    return moments.sel(order=order, drop=True) / second ** (order / 2)
