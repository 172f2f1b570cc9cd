"""Intervals for each group, probes, and Yaglom's balance over all directions."""

import json
import shutil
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
    batchelor,
    checkpoint,
    datasets,
    differences,
    refusal,
    run,
    run_arguments,
    sample,
    sample_steps,
    series,
    succeed,
)

PROBES = "output.probes=[[1, 2, 3], [0, 0.5, 6.25]]"


def probes(directory: Path = OUT) -> dict[str, np.ndarray]:
    header, *rows = (directory / "probes.csv").read_text().splitlines()
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",", ndmin=2).T, strict=True))


def test_each_group_keeps_its_own_interval() -> None:
    flags = ['output.statistics=["moments", "spectra"]', "output.statistics_interval=0.04"]
    run(
        SMALL,
        *flags,
        "output.statistics_intervals={cuts=0.02, spectra=0.03}",
        "output.series_every=1",
    )
    assert sample_steps() == [0, 2, 3, 4]
    for name, steps in {"moments": [0, 4], "spectrum": [0, 3], "cuts/theta_x": [0, 2, 4]}.items():
        assert [s for s in sample_steps() if f"scalars/dye/{name}" in datasets(sample(s))] == steps
    for step in sample_steps():
        found = datasets(sample(step))
        assert found["velocity/dissipation"] == pytest.approx(series()["dissipation"][step], 1e-13)
        assert found["scalars/dye/dissipation"] == series()["dye.dissipation"][step]


def test_analyze_takes_the_orders_and_planes_of_the_run() -> None:
    flags = ["output.statistics=all", "output.max_order=13", "output.cut_planes={y=1}"]
    run(SMALL, *flags, "output.statistics_interval=0.05")
    arguments = ["analyze", str(checkpoint(5)), "--device", DEVICE, "--output", "after"]
    succeed(*arguments, "--statistics", "all")
    assert differences(sample(5, Path("after")), sample(5)) == []
    succeed(*arguments, "--overwrite", "--max-order", "16")
    found = datasets(sample(5, Path("after")))
    assert found["scalars/dye/moments"].shape == (17,) and "velocity/cuts/u_y" not in found


def test_the_plan_counts_the_statistics() -> None:
    flags = [
        "grid.points=[16, 12, 20]",
        "output.statistics=all",
        "output.statistics_interval=0.05",
        PROBES,
    ]
    flags += [
        "scalars.b={schmidt=1}",
        "output.statistics_intervals={cuts=0.01}",
        "checkpoint.enabled=false",
    ]
    run(SMALL, *flags)
    overrides = [word for flag in flags for word in ("--set", flag)]
    plan = json.loads(succeed("check", "case.toml", "--json", *overrides).stdout)
    written = sum(path.stat().st_size for path in [*OUT.glob("statistics/*"), OUT / "probes.csv"])
    assert plan["disk_bytes"] == plan["statistics_bytes"] == pytest.approx(written, rel=0.1)


@pytest.mark.parametrize("ranks", [1, 2])
def test_probes_follow_an_exact_solution(ranks: int) -> None:
    deck = """
        grid = { points = [24, 32, 4], length = [6.283185307179586, 6.283185307179586, 7] }
        time = { end = 0.05, dt = 0.01 }
        [flow]
        viscosity = 0.5
        initial = { kind = "formula", u = "0", v = "0", w = "sin(x + 2*y + 1)" }
        [scalars]
        dye = { schmidt = 2, refine = 2, initial = { kind = "formula", value = "cos(x - y)" } }
        late = { schmidt = 1, scheme = "spectral", start_time = 0.025 }
    """
    run(deck, PROBES, ranks=ranks)
    found = probes()
    assert list(found["step"]) == [0, 1, 2, 3, 4, 5]
    for name, (x, y) in {"1_2_3": (1, 2), "0_0.5_6.25": (0, 0.5)}.items():
        w, theta = np.sin(x + 2 * y + 1), np.cos(x - y)
        assert found[f"w_at_{name}"] == pytest.approx(w * np.exp(-2.5 * found["time"]), abs=1e-6)
        assert found[f"dye.theta_at_{name}"] == pytest.approx(
            theta * np.exp(-0.5 * found["time"]), abs=1e-9
        )
        assert list(np.isnan(found[f"late.theta_at_{name}"])) == [True] * 3 + [False] * 3


def test_probes_resume_bit_for_bit_and_change_nothing_else() -> None:
    run(STIRRED, "--output", "without")
    run(STIRRED, PROBES, "checkpoint.interval=0.3", "checkpoint.keep=9")
    shutil.copytree(OUT, UNBROKEN)
    assert (OUT / "series.csv").read_text() == Path("without/series.csv").read_text()
    for path in [*sorted(OUT.glob("checkpoints/*"))[1:], OUT / "timing.json"]:
        path.unlink()
    assert "resuming" in run(STIRRED, PROBES, "checkpoint.interval=0.3", "checkpoint.keep=9")
    assert (OUT / "probes.csv").read_text() == (UNBROKEN / "probes.csv").read_text()


def test_moved_probes_get_new_columns_and_an_edited_file_is_kept() -> None:
    run(SMALL, PROBES)
    run(SMALL, "output.probes=[[3, 2, 1]]", "time.end=0.07")
    assert list(np.isnan(probes()["u_at_1_2_3"])) == [False] * 6 + [True] * 2
    assert list(np.isnan(probes()["u_at_3_2_1"])) == [True] * 6 + [False] * 2
    edited = (OUT / "probes.csv").read_text().replace(",", ";")
    (OUT / "probes.csv").write_text(edited)
    result = batchelor(*run_arguments(SMALL, PROBES, "time.end=0.09"))
    assert result.returncode == 0 and "probes-1.csv" in result.stderr
    assert (OUT / "probes-1.csv").read_text() == edited
    assert list(probes()["step"]) == [7, 8, 9]


