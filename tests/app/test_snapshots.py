"""Snapshots, as h5py, xarray and VTK read them."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    DEVICE,
    OUT,
    SMALL,
    STIRRED,
    UNBROKEN,
    assert_as_if_unbroken,
    batchelor,
    checkpoint,
    datasets,
    message,
    run,
    run_arguments,
    series,
)

LENGTH = (2, 3, 5)
POINTS = (16, 20, 24)


def snapshot(step: int) -> Path:
    return OUT / "snapshots" / f"step-{step:08}.h5"


def snapshot_of_a_ramp(stride: int, precision: str, ranks: int) -> list[np.ndarray]:
    """The dye starts as x + 10 y + 100 z. Returns the x, y and z that the stride keeps."""
    x, y, z = (np.arange(n) * side / n for n, side in zip(POINTS, LENGTH, strict=True))
    with h5py.File("ramp.h5", "w") as file:
        file["scalars/dye/theta"] = x + 10 * y[:, None] + 100 * z[:, None, None]
    flags = [f"output.snapshot_stride={stride}", f"output.snapshot_precision={precision}"]
    flags += ['scalars.dye.initial={ kind = "file", path = "ramp.h5" }', "time.dt=0.001"]
    flags += [f"grid.length={list(LENGTH)}", "output.snapshot_interval=0.002", "time.end=0.002"]
    run(SMALL, *flags, ranks=ranks)
    return [along[::stride] for along in (x, y, z)]


@pytest.mark.parametrize(("stride", "precision", "ranks"), [(1, "double", 1), (3, "single", 2)])
def test_xarray_and_vtk_find_the_right_points(stride: int, precision: str, ranks: int) -> None:
    xarray = pytest.importorskip("xarray", reason="xarray is not installed")
    pytest.importorskip("h5netcdf", reason="h5netcdf is not installed")
    xdmf = pytest.importorskip("vtkmodules.vtkIOXdmf2", reason="VTK's XDMF reader is not installed")
    kept = snapshot_of_a_ramp(stride, precision, ranks)
    tolerance = 1e-7 if precision == "single" else 1e-15

    with xarray.open_dataset(snapshot(0), engine="h5netcdf", group="scalars/dye") as dye:
        assert dye.theta.dims == ("z", "y", "x") and dye.theta.dtype == np.dtype(precision)
        for name, positions in zip("xyz", kept, strict=True):
            np.testing.assert_allclose(dye[name], positions, 1e-15)
        np.testing.assert_allclose(dye.theta, 100 * dye.z + 10 * dye.y + dye.x, tolerance)

    reader = xdmf.vtkXdmfReader()
    reader.SetFileName(str((OUT / "snapshots.xmf").absolute()))
    reader.UpdateInformation()
    assert reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS()) == (0, 0.002)

    def values_at(time: float) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        reader.UpdateTimeStep(time)
        found = {}
        leaves = reader.GetOutputDataObject(0).NewIterator()
        while not leaves.IsDoneWithTraversal():
            grid = leaves.GetCurrentDataObject()
            every = range(grid.GetNumberOfPoints())
            points = np.array([grid.GetPoint(n) for n in every])
            for array in map(
                grid.GetPointData().GetArray, range(grid.GetPointData().GetNumberOfArrays())
            ):
                found[array.GetName()] = points, np.array([array.GetValue(n) for n in every])
            leaves.GoToNextItem()
        return found

    first = values_at(0)
    points, values = first["dye"]
    assert len(values) == np.prod([len(along) for along in kept])
    np.testing.assert_allclose(values, points @ [1, 10, 100], tolerance)
    points, values = first["u"]
    x, y, z = (2 * np.pi * points / LENGTH).T
    assert np.corrcoef(values, np.sin(x) * np.cos(y) * np.cos(z))[0, 1] == pytest.approx(1, 1e-12)
    assert np.array_equal(
        values_at(0.002)["dye"][1], datasets(snapshot(2))["scalars/dye/theta"].ravel()
    )


@pytest.mark.parametrize(
    ("stride", "host_copy", "ranks"), [(1, "always", 1), (7, "always", 2), (2, "never", 1)]
)
def test_a_snapshot_is_the_checkpoints_fields(stride: int, host_copy: str, ranks: int) -> None:
    flags = [f"output.snapshot_stride={stride}", f"checkpoint.host_copy={host_copy}"]
    flags += ["scalars.late={ schmidt = 1, start_time = 0.03 }", "output.snapshot_interval=0.02"]
    run(SMALL, *flags, "time.end=0.04", ranks=ranks)
    assert sorted(OUT.glob("snapshots/*")) == [snapshot(0), snapshot(2), snapshot(4)]
    assert "scalars/late/theta" not in datasets(snapshot(2))
    found = datasets(snapshot(4))
    whole = {name: a for name, a in datasets(checkpoint(4)).items() if "restart" not in name}
    assert list(found) == list(whole)
    for name, array in whole.items():
        expected = array[(slice(None, None, stride),) * array.ndim]
        np.testing.assert_allclose(found[name], expected, 1e-15 * (array.ndim == 1), err_msg=name)
    analysed = batchelor("analyze", str(snapshot(4)), "--output", "after", "--device", DEVICE)
    if stride == 1:
        assert analysed.returncode == 0, analysed.stderr
        assert "not a checkpoint" in message(batchelor("verify", str(snapshot(4))))
    else:
        assert f"its stride is {stride}" in message(analysed)


def test_snapshots_after_a_resume_are_those_of_an_unbroken_run() -> None:
    flags = ["output.snapshot_interval=0.15"]
    run(STIRRED, *flags, "--output", str(UNBROKEN))
    run(STIRRED, *flags, "time.max_steps=7")
    snapshot(1000).write_text("a snapshot beyond the checkpoint")
    run(STIRRED, *flags)
    assert_as_if_unbroken(16)
    assert (OUT / "snapshots.xmf").read_text().count("<Time") == 1 + series()["time"][-1] // 0.15
    run(SMALL, "--overwrite")
    assert not list(OUT.glob("snapshots/*")) and not (OUT / "snapshots.xmf").exists()


def test_keys_without_their_interval_get_a_warning() -> None:
    flags = ['output.statistics=["pdfs"]', "output.statistics_interval=none"]
    flags += ["output.snapshot_stride=2"]
    result = batchelor(*run_arguments(SMALL, *flags))
    assert result.returncode == 0
    assert "output.statistics: has no effect without output.statistics_interval" in result.stderr
    assert "output.snapshot_stride: has no effect without output.snapshot_interval" in result.stderr
    again = batchelor(
        "run", str(OUT / "deck.toml"), "--set", "output.statistics_interval=1", "--device", DEVICE
    )
    assert "output.statistics:" not in again.stderr
