import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from solver import STILL, STIRRED, batchelor, simulate

from batchelor import InputError, Run, write_initial_condition


def test_series_has_the_exact_decay(still):
    series = Run(still).series()
    assert list(series.step) == [0, 1, 2, 3, 4]
    assert series["dye.variance"].values == pytest.approx(np.exp(-0.6 * series.time.values) / 2)


def test_window_includes_ends_that_steps_miss_by_round_off(stirred):
    assert list(Run(stirred).series(0.3, 0.5).step) == [6, 7, 8, 9, 10]
    assert list(Run(stirred).statistics("velocity", 0.5, 1).step) == [10, 15, 20]


def test_scalar_has_no_values_before_it_starts(stirred):
    run = Run(stirred)
    assert list(run.series()["_late.variance"].dropna("time").step) == list(range(10, 31))
    assert list(run.statistics("scalars/_late").step) == [10, 15, 20, 25, 30]


@pytest.mark.parametrize("group", ["scalars/dye/theta_pdf", "pairs/_late/dye"])
def test_samples_that_lack_a_group_are_left_out(tmp_path, group):
    directory = simulate(STIRRED, tmp_path / "gap", "scalars._late.refine=2")
    with h5py.File(directory / "statistics/step-00000020.h5", "r+") as file:
        del file[group]
    assert list(Run(directory).statistics(group, 0.75).step) == [15, 25, 30]
    (directory / "deck.toml").unlink()  # as in the output of analyze
    assert list(Run(directory).statistics(group, 0.75).step) == [15, 25, 30]


def test_every_dataset_is_read_and_has_named_dimensions(tmp_path):
    directory = simulate(STIRRED, tmp_path / "pair", "scalars._late.refine=2", "time.end=0.75")
    with h5py.File(directory / "statistics/step-00000015.h5") as file:
        paths = []
        file.visit(paths.append)
        stored = {path: file[path][()] for path in paths if isinstance(file[path], h5py.Dataset)}
    groups = {path.rpartition("/")[0] for path in stored}
    read = {group: Run(directory).statistics(group, 0.75).isel(time=0) for group in groups}
    assert "pairs/_late/dye" in read
    for path, values in stored.items():
        group, _, name = path.rpartition("/")
        if name != "edges":
            np.testing.assert_array_equal(read[group][name], values)
            assert not any(dimension[-1].isdigit() for dimension in read[group][name].dims), path


def test_labels_of_statistics_agree_with_the_fields(stirred):
    run = Run(stirred)
    with run.fields("scalars/dye") as scalar, run.fields("velocity") as velocity:
        cuts = run.statistics("scalars/dye/cuts").isel(time=-1, drop=True)
        xr.testing.assert_allclose(cuts.theta_y, scalar.theta.sel(y=3.5, drop=True))
        k = 2 * np.pi * np.fft.rfftfreq(16, 0.5)[:, None, None]
        du_dz = np.fft.irfft(1j * k * np.fft.rfft(velocity.u.values, axis=0), axis=0)
    moments = run.statistics("velocity").gradient_moments.isel(time=-1)
    assert moments.sel(component="u", axis="z", order=3) == pytest.approx((du_dz**3).mean())


def test_density_has_unit_area_and_variance(stirred):
    pdf = Run(stirred).statistics("scalars/dye/gradient_x_pdf", 1)
    for order in (0, 2):
        moment = (pdf.density * pdf.width * pdf.bin**order).sum("bin")
        assert moment.values == pytest.approx(1, rel=0.01)


def test_fields_are_chosen_by_step(stirred):
    run = Run(stirred)
    with run.fields("scalars/dye", step=20) as scalar:
        assert (scalar.time, scalar.schmidt) == (pytest.approx(1), 2)
        assert scalar.theta.var() == pytest.approx(run.series(1, 1)["dye.variance"].item())


def test_fields_of_a_strided_snapshot_keep_their_positions(tmp_path):
    overrides = ["output.snapshot_interval=0.02", "output.snapshot_stride=4"]
    with Run(simulate(STILL, tmp_path / "seen", *overrides)).fields("scalars/dye", 2) as scalar:
        exact = np.exp(-0.3 * 0.02) * np.sin(scalar.x + scalar.y + scalar.z)
        assert scalar.theta.shape == (8, 8, 8) and abs(scalar.theta - exact).max() < 1e-6


