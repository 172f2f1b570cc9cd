"""Initial conditions from other tools: the two writers, and the solver on what xarray writes."""

import itertools
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from solver import EXECUTABLE, simulate

from batchelor import InputError, convert_initial_condition, write_initial_condition

SHAPE = (8, 6, 4)
DECK = """
    grid.points = [4, 6, 8]
    flow = { viscosity = 0.1, initial = { kind = "rest" } }
    scalars.dye = { schmidt = 1, initial = { kind = "file", path = "start.h5" } }
    time.end = 0
"""


def axis(count, shift=0.0):
    return (np.arange(count) + shift) * 2 * np.pi / count


def wave(shape=SHAPE, **given):
    """Every grid of the tests holds it exactly, and it has no symmetry."""
    coords = {name: axis(count) for name, count in zip("zyx", shape, strict=True)} | given
    z, y, x = np.meshgrid(*coords.values(), indexing="ij")
    values = 20 + np.sin(x + 0.3) * np.cos(y - 1) + np.sin(z + y + 2) / 2
    return xr.DataArray(values, coords, list("zyx"), name="theta")


WAVE = wave().values


def written(name="scalars/dye/theta"):
    with h5py.File("start.h5") as file:
        return file[name][()]


def to_netcdf(array, path="start.h5", **encoding):
    array.to_netcdf(path, group="scalars/dye", engine="h5netcdf", encoding={"theta": encoding})


def opened(path, **options):
    with xr.open_dataset(path, group="scalars/dye", engine="h5netcdf", **options) as dataset:
        return dataset.theta.load()


def solver_reads():
    with h5py.File(simulate(DECK, Path("out")) / "checkpoints/step-00000000.h5") as file:
        return file["scalars/dye/theta"][()]


