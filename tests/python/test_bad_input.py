"""Every public function answers bad input with an InputError of one line that names the cause."""

import re
import shutil
import warnings
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from reports import gather_plots
from solver import STILL, STIRRED, batchelor, edit_series, simulate

from batchelor import InputError, Run, average, flatness, skewness
from batchelor._window import Window
from batchelor.report.__main__ import main
from batchelor.report.page import write_page
from batchelor.report.study import Study

LINE = xr.DataArray([1.0, 2, 4], {"time": [0, 1, 2]})
TABLE = xr.Dataset({"a": LINE})


@contextmanager
def refused(message):
    with pytest.raises(InputError, match=message) as error:
        yield
    assert "\n" not in str(error.value)


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bad") / "seeded"
    return simulate(STILL, directory, "tracers.count=5", "output.tracer_interval=0.02")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: Run(None), "directory must be a path, not None"),
        (lambda run: Run(run), "directory must be a path, not a Run"),
        (lambda run: Run("a\0b"), "no such directory"),
        (lambda run: Run("x" * 5000), "too long|no such directory"),
        (lambda run: run.series("1"), "start must be a number, not '1'"),
        (lambda run: run.series(None), "start must be a number, not None"),
        (lambda run: run.series(end=np.nan), "end must be a number, not nan"),
        (lambda run: run.series((0, 1)), r"start must be a number, not \(0, 1\)"),
        (lambda run: run.series(np.ones((3, 3))), "start must be a number, not a ndarray"),
        (lambda run: run.series(1j), "start must be a number"),
        (lambda run: run.series(10**400), "start must be a number"),
        (lambda run: run.statistics(3), "group must be a name"),
        (lambda run: run.statistics(["velocity"]), "group must be a name"),
        (lambda run: run.statistics(""), "group must be a name"),
        (lambda run: run.statistics("velocity\0"), "group must be a name"),
        (lambda run: run.statistics("a/" * 5000), "group must be a name"),
        (lambda run: run.statistics("velocity/spectrum/x"), "was not recorded"),
        (lambda run: run.statistics("velocity", "0"), "start must be a number"),
        (lambda run: run.fields(None), "group must be a name"),
        (lambda run: run.fields("velocity/u"), "only in velocity, scalars/dye"),
        (lambda run: run.fields("velocity", "4"), "step must be a number, not '4'"),
        (lambda run: run.fields("velocity", [2, 4]), "step must be a number"),
        (lambda run: run.fields("velocity", 0.04), "step must be a whole number, not 0.04"),
        (lambda run: run.tracers([0, 1]), "start must be a number"),
        (lambda run: run.tracers(identities=slice(0, 4, 0)), "from 0 to 4"),
        (lambda run: run.tracers(identities=slice(2.5)), "from 0 to 4"),
        (lambda run: run.tracers(identities=[[0], [1, 2]]), "from 0 to 4"),
        (lambda run: run.tracers(identities="all"), "from 0 to 4"),
        (lambda run: run.tracers(identities=None), "from 0 to 4"),
        (lambda run: average(np.ones(3)), "DataArray or Dataset, not a ndarray"),
        (lambda run: average(run), "DataArray or Dataset, not a Run"),
        (lambda run: average(LINE[0]), "no dimension time"),
        (lambda run: average(LINE.astype(str)), "real numbers"),
        (lambda run: average(LINE * 1j), "real numbers"),
        (lambda run: average(LINE.assign_coords(time=list("abc"))), "finite numbers"),
        (lambda run: average(LINE.assign_coords(time=[0, 1, np.inf])), "finite numbers"),
        (lambda run: average(LINE, "flatness"), "function must be callable"),
        (lambda run: average(TABLE, lambda m: m.b), "function cannot be applied.*'b'"),
        (lambda run: average(TABLE, lambda m: None), "the result of function must be"),
        (lambda run: average(LINE, lambda m: m.mean()), "broadcast along time"),
        (lambda run: average(LINE, flatness), "dimension order"),
        (lambda run: skewness([1, 0, 1, 0]), "DataArray or Dataset, not"),
        (lambda run: flatness(xr.DataArray([1, 1], {"order": [2, 3]})), "orders 2 and 4"),
    ],
)
def test_bad_arguments(seeded, call, message):
    with refused(message):
        call(Run(seeded))


