"""Whole runs that earlier releases wrote, one for each format version. Never make them again.

Version 0.2.0 wrote stored/format-1, and 0.3.0 wrote stored/format-2, whose dye is in tiles.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from solver import batchelor

from batchelor import Run
from batchelor.report.__main__ import main

STORED = Path(__file__).with_name("stored")
# The mean and the variance of sin x, and of a Gaussian of radius 0.25 in a box of 8 x 6 x 8.
BLOB_MEAN = (2 * np.pi * 0.25**2) ** 1.5 / 384
FIRST_MOMENTS = {
    "format-1": (0, 0.5),
    "format-2": (BLOB_MEAN, BLOB_MEAN / 2**1.5 - BLOB_MEAN**2),
}


@pytest.fixture(params=FIRST_MOMENTS)
def stored(request):
    return shutil.copytree(STORED / request.param, Path(request.param))


def test_the_package_reads_a_stored_run(stored):
    run = Run(stored)
    series = run.series()
    moments = np.array([series["dye.mean"], series["dye.variance"]])
    assert list(series["step"]) == list(range(run.deck["time"]["max_steps"] + 1))
    assert moments[:, 0] == pytest.approx(FIRST_MOMENTS[stored.name], rel=1e-5)

    theta = run.fields("scalars/dye")["theta"].astype(float)
    assert moments[:, -1] == pytest.approx([float(theta.mean()), float(theta.var())], rel=1e-5)

    samples = run.statistics("scalars/dye")["dissipation"]
    np.testing.assert_allclose(samples, series["dye.dissipation"].sel(time=samples.time), rtol=1e-5)


def test_a_stored_run_has_a_report(stored):
    assert main([str(stored), "--no-movies"]) == 0
    assert "dye" in (stored / "report" / "summary.tex").read_text()
    assert (stored / "report" / "scalar-history.png").exists()


def test_a_stored_run_resumes_and_keeps_its_results(stored):
    before = Run(STORED / stored.name).series()
    last = before.sizes["time"] - 1
    batchelor("run", stored / "deck.toml", "--device", "cpu", "--set", f"time.max_steps={last + 2}")

    after = Run(stored).series()
    assert list(after["step"]) == list(range(last + 3))
    for name, column in before.items():
        np.testing.assert_array_equal(after[name][: last + 1], column, err_msg=name)
    assert (np.diff(after["dye.variance"]) < 0).all()
    for path in (STORED / stored.name).glob("statistics/*"):
        assert (stored / "statistics" / path.name).read_bytes() == path.read_bytes()
