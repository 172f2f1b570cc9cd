import numpy as np
import pytest
import xarray as xr

from batchelor import InputError, average, flatness, skewness
from batchelor._laws import at_separations, fit_kraichnan, logarithmic_slope


def ar1(phi, count, trials, seed=1):
    """Independent stationary series of unit variance, whose correlation at lag k is phi^k."""
    values = np.random.default_rng(seed).standard_normal((count, trials))
    for index in range(1, count):
        values[index] = phi * values[index - 1] + np.sqrt(1 - phi**2) * values[index]
    return xr.DataArray(values, {"time": 0.1 * np.arange(count)}, ["time", "trial"])


def exact_error(phi, count):
    lags = np.arange(1, count)
    return np.sqrt((1 + 2 * np.sum((1 - lags / count) * phi**lags)) / count)


@pytest.mark.parametrize(("phi", "count"), [(0, 200), (0.5, 500), (0.9, 2000), (0.8, 80)])
def test_error_is_that_of_a_correlated_process(phi, count):
    result = average(ar1(phi, count, 500))
    # The last is worth nine samples, for which test_error_bars.py tests the widened error.
    for error in [result.least_error, *[result.error] * (count > 80)]:
        assert np.sqrt((error**2).mean()) == pytest.approx(exact_error(phi, count), rel=0.1)
        assert 0.88 < (abs(result.mean) < 2 * error).mean() < 0.98


def test_independent_samples_are_those_of_the_process():
    result = average(ar1(0.8, 4000, 100))
    assert result.independent_samples.median() == pytest.approx(4000 * 0.2 / 1.8, rel=0.1)


def test_errors_of_skewness_and_flatness_are_those_of_a_gaussian_process():
    phi, count = 0.7, 2000
    order = xr.DataArray(np.arange(5), {"order": np.arange(5)})
    moments = ar1(phi, count, 100) ** order

    def gaussian_error(*terms):  # of the sum of c He_n, whose correlation is phi^(n k)
        return np.sqrt(sum(weight * exact_error(phi**n, count) ** 2 for n, weight in terms))

    # x³ = He₃ + 3 He₁, and to first order the flatness varies as x⁴ − 6x² = He₄ − 3.
    for function, value, error in [
        (skewness, 0, gaussian_error((3, 6), (1, 9))),
        (flatness, 3, gaussian_error((4, 24))),
    ]:
        result = average(moments, function)
        assert result.mean.mean() == pytest.approx(value, abs=4 * error / 10)
        assert np.sqrt((result.error**2).mean()) == pytest.approx(error, rel=0.15)


def test_ratios_are_formed_from_averaged_moments():
    moments = xr.DataArray([[1, 1, 3], [3, 15, 45]], {"time": [0, 1], "order": [2, 3, 4]})
    assert average(moments, skewness).mean == pytest.approx(8 / 2**1.5)
    assert average(moments, flatness).mean == pytest.approx(24 / 4)


def test_common_fluctuations_cancel_in_a_ratio():
    level = 10 + ar1(0.5, 50, 1)
    result = average(xr.Dataset({"a": 3 * level, "b": level}), lambda m: m.a / m.b)
    assert result.mean == pytest.approx(3) and result.error < 1e-12


def test_samples_are_weighted_by_their_time():
    time = np.linspace(0, 1, 400) ** 2
    mean = average(xr.DataArray(time, {"time": time})).mean
    assert mean == pytest.approx(0.5, abs=0.005)  # and 1/3 with equal weights


def test_too_few_or_undefined_samples_give_no_false_number():
    data = xr.DataArray([1, 2, np.nan, 4], {"time": [0, 1, 2, 3]})
    assert np.isnan(average(data).mean)
    assert average(data[:2]).mean == 1.5 and np.isnan(average(data[:2]).error)
    with pytest.raises(InputError, match="holds no samples"):
        average(data[:0])
    with pytest.raises(InputError, match="must increase"):
        average(data[::-1])


def kraichnan(k, constant):
    return constant * (1 + np.sqrt(6 * constant) * k) * np.exp(-np.sqrt(6 * constant) * k)


def test_fit_finds_the_least_squares_constant():
    k = np.linspace(0.1, 1, 40)
    constants = np.array([2, 5.3, 9])
    assert fit_kraichnan(k, kraichnan(k, constants[:, None])) == pytest.approx(constants)
    bent = kraichnan(k, 5) * (1 + 0.3 * np.cos(9 * k))
    trials = np.arange(3, 8, 0.001)
    best = trials[((k * (kraichnan(k, trials[:, None]) - bent)) ** 2).sum(1).argmin()]
    assert fit_kraichnan(k, bent) == pytest.approx(best, abs=0.001)


def test_slope_of_the_structure_function_of_kraichnans_spectrum():
    r = np.pi / 2 * np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])  # kmax η_B = 2
    k = np.arange(0.001, 6, 0.001)[:, None]
    spectrum, sinc = kraichnan(k, 5.3) / k, np.sin(k * r) / (k * r)
    second = (spectrum * (1 - sinc)).sum(0)
    exact = (spectrum * (sinc - np.cos(k * r))).sum(0) / second
    slope = logarithmic_slope(xr.DataArray(second, {"separation": r}))
    assert slope.values == pytest.approx(exact, rel=0.005)


def test_interpolation_is_exact_for_a_logarithm():
    r = np.array([1.0, 2, 4, 8])
    found = at_separations(xr.DataArray(np.log(r), {"separation": r}), np.array([1.5, 4, 7]))
    assert found.values == pytest.approx(np.log([1.5, 4, 7]))
