"""Long steps lend only a part of a tall block, and whatever needs the rest still gets it."""

import json
from pathlib import Path

import numpy as np
import pytest
from program import checkpoint, datasets, resampled, run, sample, succeed

# The dye has 240 planes, so its workspace is half of its block.
TALL = """
    grid = { points = [4, 4, 60], length = [1, 1, 15] }
    flow = { viscosity = 0.05, initial = { kind = "random", peak_wavenumber = 3 } }
    time = { end = 1, dt = 0.001, max_steps = 1 }
    [scalars.dye]
    schmidt = 50
    refine = 4
    scheme = "semi-lagrangian"
    initial = { kind = "random", peak_wavenumber = 3 }
"""


def theta(name: str, directory: Path) -> np.ndarray:
    return datasets(checkpoint(1, directory))[f"scalars/{name}/theta"]


def plan(*settings: str, ranks: int = 1) -> dict:
    Path("case.toml").write_text(TALL)
    flags = [word for setting in settings for word in ("--set", setting)]
    return json.loads(succeed("check", "case.toml", "--json", "--ranks", str(ranks), *flags).stdout)


def test_the_fewest_ranks_are_found_for_a_scalar_with_no_second_array():
    large = ("grid.points=512", "scalars.dye.refine=8", "scalars.dye.schmidt=1e6", "time.dt=1e-5")
    assert plan(*large, ranks=10)["fits"]
    assert plan(*large)["fewest_ranks"] <= 10


def test_the_plan_counts_a_whole_workspace_only_for_a_deck_that_needs_one():
    half_a_block = 16 * 16 * 240 * 8 // 2
    larger = "grid.points=[32, 32, 60]"
    spectra, transfer = (
        plan(larger, f'output.statistics=["{group}"]')["device_bytes"]
        for group in ("spectra", "transfer")
    )
    assert 1 <= (transfer - spectra) / (64 * half_a_block) < 1.6


@pytest.mark.parametrize("refine", [3, 6])
def test_a_copy_on_another_grid(refine):
    copy = f"""
        [scalars.twin]
        schmidt = 50
        refine = {refine}
        scheme = "semi-lagrangian"
        start_time = 0.001
        initial = {{ kind = "copy", of = "dye" }}
    """
    run(TALL + copy, "--output", "a")
    twin = theta("twin", Path("a"))
    assert np.abs(twin - resampled(theta("dye", Path("a")), twin.shape)).max() < 1e-12


@pytest.mark.parametrize("layout", [(1, 1, 1), (1, 1, 2), (2, 1, 1)])
def test_a_stored_field_on_a_finer_grid(layout):
    run(TALL, "--output", "a")
    finer = ["scalars.dye.refine=7", f"parallel.layout={list(layout)}", "time.max_steps=2"]
    first = ["--from", str(checkpoint(1, Path("a"))), "output.snapshot_interval=9"]
    run(TALL, *finer, *first, "--output", "b", ranks=max(layout))
    found = datasets(min(Path("b/snapshots").glob("*.h5")))["scalars/dye/theta"]
    assert np.abs(found - resampled(theta("dye", Path("a")), found.shape)).max() < 1e-12


def test_a_buoyant_scalar_with_a_source_has_its_default_statistics():
    buoyant = ["scalars.dye.buoyancy=[0, 0, 1]", 'scalars.dye.source="sin(2*pi*x)"']
    run(TALL, *buoyant, "--output", "long")
    run(TALL, *buoyant, "scalars.dye.scheme=runge-kutta", "--output", "short")
    long, short = (datasets(sample(0, Path(name))) for name in ("long", "short"))
    for name in ("unresolved_buoyancy_work", "background_potential_energy"):
        assert long[f"velocity/{name}"] == pytest.approx(short[f"velocity/{name}"], rel=1e-12)
