"""Continuing another run's checkpoint under a new deck."""

import json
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
    batchelor,
    checkpoint,
    checkpoint_steps,
    contents,
    datasets,
    differences,
    refusal,
    resampled,
    rows_written,
    run,
    run_arguments,
    run_until_killed,
    series,
)

FIRST = Path("first")
FROM = ["--from", str(checkpoint(7, FIRST))]


def first_run(*flags: str) -> dict[str, np.ndarray]:
    run(STIRRED, *flags, "time.max_steps=7", "--output", str(FIRST))
    return datasets(checkpoint(7, FIRST))


def dealiased(field: np.ndarray) -> np.ndarray:
    modes = np.fft.fftn(field)
    for axis, n in enumerate(field.shape):
        np.moveaxis(modes, axis, 0)[3 * np.abs(np.fft.fftfreq(n, 1 / n)) >= n - 1e-9] = 0
    return np.fft.ifftn(modes).real


@pytest.mark.parametrize(
    ("before", "after", "ranks"),
    [
        ([], ["grid.points=[16, 14, 18]", "scalars.early.refine=3"], 1),
        ([], ["grid.points=[6, 4, 8]", "scalars.early.refine=1"], 2),
        ([], ["grid.points=[12, 10, 6]", "parallel.flow_ranks=1"], 3),
        ([], ["scalars.early.refine=3", "scalars.early.precision=single"], 1),
        # There are more ranks along z than the old grid has planes.
        (
            ["grid.points=4", "scalars.early.refine=1", "scalars.late.start_time=9"],
            ["grid.points=[4, 6, 20]", "parallel.layout=[1, 1, 5]"],
            5,
        ),
    ],
)
def test_another_grid_keeps_the_mean_and_the_modes(
    before: list[str], after: list[str], ranks: int
) -> None:
    old = first_run(*before)
    run(STIRRED, *after, "time.max_steps=7", *FROM, ranks=ranks)
    new = datasets(checkpoint(7))
    theta = new["scalars/early/theta"]
    error = theta - resampled(old["scalars/early/theta"], theta.shape)
    assert np.abs(error).max() < 50 * np.finfo(theta.dtype).eps
    for name in ["velocity/u", "velocity/v", "velocity/w"]:
        expected = dealiased(resampled(old[name], new[name].shape))
        np.testing.assert_allclose(new[name], expected, 0, 1e-13, err_msg=name)
    mean = series(FIRST)["early.mean"][-1]
    assert series()["early.mean"] == pytest.approx([mean], abs=float(np.finfo(theta.dtype).eps))


def test_the_same_deck_goes_on_as_if_unbroken() -> None:
    run(STIRRED, "--output", str(UNBROKEN))
    first_run()
    before = contents(FIRST)
    assert batchelor(*run_arguments(STIRRED, "time.wall_limit=1e-9", *FROM)).returncode == 75
    assert contents(FIRST) == before and checkpoint_steps() == [7]
    shutil.rmtree(FIRST)
    assert "--from no longer applies" in run(STIRRED, *FROM)
    assert differences(checkpoint(16), checkpoint(16, UNBROKEN)) == ["restart@deck"]
    assert list(series()["step"]) == [7, 9, 12, 15, 16]
    for name, column in series().items():
        np.testing.assert_array_equal(column[1:], series(UNBROKEN)[name][3:], err_msg=name)


def test_scalars_are_matched_by_name() -> None:
    run(STIRRED, "time.dt=0.03", "--output", str(UNBROKEN))
    first_run("time.dt=0.03", "scalars.gone={ schmidt = 1 }")
    added = """[scalars]
        twin = { schmidt = 2, refine = 2, mean_gradient = [0, 0, 1], initial.kind = "copy" }"""
    deck = STIRRED.replace("[scalars]", added)
    log = run(deck, "time.dt=0.03", "scalars.twin.initial.of=early", *FROM)
    for line in ["carried    early", "dropped    gone", "twin has no field", "late has no field"]:
        assert line in log
    found, expected = datasets(checkpoint(16)), datasets(checkpoint(16, UNBROKEN))
    assert [name for name in expected if not np.array_equal(found[name], expected[name])] == []
    assert "scalars/gone/theta" not in found
    # The copy's offset is its own mean, of which the spline's divergence leaves a trace.
    np.testing.assert_allclose(found["scalars/twin/theta"], found["scalars/early/theta"], 0, 1e-6)


def test_other_physics_is_recorded_and_takes_effect() -> None:
    first_run()
    forcing = 'flow.forcing={ kind = "constant-power", power = 0.3 }'
    flags = [forcing, "flow.viscosity=0.1", "scalars.early.schmidt=8", "time.dt=0.01"]
    log = run(STIRRED, *flags, *FROM)
    assert "changed    flow.viscosity: 0.05 -> 0.1" in log
    origin = json.loads((OUT / "origin.json").read_text())
    old, new = series(FIRST), series()
    assert (Path(origin["file"]), origin["step"]) == (checkpoint(7, FIRST).absolute(), 7)
    assert origin["time"] == old["time"][-1] == new["time"][0]
    assert origin["changes"]["scalars.early.schmidt"] == {"before": "2", "after": "8"}
    assert new["dissipation"][0] == pytest.approx(2 * old["dissipation"][-1], rel=1e-13)
    assert new["early.dissipation"][0] == pytest.approx(old["early.dissipation"][-1] / 2, rel=1e-13)
    assert new["energy_by_forcing"] == pytest.approx(
        0.3 * (new["time"] - origin["time"]), abs=1e-13
    )
    assert np.abs(new["energy_residual"]).max() < 1e-8


def test_a_box_of_other_proportions_is_still_solenoidal() -> None:
    first_run()
    run(STIRRED, "grid.length=[5, 7, 9]", "time.max_steps=7", *FROM)
    fields = datasets(checkpoint(7))
    k = np.meshgrid(
        *[np.fft.fftfreq(n, side / n) for n, side in [(12, 9), (10, 7), (8, 5)]], indexing="ij"
    )
    terms = [
        along * np.fft.fftn(fields[f"velocity/{name}"])
        for along, name in zip(k, "wvu", strict=True)
    ]
    assert np.abs(sum(terms)).max() < 1e-13 * np.abs(terms[0]).max()


def test_the_checkpoint_and_the_results_are_safe_from_slips() -> None:
    first_run()
    for flags in [[], ["--overwrite"]]:
        assert "--from must leave" in refusal(STIRRED, *FROM, "--output", str(FIRST), *flags)
    (OUT / "mine").mkdir(parents=True)
    inside = shutil.copy(checkpoint(7, FIRST), OUT / "mine")
    assert "--from must leave" in refusal(STIRRED, "--from", inside, "--overwrite")
    assert "No such file" in refusal(STIRRED, "--from", "absent.h5", "--output", "new/run")

    run_until_killed(SMALL, ENDLESS, *FROM, when=lambda: rows_written() > 1)
    assert "give --from again" in refusal(SMALL, ENDLESS)
    run(SMALL, ENDLESS, "time.max_steps=9", *FROM)
    assert list(series()["step"]) == [7, 8, 9]
    assert "flow.viscosity" in refusal(SMALL, ENDLESS, "flow.viscosity=1", *FROM)