def test_files_that_are_being_written_are_passed_over(copy):
    with (copy / "series.csv").open("a") as file:
        file.write("31,1.55,5.0e-0")
    (copy / "statistics/step-00000035.h5.partial").write_text("half")
    assert Run(copy).series().step[-1] == Run(copy).statistics("velocity").step[-1] == 30


def test_dataset_that_a_later_job_dropped_is_nan(copy):
    simulate(STIRRED, copy, "time.end=1.75", 'output.statistics=["moments"]')
    spectrum = Run(copy).statistics("velocity", 1.5).spectrum
    assert list(spectrum.isnull().all("wavenumber")) == [False, True]


def test_output_of_analyze_opens(stirred):
    checkpoint = stirred / "checkpoints/step-00000030.h5"
    batchelor("analyze", checkpoint, "--output", "after", "--device", "cpu")
    expected = Run(stirred).statistics("velocity", 1.5)
    xr.testing.assert_identical(Run("after").statistics("velocity"), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: Run("nowhere"), "nowhere: no such directory"),
        (lambda run: Run(run.directory / "checkpoints"), "not a run"),
        (lambda run: run.series(2, 3), "no row lies in the window 2 to 3; they span 0 to 1.5"),
        (lambda run: run.statistics("scalars/_late", end=0.3), "they span 0.5 to 1.5"),
        (lambda run: run.statistics("scalars/salt"), "scalars/salt was not recorded"),
        (lambda run: run.statistics("velocity/spectrum"), "group velocity/spectrum was not"),
        (lambda run: run.statistics("scalars"), "no dataset was recorded directly in scalars"),
        (lambda run: run.fields("velocity", step=7), "no fields at step 7, only at 20, 30"),
        (lambda run: run.fields("dye"), "no fields in dye"),
    ],
)
def test_what_is_not_there_is_named(stirred, call, message):
    with pytest.raises(InputError, match=message):
        call(Run(stirred))


def test_damaged_files_are_named(copy):
    (copy / "statistics/step-00000010.h5").write_text("not HDF5")
    (copy / "series.csv").write_text("step,time\n0,0\n1,oops\n")
    shutil.rmtree(copy / "checkpoints")
    for call, message in [
        (lambda: Run(copy).statistics("velocity"), "step-00000010.h5: cannot be read"),
        (lambda: Run(copy).series(), "series.csv: cannot be read"),
        (lambda: Run(copy).fields("velocity"), "no checkpoint or snapshot"),
    ]:
        with pytest.raises(InputError, match=message) as error:
            call()
        assert "\n" not in str(error.value)


def test_solver_starts_from_a_written_initial_condition(tmp_path):
    z, y, x = np.indices((8, 8, 8)) * np.pi / 4
    theta = xr.DataArray(np.random.default_rng(1).random((8, 8, 8)), dims=["x", "y", "z"])
    write_initial_condition("a.h5", velocity=[np.sin(z), 0 * y, np.cos(x)], scalars={"dye": theta})
    start = '{ kind = "file", path = "a.h5" }'
    overrides = [f"flow.initial={start}", f"scalars.dye.initial={start}", "scalars.dye.refine=1"]
    run = Run(simulate(STILL, tmp_path / "own", *overrides, "time.end=0"))
    with run.fields("velocity") as velocity, run.fields("scalars/dye") as scalar:
        assert abs(velocity.u - np.sin(velocity.z)).max() < 1e-14
        assert abs(velocity.w - np.cos(velocity.x)).max() < 1e-14
        assert (scalar.theta == theta).all()


CUBE = np.zeros((4, 4, 4))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs a velocity or a scalar"),
        ({"velocity": [CUBE, CUBE, CUBE[1:]]}, "three arrays of one shape"),
        ({"scalars": {"a/b": CUBE}}, "cannot be the name"),
        ({"scalars": {"dye": CUBE[0]}}, "three dimensions"),
        ({"scalars": {"dye": CUBE + np.inf}}, "real, finite"),
        ({"scalars": {"dye": CUBE + 1j}}, "real, finite"),
        ({"scalars": {"dye": CUBE}}, "a.h5 exists"),
    ],
)
def test_bad_initial_condition_leaves_the_old_file(fields, message):
    Path("a.h5").write_text("old")
    with pytest.raises(InputError, match=message):
        write_initial_condition("a.h5", **fields)
    assert Path("a.h5").read_text() == "old"
