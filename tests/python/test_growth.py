"""The work on a run's files is linear in their number. It is counted here, and never timed."""

import os
import shutil
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from reports import gather_plots, verdicts
from solver import STILL, simulate

from batchelor import InputError, Run
from batchelor._window import Window
from batchelor.report.study import Study


@pytest.fixture
def opened(monkeypatch):
    """How often each file is opened, through either of h5py's interfaces."""
    counts, original = Counter(), h5py.h5f.open

    def counting(name, *arguments, **keywords):
        counts[Path(os.fsdecode(name))] += 1
        return original(name, *arguments, **keywords)

    monkeypatch.setattr(h5py.h5f, "open", counting)
    return counts


def times_opened(opened, folder):
    return [opened[path] for path in sorted(folder.iterdir())]


def test_statistics_open_each_file_once(stirred, opened):
    Run(stirred).statistics("scalars/dye", end=1)
    # The last of the window is opened again for its attributes.
    assert times_opened(opened, stirred / "statistics") == [1, 1, 1, 1, 2, 1, 1]


def test_report_opens_each_file_once_but_for_the_movies(stirred, opened):
    study = Study([Window(Run(stirred), 0)])
    with np.errstate(divide="ignore", invalid="ignore"):
        assert {"pdfs", "yaglom", "cut-dye"} <= {plot.name for plot in gather_plots(study)}
        verdicts(study)
    # A movie holds one file at a time, and opens it for the cut and for its attributes. The second
    # scalar starts in the third file.
    assert times_opened(opened, stirred / "statistics")[:-1] == [1 + 2] * 2 + [1 + 2 + 2] * 4


def test_tracers_open_each_file_twice_and_fields_only_their_own(tmp_path, opened):
    overrides = ["tracers.count=3", "output.tracer_interval=0.01", "output.snapshot_interval=0.01"]
    run = Run(simulate(STILL, tmp_path / "many", *overrides))
    run.tracers()
    run.fields("velocity", 2).close()
    assert times_opened(opened, run.directory / "tracers")[1:] == [2] * 4
    assert np.nonzero(times_opened(opened, run.directory / "snapshots"))[0].tolist() == [2]


def test_files_are_read_in_the_order_of_their_steps(still, tmp_path):
    (tmp_path / "statistics").mkdir()
    for step in range(40):
        path = tmp_path / f"statistics/step-{step}.h5"  # so "step-10" is spelt before "step-2"
        with h5py.File(shutil.copy(still / "statistics/step-00000000.h5", path), "r+") as file:
            file.attrs.update(time=step / 4, step=step)
            file["velocity/spectrum"][1] = step
    data = Run(tmp_path).statistics("velocity")
    assert list(data.step) == list(4 * data.time) == list(data.spectrum[:, 1]) == list(range(40))


def test_no_file_stays_open_after_an_error(copy):
    path = copy / "statistics/step-00000010.h5"
    with h5py.File(path, "r+") as file:
        del file["velocity/spectrum"]
        file["velocity/spectrum"] = "text"
    with pytest.raises(InputError, match=r"step-00000010\.h5") as error:
        Run(copy).statistics("velocity")
    for each in path.parent.iterdir():
        h5py.File(each, "r+").close()  # refused while the file is open for reading
    assert error.value


def test_message_lists_only_the_nearest_of_many_steps(copy):
    for step in range(100, 400):
        (copy / f"checkpoints/step-{step:08}.h5").touch()
    with pytest.raises(InputError, match=r"step 500, only at 388, .* 399 and 290 more$"):
        Run(copy).fields("velocity", 500)
