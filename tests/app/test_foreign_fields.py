"""Fields from other tools are read as their files describe them, or refused with the cause.

tests/python/test_initial.py has the files that xarray writes.
"""

import itertools
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    batchelor,
    checkpoint,
    datasets,
    message,
    refusal,
    run,
    run_arguments,
    sample,
    series,
    succeed,
)

STILL = """
    grid = { points = [4, 6, 8], length = [1, 2, 3] }
    flow = { viscosity = 0.1, initial = { kind = "rest" } }
    time.end = 0
    output.budgets = false
"""
READ = 'initial = { kind = "file", path = "start.h5" }'
DYE = STILL + f"scalars.dye = {{ schmidt = 1, refine = 1, {READ} }}\n"
FLOW = """
    grid.points = 8
    flow = { viscosity = 0.1, initial = { kind = "file", path = "start.h5" } }
    time.end = 0
"""
TRACED = STILL + 'tracers = { count = 3, initial = { kind = "file", path = "start.h5" } }\n'

THETA = "scalars/dye/theta"
FIELD = np.arange(8 * 6 * 4.0).reshape(8, 6, 4)
POSITIONS = {"x": np.arange(4) / 4, "y": np.arange(6) / 3, "z": np.arange(8) * 3 / 8}

Write = Callable[[h5py.File, str], object]


def plain(values=FIELD, options=None, **attributes) -> Write:
    def write(file, path):
        file.create_dataset(path, data=values, **(options or {})).attrs.update(attributes)

    return write


def labelled(values, *labels) -> Write:
    def write(file, path):
        file[path] = values
        for dimension, label in zip(file[path].dims, labels, strict=True):
            dimension.label = label

    return write


def scaled(values=FIELD, order="zyx", attach=True, **changed) -> Write:
    def write(file, path):
        file[path] = values
        group = file[path].parent
        for dimension, name in zip(file[path].dims, order, strict=True):
            group[name] = (POSITIONS | changed)[name.lower()]
            if attach:
                group[name].make_scale()
                dimension.attach_scale(group[name])

    return write


def meshed(values, *lines, names="zyx") -> Write:
    def write(file, path):
        file[path] = values
        file[path].parent.update(zip(names, np.meshgrid(*lines, indexing="ij"), strict=True))

    return write


def with_depth(file, path):
    scaled()(file, path)
    file[path].parent["z"].attrs["positive"] = "down"


def with_point(value, dtype=float):
    values = FIELD.astype(dtype)
    values[3, 4, 1] = value
    return values


def write_start(write: Write, path: str = THETA, **options) -> None:
    with h5py.File("start.h5", "w", **options) as file:
        write(file, path)


def assert_read_as(cases: list[tuple[Write, np.ndarray]], ranks: int = 1, **options) -> None:
    """One run reads all the cases, each as a scalar."""
    deck = STILL
    with h5py.File("start.h5", "w", **options) as file:
        for n, (write, _) in enumerate(cases):
            write(file, f"scalars/s{n}/theta")
            deck += DYE.removeprefix(STILL).replace("dye", f"s{n}")
    result = succeed(*run_arguments(deck), ranks=ranks)
    assert "start.h5" not in result.stderr
    found = datasets(checkpoint(0))
    for n, (_, expected) in enumerate(cases):
        np.testing.assert_allclose(found[f"scalars/s{n}/theta"], expected, 1e-14, err_msg=str(n))


def assert_refused_by_both(deck: str, *causes: str) -> None:
    text = refusal(deck)
    assert all(cause in text for cause in causes), text
    checked = batchelor("check", "case.toml")
    assert (checked.returncode, message(checked)) == (2, text)


