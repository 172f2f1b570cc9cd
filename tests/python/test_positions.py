"""Tables of the tracers' positions are read by the names of their columns."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from batchelor import InputError, convert_initial_condition, write_initial_condition

POSITIONS = np.arange(9.0).reshape(3, 3)


def table(*names):
    return pd.DataFrame(POSITIONS[:, [2, 0, 1]], columns=names)


@pytest.mark.parametrize("write", [write_initial_condition, convert_initial_condition])
@pytest.mark.parametrize(
    "tracers",
    [
        table("z", "x", "y"),
        table("Z", "X", "Y").T,
        table("pz", "px", "py"),
        table("z [m]", "x [m]", "y [m]"),
        xr.DataArray(table("z", "x", "y").T),
        pd.DataFrame(POSITIONS),
    ],
)
def test_named_columns_are_put_in_order(write, tracers, tmp_path):
    write(tmp_path / "start.h5", tracers=tracers)
    with h5py.File(tmp_path / "start.h5") as file:
        np.testing.assert_array_equal(file["tracers/position"], POSITIONS)


@pytest.mark.parametrize("names", [("id", "x", "y"), ("x", "x", "y"), ("z", "y", "radius")])
def test_columns_that_are_not_the_three_axes_are_refused(names, tmp_path):
    with pytest.raises(InputError, match="must be x, y and z"):
        write_initial_condition(tmp_path / "start.h5", tracers=table(*names))
