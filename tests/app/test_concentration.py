"""The group `concentration`, against exact Gaussians and against NumPy on the stored fields."""

import itertools
import json
import math
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import DEVICE, SMALL, checkpoint, datasets, refusal, run, sample, step_file, succeed

LENGTH = np.array([6.0, 7.0, 8.0])
# The covariance of a tilted Gaussian, and a centre from which it straddles three faces.
SPREAD = np.array([[0.09, 0.03, -0.02], [0.03, 0.12, 0.04], [-0.02, 0.04, 0.16]])
CENTRE = np.array([5.9, 0.23, 0.05])

FLAME = """
    grid = { points = [8, 10, 12], length = [6, 7, 8] }
    flow = { viscosity = 0.05, initial = { kind = "random" } }
    time = { end = 0.04, dt = 0.02 }
    reactions.burn = { kind = "binary", reactants = ["a", "b"], rate = 0.5 }
    reactions.fade = { kind = "decay", scalar = "a", rate = 0.25 }
    [output]
    statistics_interval = 0.04
    statistics = ["concentration", "conditional"]
    bins.z = { from = 0.1, to = 0.9, count = 8 }
    bins.a = { from = 1e-3, to = 1, count = 9, spacing = "log" }
    [scalars]
    z = { schmidt = 1, refine = 4, initial = { kind = "random", mean = 0.5, variance = 0.05 } }
    a = { schmidt = 1, refine = 6, initial = { kind = "blob", radius = 1.1, amplitude = 1.2 } }
    late = { schmidt = 1, refine = 6, start_time = 9 }
    [scalars.b]
    schmidt = 2
    refine = 6
    precision = "single"
    initial = { kind = "random", mean = 3, variance = 0.01, seed = 5 }
    source = "(1 + t) * a * exp(-2 / theta) * cos(2 * pi * y / 7)"
"""


def gaussian() -> str:
    """As a formula, with each displacement taken to the nearest image of the centre."""
    r = [
        f"(mod({axis} - {centre} + {side / 2}, {side}) - {side / 2})"
        for axis, centre, side in zip("xyz", CENTRE, LENGTH, strict=True)
    ]
    inverse = np.linalg.inv(SPREAD)
    pairs = itertools.product(range(3), repeat=2)
    return f"exp(-({' + '.join(f'({inverse[d, e]}) * {r[d]} * {r[e]}' for d, e in pairs)}) / 2)"


def first_sample(scalars: dict[str, str], *flags: str, ranks: int = 1) -> dict[str, np.ndarray]:
    deck = """
        grid = { points = [8, 10, 12], length = [6, 7, 8] }
        flow = { viscosity = 0.05, initial = { kind = "rest" } }
        time = { end = 0, dt = 1e-3 }
        output = { statistics = ["concentration"], statistics_interval = 1 }
    """
    for name, keys in scalars.items():
        deck += f"scalars.{name} = {{ schmidt = 1, refine = 4, {keys} }}\n"
    run(deck, *flags, ranks=ranks)
    return {name.removeprefix("scalars/"): v for name, v in datasets(sample(0)).items()}


@pytest.mark.parametrize(
    ("precision", "ranks", "tolerance"), [("double", 1, 1e-9), ("single", 3, 2e-5)]
)
def test_a_gaussian_has_its_centre_and_its_spread(precision, ranks, tolerance):
    clouds = {"clear": (0, 1), "warm": (293, 1), "cold": (1, -0.5), "faint": (0, 1e-20)}
    found = first_sample(
        {
            name: f'precision = "{precision}", initial = {{ kind = "formula", '
            f'value = "{background} + ({peak}) * {gaussian()}" }}'
            for name, (background, peak) in clouds.items()
        },
        ranks=ranks,
    )
    for name, (background, _) in clouds.items():
        assert found[f"{name}/background"] == pytest.approx(background, abs=1e-9), name
        assert found[f"{name}/centroid"] == pytest.approx(CENTRE, abs=tolerance), name
        assert found[f"{name}/spread"] == pytest.approx(SPREAD, abs=tolerance), name
    # The fluid above a level fills an ellipsoid. The bins are those that a scalar has by default.
    levels, shares = (found[f"clear/concentration_pdf/{name}"] for name in ("edges", "share_above"))
    assert levels == pytest.approx(np.logspace(-12, 6, 181), rel=1e-13)
    inside = (levels > 1e-9) & (levels < 1e-2)
    volumes = 4 / 3 * math.pi * (-2 * np.log(levels[inside])) ** 1.5 * np.linalg.det(SPREAD) ** 0.5
    assert shares[inside] == pytest.approx(volumes / LENGTH.prod(), rel=0.03)