def test_numbers_of_numpy_and_xarray_are_taken(seeded):
    run = Run(seeded)
    series = run.series()
    assert list(run.series(series.time[3], np.float32(1)).step) == [3, 4]
    assert list(run.statistics("/velocity/", series.time[4]).step) == [4]
    with run.fields("/velocity", series.step[-1]) as velocity:
        assert velocity.step == 4


def test_pair_names_the_real_cause(stirred, tmp_path):
    grids = "_late and dye are on different grids"
    batchelor(
        "analyze", stirred / "checkpoints/step-00000030.h5", "--output", "a", "--device", "cpu"
    )
    for run in (Run(stirred), Run("a")):
        for group, message in [
            ("pairs/_late/dye", f"recorded: {grids}"),
            ("pairs/dye/_late", f"ask for pairs/_late/dye; {grids}"),
            ("pairs/dye/ink", "there is no scalar ink; the run has"),
            ("pairs/dye/dye", "two different scalars"),
        ]:
            with refused(message):
                run.statistics(group)
    same = ["scalars._late.refine=2", "time.end=0.5"]
    with refused("the names go in ASCII order, so ask for pairs/_late/dye$"):
        Run(simulate(STIRRED, tmp_path / "same", *same)).statistics("pairs/dye/_late")
    unrecorded = simulate(STIRRED, tmp_path / "off", *same, 'output.statistics=["moments"]')
    with refused(r"see output\.statistics"):
        Run(unrecorded).statistics("pairs/_late/dye")


def without(name):
    return lambda file: file.attrs.pop(name)


def replaced(name, value):
    def damage(file):
        del file[name]
        file[name] = value

    return damage


@pytest.mark.parametrize(
    ("folder", "damage", "message"),
    [
        ("statistics", without("time"), "00002.h5: cannot be read: it has no attribute time"),
        ("statistics", lambda f: f.attrs.update(time="late"), "time is not a finite number"),
        ("statistics", lambda f: f.attrs.update(time=[1, 2]), "time is not a finite number"),
        ("statistics", lambda f: f.attrs.update(step=np.nan), "step is not a finite number"),
        ("statistics", replaced("velocity/spectrum", "text"), "00002.h5: cannot be read"),
        ("statistics", replaced("velocity/spectrum", h5py.SoftLink("/gone")), "00002.h5: cannot"),
        ("statistics", replaced("velocity/spectrum", np.ones(99)), "velocity/spectrum changes"),
        ("tracers", without("step"), "00002.h5: cannot be read: it has no attribute step"),
        ("tracers", replaced("tracers/velocity", np.ones(5)), "cannot have the shape"),
        ("tracers", replaced("tracers/position", 1), "00002.h5: cannot be read"),
    ],
)
def test_damaged_contents(seeded, folder, damage, message):
    run = Run(shutil.copytree(seeded, "copy"))
    with h5py.File(f"copy/{folder}/step-00000002.h5", "r+") as file:
        damage(file)
    with refused(message):
        run.tracers() if folder == "tracers" else run.statistics("velocity")


def test_group_with_a_bad_checksum_is_not_taken_for_a_missing_one(copy):
    path = copy / "statistics/step-00000010.h5"
    with h5py.File(path) as file:
        address = h5py.h5o.get_info(file["velocity"].id).addr
    content = bytearray(path.read_bytes())
    content[address + 30] ^= 1
    path.write_bytes(content)
    with refused(r"step-00000010\.h5: cannot be read"):
        Run(copy).statistics("velocity")


def rewritten(change):
    return lambda path: path.write_text(change(path.read_text()), newline="")


def saved_by_numpy(**keywords):
    def save(path):
        header, table = path.read_text().split("\n")[0], np.loadtxt(path, delimiter=",", skiprows=1)
        np.savetxt(path, table, **{"delimiter": ",", "header": header} | keywords)

    return save


