"""What a run writes when its deck gives no interval."""

import tomllib
from pathlib import Path

import h5py
import pytest
from program import (
    OUT,
    SMALL,
    UNBROKEN,
    assert_as_if_unbroken,
    checkpoint,
    datasets,
    refusal,
    run,
    sample,
    sample_steps,
    steps_in,
)

STIRRED = """
    grid.points = 8
    time = { end = 100, max_steps = 12 }
    tracers.count = 5
    particles.drops = { count = 3, response_time = 0.5 }
    scalars.dye = { schmidt = 1, refine = 1, mean_gradient = [0, 0, 1] }
    [flow]
    viscosity = 0.3
    initial = { kind = "random", peak_wavenumber = 1.5 }
    forcing = { kind = "constant-power", power = 0.1 }
"""
NONE = ["output.statistics_interval=none", "output.tracer_interval=none"]


def test_cheap_statistics_and_paths_are_written_and_change_nothing():
    run(STIRRED)
    assert sample_steps() == steps_in("tracers") == steps_in("particles") == [0, 1, 3, 6, 10]
    found = set(datasets(sample(10)))
    wanted = ["spectrum", "moments", "theta_pdf/counts", "conditional_dissipation/means"]
    assert {f"scalars/dye/{name}" for name in wanted} <= found
    assert not [name for name in found if "cuts" in name or "structure_functions" in name]

    silent = Path("silent")
    run(STIRRED, *NONE, "--output", "silent")
    assert not list(silent.glob("[st][tr]*/*"))
    assert (OUT / "series.csv").read_text() == (silent / "series.csv").read_text()
    before, after = datasets(checkpoint(12)), datasets(checkpoint(12, silent))
    assert all((before[name] == after[name]).all() for name in before)


def test_extended_run_and_saved_deck_write_what_an_unbroken_run_does():
    run(STIRRED, "time.max_steps=4", "time.end=50")
    run(STIRRED)
    run((OUT / "deck.toml").read_text(), "--output", str(UNBROKEN))
    assert_as_if_unbroken(12)


@pytest.mark.parametrize(
    ("keys", "steps", "groups"),
    [
        (["statistics=['profiles']"], [0, 1, 3], {"profiles"}),
        (["statistics_intervals.profiles=0.02"], [0, 2, 4], {"profiles"}),
        (
            ["statistics_intervals.profiles=0.02", "statistics=['cuts']"],
            range(5),
            {"profiles", "cuts"},
        ),
    ],
)
def test_groups_that_the_deck_names_are_the_ones_written(keys, steps, groups):
    run(SMALL, *(f"output.{key}" for key in keys))
    assert sample_steps() == list(steps)
    with h5py.File(sample(0)) as file:
        assert set(file["scalars/dye"]) == groups | {"dissipation"}


def test_cut_of_a_large_plane_is_thinned():
    wide = """
        grid.points = [4, 516, 512]
        flow = { viscosity = 0.1, initial = { kind = "rest" } }
        scalars.dye = { schmidt = 1, refine = 2, precision = "single" }
        time.end = 0
        output = { statistics = ["cuts", "velocity_cuts"], cut_planes = { x = 0 } }
        checkpoint.enabled = false
    """
    run(wide)
    found = datasets(sample(0))
    assert found["scalars/dye/cuts/theta_x"].shape == found["velocity/cuts/u_x"].shape == (512, 516)
    assert (found["scalars/dye/cuts/spacing"] == found["velocity/cuts/spacing"]).all()


@pytest.mark.parametrize(
    ("source", "every"), [("sin(y) - theta", 10), ("sin(y)*cos(t)", 1), ("other - theta", 1)]
)
def test_deck_with_a_rhythm_has_a_row_at_every_step(source, every):
    keys = [f"scalars.dye.source='{source}'", "scalars.other={schmidt=1, refine=1}", "time.end=0"]
    run(STIRRED, *keys, *NONE)
    assert tomllib.loads((OUT / "deck.toml").read_text())["output"]["series_every"] == every


def test_other_words_for_an_interval_are_refused():
    assert '"often" is not one of auto, none' in refusal(SMALL, "output.statistics_interval=often")
