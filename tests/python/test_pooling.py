"""The arithmetic of ensembles, on members that are made up."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from batchelor import InputError, pool
from batchelor._pooling import at_times


def members(count, trials=4000):
    """Many independent ensembles, whose members have a mean of 3 and a deviation of 0.5."""
    draws = np.random.default_rng(count).normal(3, 0.5, (count, trials))
    return xr.DataArray(draws, dims=["member", "trial"])


@pytest.mark.parametrize("count", [2, 4, 16, 64, 256])
def test_errors_fall_as_the_root_of_the_seeds_and_are_the_true_scatter(count):
    pooled = pool(members(count))
    assert float((pooled.error**2).mean()) ** 0.5 == pytest.approx(0.5 / count**0.5, rel=0.04)
    assert float(pooled.mean.std()) == pytest.approx(0.5 / count**0.5, rel=0.04)
    assert (pooled.independent_samples == count).all()


def test_the_error_of_a_function_is_its_true_scatter():
    pooled = pool(members(32), lambda mean: mean**3)
    expected = 3 * 3**2 * 0.5 / 32**0.5
    assert float((pooled.error**2).mean()) ** 0.5 == pytest.approx(expected, rel=0.02)
    assert float(pooled.mean.std()) == pytest.approx(expected, rel=0.04)


def test_each_value_is_pooled_alone_and_no_member_is_skipped():
    data = xr.DataArray([1, 10, 3, 7, np.nan], {"value": ("member", [4, 2, 4, 8, 8])}, "member")
    pooled = pool(data)
    assert pooled.mean["value"].values.tolist() == [4, 2, 8]
    assert_allclose(pooled.mean, [2, 10, np.nan])
    assert_allclose(pooled.error, [1, np.nan, np.nan])


@pytest.mark.parametrize(
    "arguments",
    [([1, 2],), (members(2).rename(member="time"),), (members(2), 3), (members(2), lambda m: m.x)],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(InputError):
        pool(*arguments)


def test_interpolation_is_of_third_order_and_stays_between_the_samples():
    wanted, errors = np.linspace(0, 2, 400), []
    for count in (9, 17):
        even = np.linspace(0, 1, count)
        time = even + even**2
        samples = xr.Dataset(
            {"decay": ("time", np.exp(-time)), "step": ("time", 1.0 * (time > 1))}, {"time": time}
        )
        found = at_times(samples, wanted)
        errors.append(float(abs(found["decay"] - np.exp(-wanted)).max()))
        assert (np.diff(found["step"]) >= 0).all() and found["step"][[0, -1]].sum() == 1
    assert errors[0] < 1e-3 and errors[1] < errors[0] / 6
    assert at_times(samples, np.array([-0.1, 2.1])).isnull().all().to_dataarray().all()
