"""Resuming, starting again, and the results that a run must not write over."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from program import (
    ENDLESS,
    OUT,
    SMALL,
    STIRRED,
    UNBROKEN,
    assert_as_if_unbroken,
    checkpoint,
    checkpoint_steps,
    contents,
    datasets,
    refusal,
    rows_written,
    run,
    run_until_killed,
    running,
    sample,
    sample_steps,
    series,
    wait_until,
)

SAMPLED = "output.statistics_interval=0.11"


def test_resuming_gives_the_same_bits() -> None:
    run(STIRRED, SAMPLED, "--output", str(UNBROKEN))
    run(STIRRED, SAMPLED, "time.max_steps=7")
    assert list(series()["step"]) == [0, 3, 6, 7]
    assert series()["time"][-1] < 0.3
    log = run(STIRRED, SAMPLED, "time.max_steps=15")
    assert "step-00000007.h5" in log and "time.max_steps: 7 -> 15" in log
    assert series()["time"][-1] > 0.3
    run(STIRRED, SAMPLED)
    assert_as_if_unbroken(16)
    assert len(sample_steps()) > 3
    assert "max_steps = 16" in (OUT / "deck.toml").read_text()


def test_resuming_on_other_ranks() -> None:
    run(STIRRED, "--output", str(UNBROKEN))
    run(STIRRED, "time.max_steps=7", ranks=2)
    run(STIRRED, "parallel.flow_ranks=1", ranks=3)
    pairs = [
        (series(), series(UNBROKEN)),
        (datasets(checkpoint(16)), datasets(checkpoint(16, UNBROKEN))),
    ]
    for found, expected in pairs:
        for name in expected:
            np.testing.assert_allclose(found[name], expected[name], 1e-12, 1e-12, err_msg=name)


def test_raising_the_end_extends_a_run() -> None:
    run(SMALL, "time.end=0.08", "--output", str(UNBROKEN))
    run(SMALL)
    before = contents()
    assert "nothing to do" in run(SMALL)
    assert "nothing to do" in run(SMALL, "time.end=0.02")
    assert contents() == before
    run(SMALL, "time.end=0.08")
    assert_as_if_unbroken(8)
    assert checkpoint_steps() == [5, 8]


def test_resuming_after_kills() -> None:
    for step in [3, 8, 13]:
        run_until_killed(
            STIRRED,
            ENDLESS,
            SAMPLED,
            "time.max_steps=1000000",
            "checkpoint.wall_interval=1e-9",
            when=lambda step=step: max(checkpoint_steps(), default=0) >= step,
        )
    last = checkpoint_steps()[-1] + 5
    with (OUT / "series.csv").open("a") as file:
        file.write("1")  # half a row
    checkpoint(last + 1).with_suffix(".h5.partial").write_text("half a checkpoint")
    sample(last + 1).with_suffix(".h5.partial").write_text("half a sample")
    sample(last + 2).write_text("a sample beyond the checkpoint")
    run(STIRRED, ENDLESS, SAMPLED, f"time.max_steps={last}")
    run(STIRRED, ENDLESS, SAMPLED, f"time.max_steps={last}", "--output", str(UNBROKEN))
    assert_as_if_unbroken(last)
    assert not list(OUT.rglob("*.partial"))


def test_the_series_survives_a_change_of_columns() -> None:
    run(SMALL, "time.end=0.12", "--output", str(UNBROKEN))
    run(SMALL, "time.end=0.04", "output.budgets=false")
    before = series()
    assert "energy_residual" not in before
    run(SMALL, "time.end=0.08", "output.statistics_interval=0.03")
    run(SMALL, "time.end=0.12", "output.budgets=false")
    after, unbroken = series(), series(UNBROKEN)
    assert list(after)[: len(before)] == list(before) and set(after) == set(unbroken)
    for name in before:
        np.testing.assert_array_equal(after[name], unbroken[name], err_msg=name)
    for name in ["energy_residual", "dye.variance_residual"]:
        booked = np.isfinite(after[name])
        assert list(after["step"][booked]) == [6, 8]
        assert np.abs(after[name][booked]).max() < 1e-9
    assert sample_steps() == [0, 1, 3, 6, 10]  # of which only 6 is for the interval


def test_a_checkpoint_alone_is_enough_to_resume() -> None:
    run(SMALL, "--output", "first")
    shutil.copytree("first/checkpoints", OUT / "checkpoints")
    run(SMALL, "time.end=0.08")
    assert list(series()["step"]) == [6, 8]


def test_changes_to_the_physics_are_refused_by_name() -> None:
    run(SMALL)
    text = refusal(SMALL.replace("0.05\ninitial", "0.5\ninitial"), "scalars.dye.refine=1")
    assert "case.toml:4: flow.viscosity: was 0.05 and is now 0.5" in text
    assert "scalars.dye.refine was 2 and is now 1" in text


def test_a_run_killed_before_its_first_checkpoint_starts_again() -> None:
    csv = OUT / "series.csv"
    run_until_killed(SMALL, ENDLESS, when=lambda: csv.exists() and csv.read_text().count("\n") > 6)
    assert "another deck's results" in refusal(SMALL, "flow.viscosity=0.5")
    run(SMALL)
    run(SMALL, "--output", str(UNBROKEN))
    assert_as_if_unbroken(5)


def test_a_finished_run_without_checkpoints_is_kept() -> None:
    run(SMALL, "checkpoint.enabled=false", "checkpoint.interval=0.01")
    assert not (OUT / "checkpoints").exists()
    assert "--overwrite" in refusal(SMALL, "checkpoint.enabled=false")


def test_a_run_whose_checkpoints_were_moved_away_is_kept() -> None:
    run_until_killed(SMALL, ENDLESS, "checkpoint.interval=0.02", when=checkpoint(4).exists)
    shutil.rmtree(OUT / "checkpoints")
    assert "checkpoints are gone" in refusal(SMALL)


def test_a_job_that_finished_beyond_the_checkpoint_is_kept() -> None:
    run(SMALL)
    run(SMALL, "time.end=0.1", "checkpoint.enabled=false")
    assert "up to step 10" in refusal(SMALL, "time.end=0.07")


def test_a_stopped_job_whose_checkpoint_was_moved_away_is_kept() -> None:
    run(SMALL)
    rows = rows_written()
    with running(SMALL, ENDLESS) as process:
        wait_until(lambda: rows_written() > rows + 2, process)
        process.terminate()
        assert process.wait() == 75
    last = max(OUT.glob("checkpoints/*.h5"))
    assert last != checkpoint(5)
    last.unlink()
    assert "beyond its newest checkpoint" in refusal(SMALL, ENDLESS)


def test_a_log_in_the_directory_is_no_obstacle() -> None:
    OUT.mkdir(parents=True)
    (OUT / "job.out").write_text("mine")
    run(SMALL)
    assert (OUT / "job.out").read_text() == "mine"


@pytest.mark.parametrize("name", ["series.csv", "deck.toml"])
def test_other_files_are_kept(name: str) -> None:
    OUT.mkdir(parents=True)
    (OUT / name).write_text(SMALL)
    assert "--overwrite" in refusal(SMALL)


def test_overwrite_removes_only_what_a_run_writes() -> None:
    run(SMALL, SAMPLED)
    run(SMALL, "time.end=0.06")
    names = ["notes.txt", "checkpoints/step-00000005-best.h5", "timing/plot.py", "statistics/a.h5"]
    others = [OUT / name for name in names]
    for path in others:
        path.write_text("mine")
    run(SMALL, "flow.viscosity=0.5", "time.end=0.03", "--overwrite")
    own = [OUT / "deck.toml", OUT / "series.csv", OUT / "timing.json", checkpoint(3)]
    own += [OUT / "criteria.json", OUT / "checkpointed", *map(sample, [0, 1, 3])]
    assert {path for path in OUT.rglob("*") if path.is_file()} == {*others, *own}
    assert all(path.read_text() == "mine" for path in others)
    assert list(series()["step"]) == [0, 2, 3]


def test_a_run_does_not_replace_the_criteria_that_it_finds() -> None:
    OUT.mkdir(parents=True)
    (OUT / "criteria.json").write_text("mine")
    assert "files with the names of a run's" in refusal(SMALL)
    assert (OUT / "criteria.json").read_text() == "mine"


def test_overwrite_removes_nothing_if_the_run_is_refused() -> None:
    run(SMALL)
    forcing = 'flow.forcing={ kind = "constant-power", power = 1 }'
    assert "flow.forcing" in refusal(
        SMALL, 'flow.initial={ kind = "rest" }', forcing, "--overwrite"
    )
    initial = f'flow.initial={{ kind = "file", path = "{checkpoint(5)}" }}'
    assert "--overwrite would remove" in refusal(SMALL, initial, "--overwrite")
    run(SMALL, initial, "--output", "next")
    assert series(Path("next"))["energy"][0] == pytest.approx(series()["energy"][-1], rel=1e-13)
