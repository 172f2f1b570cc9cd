"""tools/validate, on cases far too small to be turbulent."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from solver import EXECUTABLE, ROOT

from batchelor import Run
from batchelor._estimates import Estimate
from batchelor.report.drawing import Plot
from validation.__main__ import main
from validation.results import Result, exactly, near

TINY = ["--program", shlex.quote(EXECUTABLE), "--coarsen", "16", "--shorten", "100"]


def table_rows(text):
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("|")]


def test_agreement_allows_for_the_error_of_exact_values_only():
    assert exactly("", 1, Estimate(1.02, 0.01)).agrees
    assert not exactly("", 1, Estimate(1.04, 0.01)).agrees
    assert near("", 5.3, 0.5, Estimate(4.9, 0.01)).agrees
    assert not near("", 5.3, 0.5, Estimate(4.7, 1)).agrees
    assert not near("", 5.3, 0.5, Estimate(np.nan)).agrees


def test_results_fill_an_empty_section_and_no_other():
    page, rest = Path("page.md"), "<!-- end -->\ntext\n<!-- b -->\nold\n<!-- end -->\n"
    page.write_text(f"<!-- a -->\n{rest}")
    result = Result("a", ["new"], [], [])
    result.record(page)
    assert page.read_text() == f"<!-- a -->\n{result.markdown()}\n{rest}"


def test_taylor_green_is_judged_against_the_given_curve():
    assert main(["run", "taylor-green", *TINY]) == 0
    # Taylor and Green's series, to second order.
    t, nu = np.linspace(0, 0.1, 11), 1 / 1600
    enstrophy = 3 / 8 * (1 - 6 * nu * t + (5 / 48 + 18 * nu**2) * t**2)
    page = Path("page.md")
    page.write_text((ROOT / "docs/validation.md").read_text())
    before = page.read_text().split("<!-- taylor-green -->")[0]
    for factor, status, verdict in [(1.002, 1, "**no**"), (1, 0, "yes")]:
        np.savetxt("curve", np.transpose([t, t, t, factor * enstrophy]))
        assert main(["assess", "--reference", "curve", "--record", "page.md"]) == status
        (row,) = (
            row
            for row in table_rows(page.read_text())
            if row[0].startswith("largest relative difference in ens")
        )
        assert float(row[2]) == pytest.approx(factor - 1, abs=1e-5) and row[3] == verdict
    assert "Flow on 32³" in page.read_text() and page.read_text().startswith(before)
    assert Path("figures/taylor-green.png").exists()


def test_single_precision_is_compared_with_double(monkeypatch, capsys):
    assert main(["run", "single-precision", *TINY]) == 0
    assert main(["assess"]) == 2 and "needs the published curve" in capsys.readouterr().err
    monkeypatch.setattr(Plot, "save", lambda plot, *_: plot.draw())
    t = np.linspace(0, 0.1, 11)  # Taylor and Green's series, as above
    np.savetxt("curve", np.transpose([t, t, t, 3 / 8 * (1 - 6 * t / 1600 + 5 / 48 * t**2)]))
    assert main(["assess", "--reference", "curve"]) == 1
    rows = table_rows(capsys.readouterr().out)[2:]
    assert [row[0] for row in rows if row[3] != "yes"] == ["R_λ", "Kolmogorov times"]
    differences = [float(row[2]) for row in rows if row[0].startswith("relative difference")]
    assert len(differences) == 6 and min(differences) > 0


def test_mixing_studies_are_assessed_from_their_archive(monkeypatch):
    assert main(["run", "schmidt", "refine", *TINY]) == 0
    subprocess.run(
        "tar -C runs --exclude=checkpoints -c validation | tar -x", shell=True, check=True
    )
    monkeypatch.setattr(Plot, "save", lambda plot, *_: plot.draw())  # saving is slow
    assert main(["assess", "--directory", "validation"]) == 1
    rows = {row[0]: row[1:] for row in table_rows(Path("validation/schmidt.md").read_text())}
    assert rows["R_λ"][2] == "**no**" and rows["production / χ"][-1] == "**no**"
    assert rows["Yaglom's sum over all directions"][-1] == "**no**"
    assert "schmidt-cut.png" in Path("validation/schmidt.md").read_text()

    # The scalars went on from the spin-up, with nearly its variance on any grid.
    spun_up = Run("validation/spin-up").series().isel(time=-1)["sc16.variance"].item()
    series = Run("validation/refine").series().dropna("time", subset=["refine2.variance"])
    assert series["refine2.variance"].values[0] == pytest.approx(spun_up, rel=1e-3) and spun_up > 0
    rows = {row[0]: row[1:] for row in table_rows(Path("validation/refine.md").read_text())}
    assert float(rows["6"][1].split()[0]) == pytest.approx(1, abs=1e-3)
    assert rows["6"][-1] == "yes"


def test_long_steps_on_coarse_grids_are_compared_with_the_finest(capsys):
    assert main(["run", "coarse-grids", *TINY[:2], "--coarsen", "4", "--shorten", "5"]) == 0
    capsys.readouterr()
    assert main(["assess"]) == 0
    rows = table_rows(capsys.readouterr().out)[2:]
    _, errors, _, effects = np.array([[float(x.rstrip("%")) for x in row] for row in rows]).T
    series = Run("runs/validation/coarse-grids").series()
    late = series.sel(time=slice(3, None))
    chi = np.array([late[f"stirred{n}.dissipation"] for n in (2, 3, 4, 6)])
    destroyed = (chi[:, 1:] + chi[:, :-1]) @ np.diff(late["time"])
    assert errors == pytest.approx(100 * (destroyed[:-1] / destroyed[-1] - 1), abs=0.005)
    assert abs(errors[0]) > abs(errors[1]) > abs(errors[2]) and effects[0] > effects[2]


def test_an_adapting_grid_is_compared_with_the_fixed_ones(monkeypatch, capsys):
    run = ["run", "adaptive", *TINY[:2], "--coarsen", "8", "--shorten", "2"]
    run += ["--set", "scalars.dye.max_refine=4", "--set", "output.statistics_interval=3"]
    assert main([*run, "--grid", "refine-2", "--set", "time.wall_limit=0.001"]) == 1
    grids = ["auto-0.004", "refine-2", "refine-4"]
    run += [word for grid in grids for word in ("--grid", grid)]
    assert main(run) == 0
    assert main([*run, "--program", "false"]) == 0  # nothing is left to run
    monkeypatch.setattr(Plot, "save", lambda plot, *_: plot.draw())
    main(["assess"])
    rows = {row[0]: row[1:] for row in table_rows(capsys.readouterr().out)}
    auto, coarse, fine = (Run(f"runs/validation/adaptive/{grid}").series() for grid in grids)
    assert coarse["time"][-1] == 15
    for label, series in [("adapting, tolerance 0.004", auto), ("refine 2", coarse)]:
        chi = np.interp(series["time"], fine["time"], fine["dye.dissipation"])
        error = abs(series["dye.dissipation"] - chi).max() / fine["dye.dissipation"].max()
        assert float(rows[label][0].rstrip("%")) == pytest.approx(100 * error.item(), abs=1e-3)
    assert rows["adapting, tolerance 0.004: times refined"][1:] == ["2", "yes"]
    assert rows["adapting, tolerance 0.004: times coarsened"][2] == "yes"

    deck = Path("runs/validation/adaptive/refine-2/deck.toml")
    deck.write_text(deck.read_text().replace("schmidt = 64", "schmidt = 65"))
    assert main(["assess"]) == 2 and "differ in their problem" in capsys.readouterr().err


# Stands in for the program: stops early twice, with the cause and the steps that it is given.
STOPPER = """
import json, pathlib, sys
output = pathlib.Path(sys.argv[sys.argv.index("--output") + 1])
output.mkdir(parents=True, exist_ok=True)
timing = {"stopped_by": sys.argv[1], "steps": int(sys.argv[2])}
(output / "timing.json").write_text(json.dumps(timing))
with open("jobs", "a") as file:
    file.write(".")
sys.exit(75 if len(open("jobs").read()) < 3 else 0)
"""


@pytest.mark.parametrize(
    ("cause", "steps", "flags", "status", "jobs"),
    [
        ("time.wall_limit", "5", [], 0, 3),
        ("time.wall_limit", "5", ["--once"], 75, 1),
        ("time.wall_limit", "0", [], 75, 1),
        ("STOP", "5", [], 75, 1),
    ],
)
def test_only_a_wall_limit_that_allows_progress_is_chained(cause, steps, flags, status, jobs):
    program = shlex.join([sys.executable, "-S", "-c", STOPPER, cause, steps])
    assert main(["run", "taylor-green", "--program", program, *flags]) == status
    assert len(Path("jobs").read_text()) == jobs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["assess"], "no case has been run"),
        (["run", "schmitt"], "schmitt is no case"),
        (["run", "adaptive", "--grid", "4"], "4 is no grid"),
        (["run", "refine", "--grid", "auto"], "--grid is for the case adaptive"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