def lines_in(*order):
    return rewritten(lambda text: "".join(text.splitlines(True)[line] for line in order))


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (saved_by_numpy(), 'header begins with "#", as NumPy saves it'),
        (saved_by_numpy(header=""), "it has no header"),
        (saved_by_numpy(delimiter=" ", comments=""), "line 2 has 1 cells"),
        (rewritten(lambda t: t.replace(",", ";").replace(".", ",")), "commas do not separate"),
        (rewritten(lambda t: t.replace(",", "\t")), "commas do not separate"),
        (rewritten(lambda t: t.replace("step,time", '"step","time"')), "in quotes"),
        (rewritten(lambda t: t.replace("nan", "")), "line 12 has an empty cell for"),
        (rewritten(lambda t: t.replace("dt,", "dt,mine,")), "line 2 has .* cells, and the header"),
        (rewritten(lambda t: t.replace("dt,", "energy,")), "2 columns named 'energy'"),
        (rewritten(lambda t: t.replace("\n2,", "\n2.5,")), "line 4 the step is not a whole"),
        (rewritten(lambda t: ""), "no rows yet"),
        (lines_in(0, 1, 3, 2), "on line 4 the step does not increase"),
        (lambda path: path.write_text(path.read_text(), "utf-16"), "not UTF-8"),
    ],
)
def test_series_that_was_saved_again_is_refused_with_the_cause(copy, save, message):
    save(copy / "series.csv")
    with refused(rf"series\.csv: .*{message}"):
        Run(copy).series()


@pytest.mark.parametrize(
    "save",
    [
        saved_by_numpy(comments=""),
        rewritten(lambda text: "\ufeff" + text.replace("\n", "\r\n")),
        rewritten(lambda text: text.replace("\n", "\r")),
        rewritten(str.rstrip),
        rewritten(lambda text: re.sub(r"(?<=\d)e", "E", text).rstrip()),
    ],
)
def test_series_that_leaves_no_doubt_keeps_every_row(stirred, copy, save):
    save(copy / "series.csv")
    xr.testing.assert_identical(Run(copy).series(), Run(stirred).series())


def test_row_that_is_torn_in_its_last_number_is_passed_over(copy):
    rewritten(lambda text: text[:-4])(copy / "series.csv")
    assert Run(copy).series().step[-1] == 29


@pytest.mark.parametrize(
    ("save", "lacks", "whole"),
    [
        (saved_by_numpy(), "begins at time 1.5", (1.5, 2)),
        (lines_in(*range(12)), "has no rows between 0.5 and 1.5", (0, 0.5)),
    ],
)
def test_series_that_the_solver_set_aside_gets_a_warning(copy, save, lacks, whole):
    save(copy / "series.csv")
    run = Run(simulate(STIRRED, copy, "time.end=1.75"))
    for window in [(), (1, 1.6)]:
        with pytest.warns(UserWarning, match=rf"series\.csv {lacks}.* series-1\.csv"):
            run.series(*window)
    with refused(r"no row lies in the window 0.7 to 0.9.* series-1\.csv"):
        run.series(0.7, 0.9)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run.series(*whole)
    assert lacks in write_page(Study([Window(run)]), [], Path()).read_text()


def test_window_takes_no_samples_from_before_the_first_row(copy):
    lines_in(0, *range(21, 32))(copy / "series.csv")
    window = Window(Run(copy), 0)
    assert window.start == pytest.approx(1)
    assert list(window.samples("velocity", "spectrum").step) == [20, 25, 30]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda copy: edit_series(copy, "^kmax_eta$"),
            "series.csv: the column kmax_eta is missing",
        ),
        (lambda copy: edit_series(copy, "dye.mean$"), "series.csv: the column dye.mean is missing"),
        (lambda copy: edit_series(copy, time=(1, 0)), "two rows have the same time"),
        (lambda copy: (copy / "deck.toml").write_text("["), "deck.toml: cannot be read"),
        (lambda copy: (copy / "deck.toml").write_text(""), "deck.toml: cannot be read: 'flow' is"),
        (lambda copy: (copy / "deck.toml").write_text("scalars = 1"), "deck.toml: cannot be read"),
        (lambda copy: (copy / "criteria.json").write_text("["), "criteria.json: cannot be read"),
        (lambda copy: (copy / "criteria.json").write_text("{}"), "json: cannot be read: 'flow' is"),
        (lambda copy: (copy / "report").touch(), "cannot be where a file is"),
    ],
)
def test_report_names_what_is_damaged(copy, capsys, damage, message):
    damage(copy)
    assert main([str(copy), "--figures", "resolution"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("text", ["{", "[]", '{"steps": 3}'])
def test_damaged_timing_costs_only_its_figure(copy, text):
    (copy / "timing.json").write_text(text)
    shutil.rmtree(copy / "statistics")
    study = Study([Window(Run(copy))])
    assert "timing" not in [plot.name for plot in gather_plots(study)]
    assert any("timing.json: cannot be read" in omission for omission in study.omissions)
