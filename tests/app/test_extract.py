"""`batchelor extract` against direct Fourier sums, on fields with no symmetry in an oblong box."""

from itertools import combinations_with_replacement
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    DEVICE,
    SMALL,
    batchelor,
    checkpoint,
    contents,
    datasets,
    message,
    run,
    succeed,
)

LENGTH = np.array([5.0, 7.0, 3.0])
VISCOSITY, SCHMIDT = 0.03, 5.0
# These are along x, y and z. White noise fills every mode, the Nyquist modes too.
FLOW, FINE = (6, 8, 4), (18, 24, 12)
RANDOM = np.random.default_rng(7)
FIELDS = {f"velocity/{name}": RANDOM.normal(1, 1, FLOW[::-1]) for name in "uvw"}
FIELDS["scalars/dye/theta"] = THETA = RANDOM.normal(3, 1, FINE[::-1])

GAINS = {
    "gaussian": lambda k, width: np.exp(-sum(along**2 for along in k) * width**2 / 24),
    "box": lambda k, width: np.prod([np.sinc(along * width / 2 / np.pi) for along in k], axis=0),
    "sharp": lambda k, width: np.sqrt(sum(along**2 for along in k)) < np.pi / width,
}


@pytest.fixture(autouse=True)
def stored(in_empty_directory):
    with h5py.File("in.h5", "w") as file:
        file.update(FIELDS)
        file.attrs.update(length=LENGTH, viscosity=VISCOSITY, time=1.5, step=3)
        file["scalars/dye"].attrs.update(schmidt=SCHMIDT, mean_gradient=[0.0, 0.0, 1.0])


