"""Two errors cover the long mean at least 85% of the time, or the window gets no error."""

import numpy as np
import pytest
import xarray as xr

from batchelor import average
from batchelor._stationarity import trend

TRIALS = 1000


def relaxed(values, phi):
    """Filtered along the first axis, so that white noise gets the correlation phi^lag."""
    result = values.copy()
    for index in range(1, len(values)):
        result[index] = phi * result[index - 1] + np.sqrt(1 - phi**2) * values[index]
    return result


def series(kind, independent):
    """Stationary series of mean zero, each worth about so many independent samples."""
    stride = {"white": 1, "coarse": 3, "rough": 19, "smooth": 11, "skewed": 9}[kind]
    noise = np.random.default_rng(1).standard_normal((independent * stride + 30, TRIALS))
    values = {
        "white": lambda: noise,
        "coarse": lambda: relaxed(noise, 0.5),
        "rough": lambda: relaxed(noise, 0.9),
        "smooth": lambda: relaxed(relaxed(noise, 0.7), 0.7),
        "skewed": lambda: np.exp(0.6 * relaxed(noise, 0.8)) - np.exp(0.18),  # as a variance is
    }[kind]()[30:]
    return xr.DataArray(values, {"time": np.arange(len(values))}, ["time", "trial"])


KINDS = ["white", "coarse", "rough", "smooth", "skewed"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("independent", [3, 5, 10, 20, 50])
def test_two_errors_cover_the_mean_or_are_not_given(kind, independent):
    found = average(series(kind, independent))
    given, covered = found.error.notnull(), abs(found.mean) < 2 * found.error
    # A few short series look like long ones, and nothing in them can tell that they are not.
    assert (given & ~covered).mean() < 0.08
    if independent >= 5 and given.any():
        assert covered.sum() / given.sum() >= 0.85
    if independent == 3:
        assert given.mean() < 0.25
    if independent >= 20:
        assert given.mean() > 0.85
    if independent == 50:  # and the errors are not merely large
        assert (found.error**2).mean() < 1.3**2 * (found.mean**2).mean()


def test_constant_has_no_error_however_few_its_samples():
    time = np.arange(4.0)
    assert average(xr.DataArray(2 + 1e-15 * time, {"time": time})).error < 1e-14


def test_drift_has_no_error():
    time = np.linspace(0, 1, 1000)
    assert average(xr.DataArray(1 + 0.01 * time, {"time": time})).error.isnull()


TIME = np.linspace(0, 100, 2001)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (TIME, "growing"),
        (TIME * (2 + np.sin(2 * TIME)), "growing"),
        (np.exp(-TIME) + 1e-9 * np.exp(0.1 * TIME), "growing"),  # an instability, out of noise
        (1 + 30 * np.exp(-TIME / 30), "falling"),
        (1 - np.exp(-TIME / 10), ""),
        (2 + np.sin(TIME), ""),
        (2 + np.cos(TIME * np.pi / 50), ""),  # it rises in the window, but only to where it began
    ],
)
def test_trend_in_the_second_half(values, expected):
    assert trend(xr.DataArray(values, {"time": TIME}), 50, 100) == expected