def test_what_is_no_cloud_has_no_centre():
    found = first_sample(
        {
            "empty": 'initial = { kind = "zero" }',
            "wave": 'initial = { kind = "sine" }',
            "sloped": 'initial = { kind = "blob" }, mean_gradient = [0, 0, 1]',
            "full": 'initial = { kind = "formula", value = "exp(4 * cos(pi * x / 3))" }',
            "slab": 'initial = { kind = "slab", centre = 7.5, thickness = 4, edge = 0.2 }',
        },
        "output.bins.empty={from=-1, to=0, count=4}",
    )
    for name in ("empty", "wave", "sloped"):
        assert np.isnan(found[f"{name}/centroid"]).all() and np.isnan(found[f"{name}/spread"]).all()
    assert found["empty/concentration_pdf/counts"].tolist() == [0, 0, 0, 32 * 40 * 48]
    assert found["full/background"] == 0  # since none of its fluid is uniform
    assert found["slab/centroid"] == pytest.approx([math.nan, math.nan, 7.5], nan_ok=True)
    along_z = 4**2 / 12 + (math.pi * 0.2) ** 2 / 12
    assert found["slab/spread"] == pytest.approx(np.diag([3, 49 / 12, along_z]), abs=4e-3)


def test_a_cloud_keeps_its_background_while_it_fills_the_box():
    """Each is its background plus 1 + 2 Σ exp(-n² k² s / 2) cos(n k z), with s = 0.3 + 2κt."""
    sheet = 'kind = "formula", value = "{} exp(-(z - 4.125)^2 / 0.6)"'
    backgrounds = {"clear": 0, "warm": 293, "cold": -5, "copied": 293, "read": 35}
    scalars = {
        "clear": sheet.format(""),
        "warm": sheet.format("293 +"),
        "cold": sheet.format("-5 -"),
        "copied": 'kind = "copy", of = "warm"',
        "read": 'kind = "file", path = "sheet.h5"',
    }
    with h5py.File("sheet.h5", "w") as file:
        z = np.arange(32)[:, None, None] / 4
        file["scalars/read/theta"] = np.full((32, 4, 4), 35) + np.exp(-((z - 4.125) ** 2) / 0.6)
    deck = """
        grid = { points = [4, 4, 32], length = [60, 70, 8] }
        flow = { viscosity = 1, initial = { kind = "rest" } }
        time = { end = 12, dt = 0.1 }
        output = { statistics = ["concentration"], statistics_interval = 1, snapshot_interval = 12 }
    """
    for name, keys in scalars.items():
        deck += f'scalars.{name} = {{ schmidt = 1, scheme = "spectral", initial = {{ {keys} }} }}\n'
    run(deck)
    r, k = np.arange(-15.5, 16) / 4, np.arange(1, 11)[:, None] * math.pi / 4
    for time in range(1, 13):
        found = datasets(sample(10 * time))
        w = 1 + 2 * (np.exp(-(k**2) * (0.15 + time)) * np.cos(k * r)).sum(0)
        for name, background in backgrounds.items():
            assert found[f"scalars/{name}/background"] == pytest.approx(background, abs=1e-6)
            assert found[f"scalars/{name}/centroid"][2] == pytest.approx(4.125, abs=1e-5)
            spread = found[f"scalars/{name}/spread"][2, 2]
            assert spread == pytest.approx(np.average(r**2, weights=w), rel=1e-4), (name, time)

    for stored in (checkpoint(120), step_file("snapshots", 120)):
        flags = ["--statistics", "concentration", "--output", "again", "--device", DEVICE]
        succeed("analyze", str(stored), *flags, "--overwrite")
        assert datasets(sample(120, Path("again")))["scalars/read/background"] == pytest.approx(35)
    finer = ["--output", "finer", "grid.points=[4, 4, 48]", "time.end=13"]
    run(deck, "--from", str(checkpoint(120)), *finer)
    assert datasets(sample(130, Path("finer")))["scalars/read/background"] == pytest.approx(35)