def test_packed_numbers_are_unpacked() -> None:
    short, byte = FIELD.astype("i2"), FIELD.astype("u1").view("i1")
    assert_read_as(
        [
            (plain(short, scale_factor=1e-4, add_offset=20, _FillValue=-32768), 20 + FIELD / 1e4),
            (plain(short, scale_factor=-0.5, valid_range=[-95.5, 0.0]), -FIELD / 2),
            (plain(short, scale_factor=np.float32(2), valid_range=[0, 191]), 2 * FIELD),
            (plain(add_offset=[273.0], missing_value=[-1, np.nan]), FIELD + 273),
            (plain(byte, _Unsigned="true", valid_max=np.int8(-2), _FillValue=np.int8(-1)), FIELD),
            (plain(byte.view("u1"), _Unsigned=np.bytes_("False")), byte),
        ]
    )


@pytest.mark.parametrize("ranks", [1, 3])
def test_named_dimensions_may_come_in_any_order(ranks: int) -> None:
    cases = []
    for order in itertools.permutations("zyx"):
        values = FIELD.transpose(["zyx".index(axis) for axis in order])
        cases.append(scaled(values, order) if order[0] < order[1] else labelled(values, *order))
    cases += [
        scaled(FIELD.T, "XYZ"),
        labelled(FIELD.T, "nx", "y_c", ""),
        labelled(FIELD.T, "ix", "dimY", "kz"),
        labelled(FIELD.T[None], "time", "lon", "lat", "depth"),
        labelled(FIELD, "phony_dim_0", "phony_dim_1", "phony_dim_2"),
        plain(FIELD[None, ..., None]),
    ]
    assert_read_as([(write, FIELD) for write in cases], ranks)


@pytest.mark.parametrize(("ranks", "libver"), [(1, "latest"), (3, None)])
def test_coordinates_place_the_points(ranks: int, libver: str | None) -> None:
    x, y, z = POSITIONS.values()
    cases = [
        scaled(FIELD[::-1], z=z[::-1]),
        scaled(FIELD[:, ::-1], attach=False, y=y[::-1]),
        scaled(np.roll(FIELD, (4, 3, 2), (0, 1, 2)), x=x - 0.5, y=y - 1, z=z - 1.5),
        scaled(np.roll(FIELD, -1, 0)[::-1].T, "xyz", z=3 - z),
        scaled(y=y.astype("f4")),
        scaled(y=y.round(4)),
        scaled(x=np.arange(4), y=np.arange(1, 7)),
        meshed(FIELD[::-1], z[::-1], y, x),
    ]
    assert_read_as([(write, FIELD) for write in cases], ranks, libver=libver)


def test_values_may_lie_in_other_files_or_be_left_as_zeros() -> None:
    with h5py.File("other.h5", "w") as file:
        scaled(FIELD.T, "xyz")(file, "a/theta")
        file["b"] = FIELD
    FIELD.tofile("raw")
    cases = [
        lambda file, path: file.update({path: h5py.ExternalLink("other.h5", "a/theta")}),
        lambda file, path: file.update({path: h5py.ExternalLink("other.h5", "b")}),
        lambda file, path: file.create_dataset(path, FIELD.shape, "f8", external="raw"),
    ]
    zeros = (lambda file, path: file.create_dataset(path, FIELD.shape, "f8", fillvalue=0), 0)
    assert_read_as([*((write, FIELD) for write in cases), zeros], ranks=2)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (plain(with_point(-9999), _FillValue=-9999.0), "-9999, which is its _FillValue"),
        (plain(with_point(1e20, "f4"), missing_value=[-1, 1e20]), "its missing_value"),
        (plain(with_point(-7, "i2"), _FillValue=-7, scale_factor=2), "its _FillValue"),
        (plain(with_point(192), valid_range=[0, 191]), "valid_range of 0 to 191"),
        (plain(with_point(-1), valid_min=0), "valid_min"),
        (plain(with_point(200, "i2"), valid_max=19.1, scale_factor=0.1), "valid_max"),
        (plain(with_point(9.96921e36, "f4")), "never written"),
        (plain(with_point(-32767, "i2"), _Netcdf4Coordinates=[0, 1, 2]), "never written"),
        (plain(with_point(-999), {"fillvalue": -999}), "never written"),
    ],
)
def test_a_missing_point_is_refused(write: Write, cause: str) -> None:
    write_start(write)
    text = refusal(DYE)
    assert "theta[3][4][1] is missing" in text and cause in text


