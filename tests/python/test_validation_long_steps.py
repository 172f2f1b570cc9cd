"""The case `long-steps` of tools/validate, in a small flow but with the limits of the full one."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from solver import batchelor
from test_validation import TINY, table_rows

from batchelor import InputError, Run
from batchelor.report.drawing import Plot
from validation.__main__ import main
from validation.running import DECKS, rms_error, save_errors

CASE = Path("runs/validation/long-steps")


@pytest.fixture(autouse=True)
def without_saving_figures(monkeypatch):
    monkeypatch.setattr(Plot, "save", lambda plot, *_: plot.draw())  # saving is slow


def run_deck(name, output, overrides, *flags):
    """Returns the run's checkpoint."""
    overrides = ["flow.viscosity=0.0169", *overrides]
    flags += tuple(word for override in overrides for word in ("--set", override))
    batchelor("run", DECKS / f"{name}.toml", "--output", output, *flags)
    (checkpoint,) = output.glob("checkpoints/*.h5")
    return checkpoint


def test_long_steps_are_as_accurate_as_runge_kutta(capsys):
    """The limits need an R_λ near the full case's, so this saves on the Schmidt number instead."""
    spin_up = ["grid.points=32", "time.end=8", "scalars.finer.start_time=3"]
    spin_up += ["scalars.finer.schmidt=1", "scalars.finer.refine=1"]
    start = run_deck("long-steps-spin-up", Path("spin-up"), spin_up)
    small = ["grid.points=48", "time.end=9"]
    for name, refine in [("semi_lagrangian", 1), ("runge_kutta", 1), ("finer", 2)]:
        small += [f"scalars.{name}.schmidt=1", f"scalars.{name}.refine={refine}"]
    save_errors(run_deck("long-steps", CASE, small, "--from", start), CASE)
    status = main(["assess"])
    text = capsys.readouterr().out
    assert status == 0, text
    rows = {row[0]: row[1:] for row in table_rows(text)}
    assert [row[-1] for row in rows.values()].count("yes") == 5
    series = Run(CASE).series()
    # The Runge-Kutta scalars make the substeps so costly that each step is cut to fill them.
    assert 0.45 < series["deformation"].max() <= 0.5
    chi = series["semi_lagrangian.dissipation"][-1] / series["runge_kutta.dissipation"][-1]
    assert float(rows["χ, over Runge-Kutta's"][1]) == pytest.approx(chi.item(), abs=1e-4)


def test_the_case_is_assessed_without_its_checkpoints(capsys):
    assert main(["run", "long-steps", *TINY]) == 0
    for checkpoints in CASE.parent.glob("*/checkpoints"):
        shutil.rmtree(checkpoints)
    assert set(json.loads((CASE / "errors.json").read_text())) == {"semi_lagrangian", "runge_kutta"}
    (CASE / "errors.json").write_text(json.dumps({"semi_lagrangian": 0.0101, "runge_kutta": 0.01}))
    assert main(["assess"]) == 1
    assert table_rows(capsys.readouterr().out)[-1][2:] == ["1.01", "**no**"]
    (CASE / "errors.json").unlink()
    assert main(["assess"]) == 2 and "errors.json" in capsys.readouterr().err


def test_the_error_is_taken_at_the_shared_points():
    z, y, x = np.indices((8, 12, 16))
    finer = 3 + np.sin(2 * np.pi * x / 16) + 5 * ((x % 2) + (y % 2) + (z % 2))
    with h5py.File("fields.h5", "w") as file:
        file["finer"], file["theta"] = finer, finer[::2, ::2, ::2] + 0.01
        file["other"] = np.zeros((6, 9, 12))
        assert rms_error(file["theta"], file["finer"]) == pytest.approx(0.01 * 2**0.5)
        with pytest.raises(InputError, match="must be a multiple"):
            rms_error(file["other"], file["finer"])
