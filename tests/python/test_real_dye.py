"""The case real-dye of tools/validate, on grids far too small for it, and the figures of tiles."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from solver import EXECUTABLE, simulate
from test_validation import table_rows

from batchelor import Run
from batchelor._window import Window
from batchelor.report import contents
from batchelor.report.drawing import Plot
from batchelor.report.study import Study
from validation.__main__ import main
from validation.jobs import JOBS

BLOB = """
    grid.points = 8
    flow = { viscosity = 0.2, initial = { kind = "taylor-green" } }
    time.end = 0.3
    output = { series_every = 1, statistics_interval = 0.15, statistics = ["cuts"] }
    [scalars.dye]
    schmidt = 100
    refine = 12
    tiles = true
    initial = { kind = "blob", radius = 0.15 }
"""


def test_the_case_compares_each_tolerance_with_the_dense_array(monkeypatch, capsys):
    small, real = JOBS["real-dye"]
    keys = {"schmidt": 8, "refine": 4, "initial.radius": 0.4}
    names = ("dense", "coarse", "usual", "strict")
    changes = {f"scalars.{name}.{key}": keys[key] for name in names for key in keys}
    own = {f"scalars.dye.{key}": keys[key] for key in keys}
    jobs = (
        replace(small, changes=changes | {"grid.points": 128}),
        replace(real, changes=own | {"grid.points": 128, "output.series_every": 1}),
    )
    monkeypatch.setitem(JOBS, "real-dye", jobs)
    monkeypatch.setattr(Plot, "save", lambda plot, *_: plot.draw())  # saving is slow
    flags = ["--program", shlex.quote(EXECUTABLE), "--coarsen", "16", "--shorten", "10"]
    assert main(["run", "real-dye", *flags]) == 0
    capsys.readouterr()
    assert main(["assess"]) == 1  # its dye is not resolved
    rows = {row[0]: row[1:] for row in table_rows(capsys.readouterr().out)}
    series = Run(Path("runs/validation/tile-tolerance")).series().sel(time=slice(1, None))
    difference = abs(series["coarse.variance"] / series["dense.variance"] - 1).max()
    assert float(rows["0.001"][1]) == pytest.approx(float(difference), rel=0.06)
    assert rows["change in the mass"][-1] == "yes" and rows["least kmax·η_B"][-1] == "**no**"


def test_the_report_shows_how_many_tiles_are_fine_and_where(tmp_path):
    run = Run(simulate(BLOB, tmp_path / "blob"))
    _, checks = contents.figures(Study([Window(run)]), contents.Choice(["fine-fraction", "tiles"]))
    history, cut = checks
    shares = history.panels[0].curves[0].columns()[1]
    assert shares == pytest.approx(run.series()["dye.fine_fraction"].values)
    with run.fields("scalars/dye") as dye:
        expected = np.kron(dye.is_fine[:, 3].to_numpy(), np.ones((16, 16)))
    assert 0 < expected.mean() < 0.5 and (cut.pictures[1].values == expected).all()