def solver_refuses(deck=DECK):
    Path("deck.toml").write_text(deck)
    command = [EXECUTABLE, "run", "deck.toml", "--device", "cpu"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2
    return result.stderr


PACKING = {"dtype": "int16", "scale_factor": 1e-4, "add_offset": 20.0, "_FillValue": -32768}


def test_packed_transposed_netcdf_is_read_as_xarray_reads_it():
    field = wave(z=axis(8)[::-1], x=axis(4) - np.pi).transpose("x", "z", "y")
    to_netcdf(field.expand_dims(time=[0.5]), **PACKING)
    np.testing.assert_allclose(solver_reads(), WAVE, 0, 0.51e-4)
    Path("start.h5").rename("packed.h5")
    with h5py.File("packed.h5") as file:
        raw = opened("packed.h5", mask_and_scale=False)
        for source in [opened("packed.h5"), raw, file["scalars/dye/theta"]]:
            write_initial_condition("start.h5", scalars={"dye": source}, overwrite=True)
            np.testing.assert_allclose(written(), WAVE, 0, 0.51e-4)


@pytest.mark.parametrize("copied", [False, True])
def test_solver_reads_names_that_have_no_coordinates(copied):
    to_netcdf(xr.DataArray(WAVE.T, dims=["X", "Y", "Z"], name="theta"), "first.h5")
    if copied:  # h5py's copy breaks the references to the dimensions
        with h5py.File("first.h5") as first, h5py.File("start.h5", "w") as file:
            file["other"] = np.zeros(1000)
            first.copy("scalars", file)
    else:
        Path("first.h5").rename("start.h5")
    np.testing.assert_array_equal(solver_reads(), WAVE)


def test_coordinates_name_the_axes_of_dimensions_that_do_not():
    coords = {"x": ("i", axis(4)), "y": ("j", axis(6)), "z": ("k", axis(8)[::-1])}
    to_netcdf(xr.DataArray(WAVE[::-1].T, coords, ["i", "j", "k"], name="theta"))
    np.testing.assert_array_equal(solver_reads(), WAVE)
    np.testing.assert_array_equal(converted("start.h5"), WAVE)


def test_further_coordinates_place_the_points():
    mesh = np.broadcast_to(axis(8)[::-1, None, None], SHAPE)
    named = {
        dimension: (dimension, axis(count), {"standard_name": f"projection_{letter}_coordinate"})
        for dimension, count, letter in zip("abc", SHAPE, "zyx", strict=True)
    }
    arrays = [
        xr.DataArray(WAVE[::-1], {"zc": ("z", axis(8)[::-1])}, list("zyx")),
        xr.DataArray(WAVE[::-1], {"Z": (list("kji"), mesh)}, list("kji")),
        xr.DataArray(WAVE, named, list("abc")).T,
        xr.DataArray(WAVE.T, dims=["ix", "iy", "iz"]),
        wave().assign_coords(x=np.arange(4), z=np.arange(1, 9)),
    ]
    for array in arrays:
        to_netcdf(array.rename("theta"))
        np.testing.assert_array_equal(solver_reads(), WAVE)
        shutil.rmtree("out")
        np.testing.assert_array_equal(converted("start.h5"), WAVE)
        np.testing.assert_array_equal(converted(array), WAVE)


def test_a_checkpoint_in_single_precision_is_converted_with_all_its_digits():
    write_initial_condition("start.h5", scalars={"dye": 300 + WAVE / 1000})
    deck = DECK.replace("schmidt = 1,", 'schmidt = 1, precision = "single",')
    stored = simulate(deck, Path("out")) / "checkpoints/step-00000000.h5"
    np.testing.assert_allclose(converted(stored), 300 + WAVE / 1000, 0, 1e-9)


def test_solver_refuses_a_gap_and_a_repeated_end_point_in_netcdf():
    field = wave()
    field[3, 4, 1] = np.nan
    to_netcdf(field, _FillValue=-9999.0)
    assert "theta[3][4][1] is missing" in solver_refuses()
    to_netcdf(wave(x=np.linspace(0, 2 * np.pi, 4)))
    assert "include the end point" in solver_refuses()
    np.testing.assert_allclose(converted("start.h5", points=[4, 6, 8]), WAVE, 1e-14)


def test_names_and_coordinates_place_the_points():
    arrays = [wave().transpose(*order) for order in itertools.permutations("xyz")]
    arrays += [
        wave().rename(x="X", y="Y", z="Z").T,
        wave().rename(x="lon", y="lat", z="level").T.expand_dims("time"),
        wave(y=axis(6)[::-1], z=axis(8, -4)),
        wave().assign_coords(x=axis(4).astype("f4")),
        xr.DataArray(WAVE.T, {"x": ("i", axis(4)), "y": ("j", axis(6))}, ["i", "j", "k"]),
        xr.DataArray(WAVE),
        np.ma.masked_greater(WAVE, 100),
        WAVE.tolist(),
    ]
    for array in arrays:
        write_initial_condition("start.h5", scalars={"dye": array}, overwrite=True)
        np.testing.assert_allclose(written(), WAVE, 1e-14)


def test_the_box_of_the_coordinates_reaches_the_solver():
    write_initial_condition("start.h5", scalars={"dye": wave(x=np.arange(4) / 4)})
    assert "a box of length 1," in solver_refuses()
    write_initial_condition("start.h5", scalars={"dye": wave().T}, overwrite=True)
    np.testing.assert_array_equal(solver_reads(), WAVE)


def test_a_plain_array_keeps_its_type_and_gains_nothing():
    write_initial_condition("start.h5", scalars={"dye": WAVE.astype("f4")})
    with h5py.File("start.h5") as file:
        assert list(file["scalars/dye"]) == ["theta"] and not file.attrs
    assert written().dtype == "f4"


def marked(value, dtype=float, **attributes):
    field = wave().astype(dtype).assign_attrs(attributes)
    field[3, 4, 1] = value
    return field


def dye(array, **others):
    return {"scalars": {"dye": array}, **others}


@pytest.mark.parametrize(
    ("value", "dtype", "mark"), [(2**30 + 1, "i4", 2**30), (-9.0000001, "f8", -9.0)]
)
def test_a_value_that_is_only_near_a_mark_is_not_missing(value, dtype, mark):
    write_initial_condition("start.h5", **dye(marked(value, dtype, _FillValue=mark)))
    assert written()[3, 4, 1] == value


@pytest.mark.parametrize("function", [write_initial_condition, convert_initial_condition])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (dye(np.ma.masked_less(marked(0).values, 1)), r"\[3\]\[4\]\[1\] is missing: it is masked"),
        (dye(list(np.ma.masked_less(marked(0).values, 1))), "masked"),
        ({"tracers": np.ma.masked_equal([[1, 2, 3]], 2)}, "masked"),
        (dye(marked(np.nan)), r"\[3\]\[4\]\[1\] is nan"),
        (dye(marked(-9, _FillValue=-9)), "_FillValue"),
        (dye(marked(1e20, "f4", missing_value=[0, 1e20])), "missing_value"),
        (dye(marked(-999.9, "f2", missing_value=-999.9)), "missing_value"),
        (dye(marked(-1, "i1", _Unsigned="true", valid_max=200)), "valid_max"),
        (dye(marked(-1, "i1", _Unsigned="true", missing_value=-1)), "missing_value"),
        (dye(marked(1, valid_range=[10, 30])), "valid_range"),
        (dye(marked(1, "i2", scale_factor=-0.5, valid_min=10)), r"\[3\]\[4\]\[1\].*valid_min"),
        (dye(marked(9.96921e36, "f4")), "never written"),
        (dye(marked(1, scale_factor="2")), "scale_factor"),
        (dye(wave(x=[0, 1, 2, 4])), "not evenly spaced"),
        (dye(wave(), length=3), "a box of length 6.28"),
        (dye(wave().rename(z="time")), "one is time"),
        (dye(wave().expand_dims(time=2)), "three dimensions"),
        (dye(np.zeros((0, 4, 4))), "no points"),
        (dye([[[1, 2], [3]]]), "rectangular"),
        (dye(None), "real, finite"),
        (dye(WAVE, length=[1, 2]), "length must be"),
        ({"scalars": [WAVE]}, "mapping"),
        ({"scalars": {1: WAVE}}, "cannot be the name"),
        ({"velocity": 1}, "three arrays"),
        ({"velocity": {"u": WAVE}}, "u, v and w"),
        ({"velocity": [wave(), wave(), wave(x=np.arange(4.0))]}, "velocity/w belongs to a box"),
    ],
)
def test_both_writers_refuse(function, arguments, cause):
    with pytest.raises(InputError, match=cause) as error:
        function("start.h5", **arguments)
    assert "\n" not in str(error.value) and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (dye(wave(x=np.linspace(0, 2 * np.pi, 4))), "include the end point"),
        (dye(wave(x=np.linspace(0, 1, 5)) * 0, length=[1, *[2 * np.pi] * 2]), "end point"),
        (dye(wave(y=axis(6, 0.5))), "0.5 of a cell"),
        ({"velocity": np.zeros((*SHAPE, 3))}, r"one array of shape \(8, 6, 4, 3\)"),
    ],
)
def test_what_needs_converting_is_not_written_as_it_is(arguments, cause):
    with pytest.raises(InputError, match=f"{cause}.*convert_initial_condition"):
        write_initial_condition("start.h5", **arguments)