def half_written(file: h5py.File, path: str) -> None:
    file.create_dataset(path, FIELD.shape, "f8", chunks=(2, 6, 4))[:6] = FIELD[:6]


def virtual(file: h5py.File, path: str) -> None:
    file["source"] = FIELD
    layout = h5py.VirtualLayout(FIELD.shape, "f8")
    layout[:] = h5py.VirtualSource(file["source"])
    file.create_virtual_dataset(path, layout)


def short_raw_file(file: h5py.File, path: str) -> None:
    FIELD[1:].tofile("raw")
    file.create_dataset(path, FIELD.shape, "f8", external="raw")


def in_box(length) -> Write:
    return lambda file, path: (plain()(file, path), file.attrs.update(length=length))


@pytest.mark.parametrize(
    ("write", "causes"),
    [
        (scaled(x=np.linspace(0, 1, 4)), ["x coordinates", "include the end point"]),
        (scaled(attach=False, z=np.linspace(3, 0, 8)), ["z coordinates", "end point"]),
        (plain(np.zeros((9, 7, 5))), ["repeat its end point"]),
        (scaled(y=np.arange(6.0)), ["a box of length 6, but this box has length 2", "grid.length"]),
        (meshed(FIELD, *reversed(POSITIONS.values()), names="xyz"), ["x does not vary along"]),
        (with_depth, ["z is positive downwards"]),
        (in_box([1, 2, 4]), ["a box of 1 x 2 x 4", "grid.length"]),
        (scaled(x=POSITIONS["x"] + 1 / 8), ["0.5 of a cell", "cell-centred"]),
        (scaled(x=[0, 0.2, 0.5, 0.75]), ["not evenly spaced"]),
        (labelled(FIELD, "x", "y", "z"), ["(x: 8, y: 6, z: 4), but the grid needs (8, 6, 4)"]),
        (labelled(FIELD, "x", "a", "b"), ["do not tell their order"]),
        (labelled(FIELD, "time", "y", "x"), ["one is time"]),
        (plain(np.stack([FIELD, FIELD])), ["one component at one time"]),
        (plain(scale_factor="0.1"), ["'scale_factor'", "not a number"]),
        (plain(scale_factor=0), ["'scale_factor'", "is 0"]),
        (half_written, ["1 of its 4 chunks were never written"]),
        (lambda file, path: file.create_dataset(path, FIELD.shape, "f8"), ["never written"]),
        (short_raw_file, ["the file raw", "needs 1536"]),
        (plain(options={"compression": "lzf"}), ["filter lzf", "gzip", "HDF5_PLUGIN_PATH"]),
        (virtual, ["is a virtual dataset", "ordinary dataset"]),
        (lambda file, path: file.update({path: h5py.ExternalLink("gone.h5", "a")}), ["gone.h5"]),
        (lambda file, path: file.update({"scalars/dye": FIELD}), ["/scalars/dye is one array"]),
        (lambda file, path: file.update({"theta": FIELD}), ["no dataset", "/ holds theta"]),
    ],
)
def test_run_and_check_give_the_cause_and_the_cure(write: Write, causes: list[str]) -> None:
    write_start(write)
    assert_refused_by_both(DYE, *causes)


@pytest.mark.parametrize("shape", [(8, 8, 8, 3), (3, 8, 8, 8)])
def test_a_velocity_in_one_array_is_named(shape: tuple[int, ...]) -> None:
    write_start(plain(np.zeros(shape)), "velocity")
    assert_refused_by_both(FLOW, f"/velocity is one array of shape {shape}", "u, v and w")


