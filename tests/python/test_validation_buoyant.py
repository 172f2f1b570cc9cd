"""The cases of tools/validate that have buoyant scalars, on grids far too small for them."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from solver import EXECUTABLE
from test_validation import table_rows

from batchelor import Run
from batchelor.report.drawing import Plot
from validation.__main__ import main
from validation.jobs import JOBS
from validation.running import save_velocity_error

RUNS = Path("runs/validation")


@pytest.fixture(autouse=True)
def small_and_without_figures(monkeypatch):
    def coarse(job):
        is_spectral = job.changes.get("scalars.salt.refine") == 1 or job.deck == "paddi"
        changes = job.changes | ({} if is_spectral else {"scalars.salt.refine": 2})
        if job.deck == "stratified":
            changes |= {"flow.forcing.min_wavenumber": 0, "flow.forcing.max_wavenumber": 2}
        return replace(job, changes=changes | {"output.series_every": 1})

    for case, jobs in JOBS.items():
        monkeypatch.setitem(JOBS, case, tuple(map(coarse, jobs)))
    monkeypatch.setattr(Plot, "save", lambda plot, *_: plot.draw())  # saving is slow


def assessed(capsys, *cases, coarsen="8", shorten="200"):
    """The rows of the tables, by their first cell."""
    flags = ["--program", shlex.quote(EXECUTABLE), "--coarsen", coarsen, "--shorten", shorten]
    assert main(["run", *cases, *flags, "--set", "output.statistics_interval=0.1"]) == 0
    for checkpoints in RUNS.glob("*/checkpoints"):
        shutil.rmtree(checkpoints)
    capsys.readouterr()
    assert main(["assess"]) == 1  # such runs are not turbulent
    return {row[0]: row[1:] for row in table_rows(capsys.readouterr().out)}


def number(cell):
    return float(cell.partition(" ±")[0])


def test_the_fluxes_are_divided_by_paddis(capsys):
    rows = assessed(capsys, "paddi", coarsen="16", shorten="2000")
    assert rows["salt's grid"][:4] == ["12³", "24³", "4 × 4 × 8", "8 × 8 × 16"]
    for n, published in enumerate([5.352, 5.352, 0.04186, 0.04186]):
        ratio = number(rows["salt flux"][n]) / published
        assert number(rows["salt flux, over PADDI's"][n]) == pytest.approx(ratio, rel=0.05)
    assert rows["salt flux, over PADDI's"][-1] == "**no**"


def test_the_schemes_are_compared_from_the_states_of_the_other_cases(capsys):
    rows = assessed(capsys, "stratified", "buoyant-steps")
    for n, state in enumerate(["stratified-50", "ocean-fingers"]):
        start = Run(RUNS / state).series()["dissipation"][-1]
        long, exact = (
            Run(RUNS / f"{state}-{name}").series()["dissipation"]
            for name in ("long", "runge-kutta")
        )
        assert long[0] == exact[0] == pytest.approx(float(start))
        ratio = float(long[-1] / exact[-1])
        assert number(rows["relative difference in ε"][n]) == pytest.approx(ratio - 1, 1e-3, 1e-5)
    assert rows["relative difference in the heat flux"][0] == "" and "flux ratio" in rows
    assert rows["relative difference in the heat flux"][2] == "0, within 0.01"
    assert all(0 < number(cell) < 1 for cell in rows["mixing efficiency, by χ"][:4])
    assert "ε, on the finer flow grid" in rows


def test_the_velocitys_error_counts_the_modes_that_are_not_stored():
    exact = np.zeros((3, 3, 12))
    exact[1, [0, 2], 0] = 0.5  # u = cos y
    found = exact.copy()
    found[1, 1, 8] = 0.05  # v = 0.1 cos x
    for name, modes in {"exact.h5": exact, "found.h5": found}.items():
        with h5py.File(name, "w") as file:
            file["restart/velocity_modes"] = modes
    save_velocity_error(Path("found.h5"), Path("exact.h5"), Path())
    assert json.loads(Path("errors.json").read_text())["velocity"] == pytest.approx(0.1)