@pytest.mark.parametrize("ranks", [1, 3])
def test_cuts_follow_a_cloud_through_a_face(ranks):
    deck = """
        grid = { points = [8, 10, 12], length = [6, 7, 8] }
        flow = { viscosity = 0.01, initial = { kind = "formula", u = 2, v = -1.4, w = -1 } }
        time = { end = 0.5, dt = 0.05 }
        output = { statistics = ["cuts"], statistics_interval = 0.5, cut_planes = "cloud" }
        [scalars]
        dye = { schmidt = 1, refine = 3, initial = { kind = "blob", centre = [5.25, 0, 2.5] } }
        sloped = { schmidt = 1, refine = 1, mean_gradient = [0, 0, 1] }
    """
    run(deck, ranks=ranks)
    found, theta = datasets(sample(10)), stored(checkpoint(10), "dye")
    places = {"dye": [0.25, 6.3, 2], "sloped": [3, 3.5, 4]}
    for name, place in places.items():
        assert [found[f"scalars/{name}/cuts/position_{a}"] for a in "xyz"] == pytest.approx(place)
    for axis, plane in zip("xyz", (theta[:, :, 1], theta[:, 27], theta[9]), strict=True):
        assert found[f"scalars/dye/cuts/theta_{axis}"] == pytest.approx(plane, abs=1e-14)
    assert "is not one of middle, cloud" in refusal(SMALL, "output.cut_planes=dye")


def stored(path: Path, name: str) -> np.ndarray:
    return datasets(path)[f"scalars/{name}/theta"].astype(float)


@pytest.mark.parametrize("ranks", [1, 2])
def test_histograms_and_conditional_means_agree_with_numpy(ranks):
    run(FLAME, ranks=ranks)
    found = {name.removeprefix("scalars/"): v for name, v in datasets(sample(2)).items()}
    z, a, b = (stored(checkpoint(2), name) for name in "zab")
    y = np.arange(60)[:, None] * 7 / 60
    rate_of_a = -0.5 * a * b - 0.25 * a
    rate_of_b = -0.5 * a * b + 1.04 * a * np.exp(-2 / b) * np.cos(2 * np.pi * y / 7)
    edges = {"z": np.linspace(0.1, 0.9, 9), "a": np.logspace(-3, 0, 10)}

    for name, theta in (("z", z), ("a", a)):
        pdf = f"{name}/concentration_pdf"
        assert found[f"{pdf}/edges"] == pytest.approx(edges[name], rel=1e-14)
        assert found[f"{pdf}/counts"].tolist() == np.histogram(theta, edges[name])[0].tolist()
        assert found[f"{pdf}/below"] == (theta < edges[name][0]).sum() > 0
        assert found[f"{pdf}/above"] == (theta > edges[name][-1]).sum() > 0
        shares = [(theta > level).mean() for level in edges[name]]
        assert found[f"{pdf}/share_above"] == pytest.approx(shares, rel=1e-14)

    def expect(group, given, levels, values):
        counts, sums = (np.histogram(given, levels, weights=w)[0] for w in (None, values))
        assert found[f"{group}/counts"].tolist() == counts.tolist()
        assert found[f"{group}/sums"] == pytest.approx(sums, rel=1e-6), group
        assert found[f"{group}/means"] == pytest.approx(sums / counts, rel=1e-6), group

    def shared(field):
        """The points that grids of refine 4 and 6 have in common."""
        n = field.shape[-1] // 16
        return field[::n, ::n, ::n]

    for name, theta, rate in (("a", a, rate_of_a), ("b", b, rate_of_b)):
        expect(f"{name}/theta_given_z", shared(z), edges["z"], shared(theta))
        expect(f"{name}/reaction_rate_given_z", shared(z), edges["z"], shared(rate))
        expect(f"{name}/reaction_rate_given_a", a, edges["a"], rate)
    expect("z/theta_given_a", shared(a), edges["a"], shared(z))
    assert not [name for name in found if "late" in name or "z/reaction" in name]

    succeed(
        *("analyze", str(checkpoint(2)), "--statistics", "concentration"),
        *("--output", "again", "--device", DEVICE),
    )
    again = datasets(sample(2, Path("again")))
    assert "scalars/b/reaction_rate_given_z/means" in again
    for name, values in again.items():
        expected = found[name.removeprefix("scalars/")]
        assert values == pytest.approx(expected, rel=1e-6, nan_ok=True), name