def test_a_format_that_is_too_new_is_named() -> None:
    write_start(plain())
    stored = bytearray(Path("start.h5").read_bytes())
    stored[8] = 9  # the version of the superblock
    Path("start.h5").write_bytes(stored)
    assert_refused_by_both(DYE, "needs a newer HDF5", "libver")

    write_start(plain(options={"compression": "gzip"}), libver="latest")
    result = batchelor(*run_arguments(DYE))  # whether it can be read depends on both libraries
    assert result.returncode == 0 or "needs a newer HDF5" in message(result)


@pytest.mark.parametrize(("start", "cause"), [(b"CDF\x02", "netCDF-3"), (b"\x93NUMPY", ".npy")])
def test_another_format_is_named(start: bytes, cause: str) -> None:
    Path("start.h5").write_bytes(start + bytes(100))
    assert_refused_by_both(DYE, cause, "convert_initial_condition")


def test_from_holds_a_new_scalar_to_the_same_rules() -> None:
    run(STILL, "--output", "first")
    write_start(in_box(1))
    assert "a box of 1," in refusal(DYE, "--from", str(checkpoint(0, Path("first"))))


def test_positions_of_tracers_are_read_by_the_same_rules() -> None:
    positions = np.arange(9).reshape(3, 3)

    def write(file, path):
        labelled(positions.T[None], "time", "axis", "tracer")(file, path)
        file[path].attrs["scale_factor"] = 0.1

    write_start(write, "tracers/position")
    run(TRACED, "output.tracer_interval=1")
    found = datasets(Path("runs/case/tracers/step-00000000.h5"))["tracers/position"]
    np.testing.assert_allclose(found, positions / 10, 1e-15)
    write_start(plain(positions, _FillValue=5), "tracers/position")
    assert "position[1][2] is missing" in refusal(TRACED, "--overwrite")


def write_velocity(write: Callable[[np.ndarray], Write], ripple: float = 0) -> None:
    """The Taylor-Green vortex, and a ripple in a mode that dealiasing removes."""
    z, y, x = np.indices((8, 8, 8)) * np.pi / 4
    u, v = np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z)
    with h5py.File("start.h5", "w") as file:
        file.attrs.update(time=0, step=0, viscosity=0.1, length=2 * np.pi)
        for name, values in {"u": u, "v": v, "w": ripple * np.sin(3 * x)}.items():
            write(values)(file, f"velocity/{name}")


def warnings_of_velocity(*flags: str, ranks: int = 1) -> list[str]:
    result = succeed(*run_arguments(FLOW, "--overwrite", *flags), ranks=ranks)
    return [line for line in result.stderr.splitlines() if "velocity's energy" in line]


def test_energy_that_a_velocity_loses_is_reported_with_its_likely_cause() -> None:
    write_velocity(lambda values: plain(values.T))
    (warning,) = warnings_of_velocity(ranks=2)
    assert "0.33 of the" in warning and "axis order" in warning and "dealiasing" not in warning
    assert series()["energy"][0] == pytest.approx(1 / 12)

    write_velocity(plain, ripple=1e-3)
    (warning,) = warnings_of_velocity()
    assert "2e-06 of the" in warning and "dealiasing" in warning and "axis order" not in warning

    write_velocity(lambda values: plain(values.astype("f4")), ripple=5e-4)
    assert warnings_of_velocity() == []


def test_analyze_follows_the_same_rules() -> None:
    write_velocity(lambda values: labelled(values.T[None], "time", "x", "y", "z"))
    arguments = ["analyze", "start.h5", "--output", "after", "--statistics", "spectra"]
    assert succeed(*arguments).stderr == ""
    spectrum = datasets(sample(0, Path("after")))["velocity/spectrum"]
    assert spectrum.sum() == pytest.approx(1 / 8)

    with h5py.File("start.h5", "r+") as file:
        file["velocity/x"] = np.linspace(0, 2 * np.pi, 8)
    result = batchelor(*arguments, "--overwrite")
    assert result.returncode == 2 and "include the end point" in message(result)