@pytest.mark.parametrize("path", ["absent/start.h5", ".", None, "a\0b"])
def test_a_path_that_cannot_be_written(path):
    with pytest.raises(InputError):
        write_initial_condition(path, **dye(WAVE), overwrite=True)
    assert not list(Path().iterdir())


def test_limits_still_hold_once_xarray_has_unpacked():
    to_netcdf(wave().assign_attrs(valid_range=np.int16([-20000, 20000])), "good.h5", **PACKING)
    write_initial_condition("start.h5", **dye(opened("good.h5")))
    to_netcdf(wave().assign_attrs(valid_max=np.int16(5000)), "bad.h5", **PACKING)
    with pytest.raises(InputError, match="valid_max"):
        write_initial_condition("other.h5", **dye(opened("bad.h5")))


def converted(source, **options):
    convert_initial_condition("start.h5", **dye(source), **options, overwrite=True)
    return written()


@pytest.mark.filterwarnings("error")
def test_other_periodic_grids_are_interpolated():
    closed = wave(**{name: np.linspace(0, 2 * np.pi, 9) for name in "zyx"})
    for source, options in [
        (wave((5, 16, 7)), {}),
        (wave((12, 4, 4)).values.T, {"order": "xyz"}),
        (wave(x=axis(6, 0.5), y=axis(6, -2.7)[::-1]), {}),
        (closed, {}),
        (closed.values, {"endpoint": True}),
        (closed.assign_coords(x=np.linspace(0, 1, 9)), {"length": [1, 2 * np.pi, 2 * np.pi]}),
    ]:
        np.testing.assert_allclose(converted(source, points=[4, 6, 8], **options), WAVE, 1e-14)
    finer = converted(wave(), points=[4, 6, 8], refine={"dye": 2})
    np.testing.assert_allclose(finer, wave((16, 12, 8)), 1e-14)