def test_a_thousand_probes_survive_a_checkpoint() -> None:
    positions = np.random.default_rng(1).uniform(0, 6, (1000, 3)).tolist()
    deck = SMALL + "probes = [\n" + "".join(f"{position},\n" for position in positions) + "]"
    run(deck, "time.end=0.01")
    run(deck, "time.end=0.02")
    assert len(probes()) == 4003 and list(probes()["step"]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        (
            "output.probes=[[1, 2, 6.3]]",
            "the probe at [1, 2, 6.3] is outside the box, where z runs",
        ),
        ("output.probes=[[-0.1, 2, 3]]", "is outside the box, where x runs"),
        ("output.probes=[1, 2, 3]", "expected a list of points"),
        ("output.probes=[[1, 2, 3], [1, 2, 3]]", "two probes are at"),
        ("output.max_order=17", "must be at most 16"),
        ("output.cut_planes={z=[7]}", "must be at most 6.28"),
        ("output.cut_planes={}", "name at least one plane"),
        ("output.cut_planes={w=1}", "unknown key"),
        ("output.statistics_intervals={cut=1}", "the nearest valid one is `cuts`"),
        ("output.statistics_intervals={cuts=0}", "must be greater than 0"),
    ],
)
def test_bad_keys_are_refused(flag: str, cause: str) -> None:
    assert cause in refusal(SMALL, flag)


LENGTH = np.array([5, 7.5, 6])
GRADIENT = np.array([1, 0.5, -2])


def waves(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A solenoidal velocity and a scalar with no symmetry, whose modes form triads."""
    random = np.random.default_rng(3)
    u, theta = 0 * points, 0 * points[..., 0]
    for mode in [(1, 0, 1), (1, 1, -1), (0, 1, -2), (1, 0, 0), (0, 0, 1), (2, 1, 0)]:
        k = 2 * np.pi * np.array(mode) / LENGTH
        u += np.cos(points @ k + random.uniform(0, 6))[..., None] * np.cross(
            k, random.normal(size=3)
        )
        theta += random.normal() * np.cos(points @ k + random.uniform(0, 6))
    return u, theta


def grid_points(*counts: int) -> np.ndarray:
    return np.moveaxis(np.indices(counts[::-1])[::-1], 0, -1) * LENGTH / counts


def over_sphere(radius: float) -> np.ndarray:
    """<δu_L δθ²>, <δθ²> and -2 G·<δu δθ>, by quadrature over the directions and the box."""
    heights, weights = np.polynomial.legendre.leggauss(8)
    angles = np.arange(14)[:, None] * 2 * np.pi / 14
    across = np.sqrt(1 - heights**2)
    directions = np.stack(
        np.broadcast_arrays(across * np.cos(angles), across * np.sin(angles), heights), -1
    )
    points = grid_points(7, 4, 7).reshape(-1, 1, 1, 3)
    (u, theta), (far_u, far_theta) = waves(points), waves(points + radius * directions)
    du, step = far_u - u, far_theta - theta
    terms = [(du * directions).sum(-1) * step**2, step**2, -2 * (du @ GRADIENT) * step]
    return np.mean(terms, axis=(1, 2)) @ weights / 2


@pytest.mark.parametrize("ranks", [1, 3])
def test_yaglom_equals_a_quadrature_over_all_directions(ranks: int) -> None:
    with h5py.File("waves.h5", "w") as file:
        file.attrs.update(time=0, step=0, length=LENGTH, viscosity=0.2)
        for name, values in zip(
            "uvw", np.moveaxis(waves(grid_points(40, 24, 40))[0], -1, 0), strict=True
        ):
            file[f"velocity/{name}"] = values
        file["scalars/dye/theta"] = waves(grid_points(80, 48, 80))[1] + 2
        file["scalars/dye"].attrs.update(schmidt=2, mean_gradient=GRADIENT)
    succeed(
        "analyze",
        "waves.h5",
        "--device",
        DEVICE,
        "--output",
        "after",
        "--statistics",
        "yaglom",
        ranks=ranks,
    )
    with h5py.File(sample(0, Path("after"))) as file:
        found = {name: values[()] for name, values in file["scalars/dye/yaglom"].items()}
    assert found["separation"] == pytest.approx(np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32]) / 16)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    for s in (0, 3, 7):
        r = found["separation"][s]
        mixed, second, _ = over_sphere(r)
        slope = (over_sphere(1.0001 * r)[1] - over_sphere(0.9999 * r)[1]) / (0.0002 * r)
        inner = [(x + 1) ** 2 / 4 * over_sphere(r * (x + 1) / 2)[2] for x in nodes]
        # The velocity's spline is in error by about (kh)⁴ / 720, which is 1.4e-5 here.
        assert found["mixed_moment"][s] == pytest.approx(mixed, rel=1e-4)
        assert found["production"][s] == pytest.approx(r / 2 * weights @ inner, rel=1e-4)
        assert found["second_moment"][s] == pytest.approx(second, rel=1e-9)
        assert found["diffusion"][s] == pytest.approx(0.2 * slope, rel=1e-7)