def evaluated(field, points, gain=lambda k: 1):
    """Sums the field's Fourier series at the points of a grid, with each mode times its gain."""
    numbers = [np.arange(-(n // 2), n // 2 + 1) for n in field.shape]
    analysis = [
        np.exp(-2j * np.pi * np.outer(m, np.arange(n) / n)) / n / (1 + (2 * abs(m) == n))[:, None]
        for m, n in zip(numbers, field.shape, strict=True)
    ]
    synthesis = [
        np.exp(2j * np.pi * np.outer(np.arange(n) / n, m))
        for m, n in zip(numbers, points[::-1], strict=True)
    ]
    kz, ky, kx = np.meshgrid(*numbers, indexing="ij")
    k = [2 * np.pi * m / side for m, side in zip((kx, ky, kz), LENGTH, strict=True)]
    modes = np.einsum("az,by,cx,zyx->abc", *analysis, field, optimize=True) * gain(k)
    return np.einsum("za,yb,xc,abc->zyx", *synthesis, modes, optimize=True).real


def arguments(flags, source="in.h5"):
    output = [] if "--output" in flags else ["--output", "out.h5"]
    return ["extract", str(source), "--device", DEVICE, *output, *flags.split()]


def extract(flags, source="in.h5", ranks=1):
    """Returns the fields that it wrote, without their coordinates."""
    succeed(*arguments(f"{flags} --overwrite", source), ranks=ranks)
    return {k: v for k, v in datasets(Path("out.h5")).items() if v.ndim == 3}


def refusal(flags, source="in.h5", ranks=1):
    before = contents()
    result = batchelor(*arguments(flags, source), ranks=ranks)
    assert result.returncode == 2, result.stderr
    assert contents() == before
    return message(result)


def assert_same(found, expected, tolerance=1e-12):
    assert set(found) == set(expected)
    for name, values in expected.items():
        assert found[name].shape == values.shape, name
        assert abs(found[name] - values).max() <= tolerance * abs(values).max(), name


def with_subgrid_terms(kind, width, points):
    def bar(field):
        return evaluated(field, points, lambda k: GAINS[kind](k, width))

    def covariance(a, b, grid):
        return bar(evaluated(a, grid) * evaluated(b, grid)) - bar(a) * bar(b)

    expected = {name: bar(field) for name, field in FIELDS.items()}
    u = dict(zip("xyz", FIELDS.values(), strict=False))
    for i, j in combinations_with_replacement("xyz", 2):
        expected[f"velocity/subgrid_stress_{i}{j}"] = covariance(u[i], u[j], np.multiply(FLOW, 2))
    grid = np.maximum(FINE, points)
    for i in "xyz":
        expected[f"scalars/dye/subgrid_flux_{i}"] = covariance(u[i], THETA, grid)
    expected["scalars/dye/subgrid_variance"] = covariance(THETA, THETA, grid)
    square = sum(evaluated(THETA, grid, lambda k, d=d: 1j * k[d]) ** 2 for d in range(3))
    expected["scalars/dye/dissipation"] = bar(2 * VISCOSITY / SCHMIDT * square)
    return expected


@pytest.mark.parametrize(
    ("kind", "width", "points", "ranks"),
    [
        ("gaussian", 1.3, (6, 6, 4), 1),
        ("gaussian", 1.6, (5, 7, 2), 3),  # a rank has no plane of the output
        ("box", 1.1, (9, 8, 3), 2),
        ("box", 0.7, (20, 11, 15), 1),
        ("sharp", 0.9, (6, 8, 4), 1),
        ("sharp", 0.6, (20, 13, 7), 5),  # a rank has no plane of the velocity
    ],
)
def test_filters_and_subgrid_terms_equal_the_direct_sums(kind, width, points, ranks):
    grid = ",".join(map(str, points))
    found = extract(f"--filter {kind} --width {width} --points {grid} --subgrid", ranks=ranks)
    assert_same(found, with_subgrid_terms(kind, width, points))


def test_a_field_of_several_chunks_equals_the_direct_sums():
    """A CPU takes about seven of these planes at a time, so each rank's last chunk is short."""
    theta = np.random.default_rng(8).normal(3, 1, (23, 43, 52))
    with h5py.File("in.h5", "r+") as file:
        del file["scalars/dye/theta"]
        file["scalars/dye/theta"] = theta
    expected = evaluated(theta, (54, 45, 19), lambda k: GAINS["gaussian"](k, 0.3))
    found = extract("--filter gaussian --width 0.3 --points 54,45,19 --fields dye", ranks=2)
    assert_same(found, {"scalars/dye/theta": expected})


def test_a_filtered_box_is_part_of_the_whole():
    flags = "--filter gaussian --width 1 --points 10,14,6 --subgrid --box 1,0.2,1.5,3.6,7,2.5"
    whole = with_subgrid_terms("gaussian", 1, (10, 14, 6))
    assert_same(extract(flags, ranks=3), {k: v[3:5, 1:, 2:8] for k, v in whole.items()})


def test_a_filter_keeps_each_field_on_its_own_grid():
    found = extract("--filter box --width 0.5 --fields v,dye")
    assert_same(
        found,
        {
            name: evaluated(FIELDS[name], points, lambda k: GAINS["box"](k, 0.5))
            for name, points in [("velocity/v", FLOW), ("scalars/dye/theta", FINE)]
        },
    )


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_box_and_a_plane_keep_the_stored_bits(ranks):
    found = extract("--box 1,0,0.75,4,3.5,2.25 --fields w,dye", ranks=ranks)
    expected = {"velocity/w": FIELDS["velocity/w"][1:3, :4, 2:5]}
    assert_same(found, expected | {"scalars/dye/theta": THETA[3:9, :12, 4:15]}, 0)
    found = extract("--box 0,0,1.55,5,7,1.55 --fields dye", ranks=ranks)
    assert_same(found, {"scalars/dye/theta": THETA[6:7]}, 0)


def test_a_box_reads_nothing_outside_it():
    with h5py.File("in.h5", "r+") as file:
        file["scalars/dye/theta"][-1] = np.nan
    assert_same(extract("--box 0,0,0,5,7,1 --fields dye"), {"scalars/dye/theta": THETA[:4]}, 0)
    assert "not finite" in refusal("--fields dye --overwrite")


def test_a_coarser_grid_is_refused_only_where_it_aliases():
    assert "would alias on 6 x 8 x 4 points" in refusal("--points 6,8,4 --fields dye")
    found = extract("--points 6,8,4 --fields dye --allow-aliasing")
    assert_same(found, {"scalars/dye/theta": THETA[::3, ::3, ::3]}, 0)
    found = extract("--points 7,9,5 --allow-aliasing", ranks=2)
    assert_same(found, {name: evaluated(field, (7, 9, 5)) for name, field in FIELDS.items()})

    smooth = evaluated(FIELDS["velocity/u"], FINE)
    with h5py.File("in.h5", "r+") as file:
        file["scalars/dye/theta"][...] = smooth
    found = extract("--points 7,9,5 --fields dye")
    assert_same(found, {"scalars/dye/theta": evaluated(smooth, (7, 9, 5))})


def test_cubes_are_seeded_parts_of_the_fields_on_one_grid():
    fine = {name: evaluated(field, FINE) for name, field in FIELDS.items()}

    def corners(flags, ranks=1):
        found = extract(f"--cube-points 5 {flags}", ranks=ranks)
        with h5py.File("out.h5") as file:
            places = [[c["velocity"][axis][0] for axis in "xyz"] for c in file["cubes"].values()]
        first = np.rint(np.array(places) / LENGTH * FINE).astype(int)
        expected = {
            f"cubes/{n:06}/{name}": field[z : z + 5, y : y + 5, x : x + 5]
            for n, (x, y, z) in enumerate(first)
            for name, field in fine.items()
        }
        assert_same(found, expected)
        return first

    many = corners("--cubes 60")
    assert many[:, 2].min() == 0 and many[:, 2].max() == FINE[2] - 5
    assert (corners("--cubes 3", ranks=3) == many[:3]).all()
    assert (corners("--cubes 3 --seed 2") != many[:3]).any()


def test_a_checkpoint_gives_its_deck_and_all_the_digits_of_a_large_mean():
    start = 'scalars.dye.initial={kind="sine", mean=1e6, amplitude=1e-3, mode=[1,0,0]}'
    run(SMALL, 'scalars.dye.precision="single"', start, "time.end=0")
    for flags, gain in [("", 1), ("--filter gaussian --width 2", np.exp(-4 / 24))]:
        theta = extract(f"--fields dye {flags}", checkpoint(0))["scalars/dye/theta"]
        exact = 1e-3 * gain * np.sin(2 * np.pi * np.arange(16) / 16)
        assert abs(theta - 1e6 - exact).max() < 1e-9
    with h5py.File("out.h5") as file:
        attributes = {name: np.asarray(value).astype(str) for name, value in file.attrs.items()}
    assert "viscosity = 0.05" in str(attributes["deck"]) and attributes["filter"] == "gaussian"
    assert str(attributes["command"]).startswith(f"batchelor extract {checkpoint(0)} --device")

    with h5py.File(checkpoint(0), "r+") as file:
        file["velocity/u"][0, 0, 0] = 1
    for flags in ["--overwrite", "--overwrite --filter box --width 1"]:
        assert "checksum" in refusal(flags, checkpoint(0))


def test_xarray_and_vtk_find_the_points_of_a_box():
    xarray = pytest.importorskip("xarray", reason="xarray is not installed")
    xdmf = pytest.importorskip("vtkmodules.vtkIOXdmf2", reason="VTK's XDMF reader is not installed")
    found = extract("--box 1,2,1,4,5,3 --points 10,14,6 --filter box --width 1 --subgrid")
    with xarray.open_dataset("out.h5", engine="h5netcdf", group="scalars/dye") as dye:
        assert dye.subgrid_flux_y.dims == ("z", "y", "x")
        assert dye.x.values == pytest.approx(np.arange(1, 4, 0.5))
        assert (
            dye.subgrid_flux_y.sel(x=1, y=2.5, z=2) == found["scalars/dye/subgrid_flux_y"][2, 1, 0]
        )
    reader = xdmf.vtkXdmfReader()
    reader.SetFileName(str(Path("out.xmf").absolute()))
    reader.Update()
    seen = {}
    leaves = reader.GetOutputDataObject(0).NewIterator()
    while not leaves.IsDoneWithTraversal():
        grid = leaves.GetCurrentDataObject()
        assert grid.GetBounds() == pytest.approx((1, 3.5, 2, 4.5, 1, 2.5))
        data = grid.GetPointData()
        for array in map(data.GetArray, range(data.GetNumberOfArrays())):
            seen[array.GetName()] = array.GetValue(grid.FindPoint((1, 2.5, 2)))
        leaves.GoToNextItem()
    assert len(seen) == len(found)
    assert seen["dye"] == found["scalars/dye/theta"][2, 1, 0]
    assert seen["dye.dissipation"] == found["scalars/dye/dissipation"][2, 1, 0]
    assert seen["subgrid_stress_xz"] == found["velocity/subgrid_stress_xz"][2, 1, 0]


def test_a_whole_output_is_a_field_file_but_a_box_is_not():
    extract("--filter gaussian --width 1 --points 8")
    succeed("analyze", "out.h5", "--output", "whole", "--device", DEVICE, "--statistics", "moments")
    succeed(*arguments("--output part.h5 --box 0,0,0,2.5,3.5,1.5", "out.h5"))
    with h5py.File("part.h5") as file:
        assert str(np.asarray(file.attrs["command"]).astype(str)).count("batchelor extract") == 2
        assert file.attrs["filter"] == b"gaussian" and file.attrs["filter_width"] == 1
    assert batchelor("analyze", "part.h5", "--output", "part", "--device", DEVICE).returncode == 2
    assert "part of the domain" in refusal("--output again.h5 --filter box --width 2", "part.h5")
    extract("--box 2,0,0,2,7,3")  # a plane's coordinates fit any box
    assert "part of the domain" in refusal("--output again.h5", "out.h5")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--box 0,0,0,5,7.5,3", "y runs from 0 to 7.5, which is outside the domain, from 0 to 7"),
        ("--box 0,0,0,nan,7,3", "outside the domain"),
        ("--box 2,0,0,1,7,3", "the lower corner comes first"),
        ("--box 0.1,0,0,0.2,7,3", "holds no point of the grid of u"),
        ("--box 0,0,1,1", "six numbers"),
        ("--filter box --width 0.2", "narrower than the stored grid"),
        ("--filter box --width 1 --points 4", "narrower than the new grid"),
        ("--fields u,salt", "has no field 'salt'. It has u, v, w, dye"),
        ("--subgrid", "--filter"),
        ("--cubes 2", "a cube of 32 points a side does not fit in 18 x 24 x 12"),
        ("--output in.h5 --overwrite", "is the input"),
        ("--output absent/out.h5", "is not a directory"),
    ],
)
def test_bad_input_gets_one_line(flags, words):
    assert words in refusal(flags)


@pytest.mark.parametrize("name", ["out.h5", "out.xmf"])
def test_an_existing_output_is_kept(name):
    Path(name).write_text("precious")
    assert f"{name} exists" in refusal("--fields u", ranks=2)