def test_resampling_keeps_the_points_and_reports_what_it_drops():
    noise = np.random.default_rng(1).normal(size=SHAPE)
    finer = converted(noise, points=[8, 12, 16])
    np.testing.assert_allclose(finer[::2, ::2, ::2], noise, 0, 1e-14)
    np.testing.assert_allclose(converted(finer, points=[4, 6, 8]), noise, 0, 1e-14)
    z = np.indices(SHAPE)[0] * np.pi / 4
    with pytest.warns(UserWarning, match="0.2 of the variance"):
        coarse = converted(2 * np.sin(z) + np.sin(3 * z), points=4)
    np.testing.assert_allclose(coarse[:, 0, 0], [0, 2, 0, -2], 0, 1e-14)


def test_files_of_other_tools_are_converted():
    np.save("a.npy", np.asfortranarray(WAVE))
    np.savez("a.npz", dye=WAVE)
    WAVE.T.astype(">f8").tofile("a.raw")
    marker = np.int32(WAVE.nbytes).tobytes()
    Path("a.dat").write_bytes(marker + WAVE.tobytes() + marker)
    with h5py.File("a.h5", "w", libver="latest") as file:
        file.create_dataset("dye", data=WAVE, compression="lzf")
    with h5py.File("virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(SHAPE, "f8")
        layout[:] = h5py.VirtualSource("a.h5", "dye", SHAPE)
        file.create_virtual_dataset("scalars/dye/theta", layout)
    for path, options in {
        "a.npy": {},
        "a.npz": {},
        "a.raw": {"order": "xyz", "shape": (4, 6, 8), "dtype": ">f8"},
        "a.dat": {"order": "zyx", "shape": SHAPE, "dtype": float},
        "a.h5": {},
        Path("virtual.h5"): {},
    }.items():
        np.testing.assert_array_equal(converted(path, **options), WAVE)
    np.testing.assert_array_equal(solver_reads(), WAVE)
    Path("a.h5").unlink()
    with pytest.raises(InputError, match=r"a\.h5 is missing"):
        converted("virtual.h5")


def test_every_form_of_a_velocity_is_converted():
    parts = {"u": WAVE, "v": 2 * WAVE, "w": 3 * WAVE}
    first = np.stack(list(parts.values()))
    first.T.tofile("a.raw")
    np.savez("a.npz", **parts)
    with h5py.File("a.h5", "w") as file:
        file["velocity"] = np.moveaxis(first, 0, -1)
    backwards = xr.DataArray(first[::-1], {"part": list("wvu")}, ["part", "z", "y", "x"])
    for velocity, options in [
        (first, {}),
        ("a.raw", {"order": "xyzc", "shape": (4, 6, 8), "dtype": "f8"}),
        ("a.npz", {}),
        ("a.h5", {}),
        (backwards.T, {}),
        (xr.Dataset({name: (list("xyz"), part.T) for name, part in parts.items()}), {}),
    ]:
        convert_initial_condition("start.h5", velocity=velocity, **options, overwrite=True)
        for name, part in parts.items():
            np.testing.assert_array_equal(written(f"velocity/{name}"), part)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("absent.npy", {}, "no such file"),
        ("a.raw", {"shape": SHAPE, "dtype": "f8"}, "needs order, shape and dtype"),
        ("a.raw", {"order": "zyx", "shape": SHAPE, "dtype": "f4"}, "1536 bytes.*768"),
        ("a.raw", {"order": "zyx", "shape": SHAPE, "dtype": "real"}, "dtype must be"),
        ("a.npz", {}, "cannot be read"),
        (WAVE, {"order": "F"}, "order must list"),
        (WAVE, {"points": 4.5}, "points must be"),
        (WAVE, {"refine": 2}, "refine needs points"),
        (WAVE, {"points": 4, "refine": {"ink": 2}}, "refine must be"),
        (WAVE, {"endpoint": True}, "not periodic"),
    ],
)
def test_the_converter_refuses(source, options, cause):
    WAVE.tofile("a.raw")
    Path("a.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match=cause):
        converted(source, **options)