def test_the_conditional_dissipation_of_a_gaussian():
    found = first_sample(
        {"dye": 'initial = { kind = "blob", radius = 0.55 }'},
        'output.bins.dye={from=1e-3, to=0.1, count=4, spacing="log"}',
    )
    z, y, x = np.meshgrid(
        *((np.arange(n) / n - 0.5) * side for n, side in ((48, 8), (40, 7), (32, 6))), indexing="ij"
    )
    squares = x**2 + y**2 + z**2
    theta = np.exp(-squares / (2 * 0.55**2))
    chi = 2 * 0.05 * theta**2 * squares / 0.55**4
    counts, sums = (np.histogram(theta, np.logspace(-3, -1, 5), weights=w)[0] for w in (None, chi))
    assert found["dye/dissipation_given_dye/means"] == pytest.approx(sums / counts, rel=1e-3)


def test_check_plans_the_group():
    def plan(*flags):
        Path("case.toml").write_text(FLAME)
        overrides = [word for flag in flags for word in ("--set", flag)]
        return json.loads(succeed("check", "case.toml", "--json", *overrides).stdout)

    flags = ["output.statistics=['concentration']", "scalars.late.start_time=0"]
    few, many = plan(*flags), plan(*flags, "output.bins.b={from=0, to=1, count=1000}")
    costs = [each["expected"]["gpu_hours_by"]["statistics"] for each in (few, many)]
    assert 0 < costs[0] < costs[1]
    run(FLAME, *flags, "output.bins.b={from=0, to=1, count=1000}")
    written = sum(sample(step).stat().st_size for step in (0, 2))
    assert many["statistics_bytes"] == pytest.approx(written, rel=0.2)


@pytest.mark.parametrize(
    ("bins", "cause"),
    [
        ('dye={from=0, to=1, spacing="log"}', "dye.from: logarithmic bins cannot reach zero"),
        ('dye={from=1, to=-1, spacing="log"}', "dye.to: logarithmic bins cannot reach zero"),
        ("dye={from=1, to=1}", "dye.to: must be above `from`, which is 1"),
        ("dye={from=1, to=1.000000000001}", "lost in round-off"),
        ("dye={from=0, to=inf}", "output.bins.dye.to"),
        ("dye={from=0}", "dye.to: required, but missing"),
        ("dye={from=0, to=1, count=0}", "output.bins.dye.count"),
        ("dye={from=0, to=1, count=1001}", "output.bins.dye.count"),
        ('dye={from=0, to=1, spacing="ln"}', "is not one of linear, log"),
        ("dye=80", "expected a table"),
        ("ink={from=0, to=1}", "output.bins.ink: there is no scalar of this name"),
    ],
)
def test_bad_bins_get_one_line(bins, cause):
    assert cause in refusal(SMALL, f"output.bins.{bins}")


def test_bins_without_the_group_draw_a_warning():
    Path("case.toml").write_text(SMALL + "bins.dye = { from = 0, to = 1 }\n")
    assert "has no effect without samples of concentration" in succeed("check", "case.toml").stderr
