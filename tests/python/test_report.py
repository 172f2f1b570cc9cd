import base64
import csv
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import h5py
import numpy as np
import pytest
from reports import drawn, gather_plots, verdicts
from solver import STILL, STIRRED, simulate

from batchelor import Run
from batchelor._scalar import scalars_of
from batchelor._window import Window
from batchelor.report import statistics
from batchelor.report.__main__ import main
from batchelor.report.page import write_page
from batchelor.report.study import Study

MARKUP = r"<script>a$\b$&amp;"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of a run whose directory, and so its deck too, has markup for a name."""
    directory = simulate(STIRRED, tmp_path_factory.mktemp("report") / MARKUP)
    assert main([str(directory), "--start", "1"]) == 0
    return directory / "report"


def test_the_page_says_what_set_the_steps_of_all_the_jobs(tmp_path):
    directory = simulate(STILL, tmp_path / "run")
    adaptive = STILL.replace("end = 0.04, dt = 0.01", "end = 0.0475, max_dt = 0.003")
    simulate(adaptive, directory)
    assert main([str(directory), "--figures", "none"]) == 0
    text = Page(directory / "report" / "report.html").text
    assert "time.dt (4); time.max_dt (2); time.end (1)" in text


def rows(path, **wanted):
    with path.open() as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def curve(path, panel, label):
    found = rows(path, panel=panel, curve=label)
    return np.array([[float(row["x"]), float(row["y"])] for row in found]).T


def mean_of_samples(directory, dataset):
    """At t = 1, 1.25 and 1.5."""
    values = []
    for step in (20, 25, 30):
        with h5py.File(directory / f"statistics/step-{step:08}.h5") as file:
            values.append(file[dataset][()])
    return np.mean(values, axis=0)


def test_page_holds_every_figure_and_links_to_its_files(report):
    science = """flow-history scalar-history energy-spectrum scalar-spectrum energy-transfer pdfs
        moments conditional alignment structure-functions local-slopes yaglom
        against-schmidt""".split()  # noqa: SIM905
    cuts, checks = ["cut-dye", "cut-_late"], ["resolution", "resolution-map", "budgets", "timing"]
    names = [*cuts, *science, *checks]
    files = [f"{name}.png" for name in names]
    files[2:2] = ["movie-dye.webp", "movie-_late.webp"]
    tags = Page(report / "report.html").tags
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    pictures = [base64.b64decode(src.partition(";base64,")[2]) for src in sources]
    assert pictures == [(report / file).read_bytes() for file in files]
    links = {attributes["href"] for tag, attributes in tags if tag == "a"}
    assert links == {path.name for path in report.iterdir()} - {"report.html"}
    for name in names:
        assert (report / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert rows(report / f"{name}.csv")


def test_names_stay_text(report):
    page = Page(report / "report.html")
    assert "script" not in [tag for tag, _ in page.tags]
    assert f"Batchelor: {MARKUP}" in page.text
    assert re.search(r"directory = .*<script>", page.text)


def test_spectra_hold_unit_dissipation_in_their_own_units(report):
    for name, label in (("energy", MARKUP), ("scalar", "dye, Sc 2")):
        found = rows(report / f"{name}-spectrum.csv", panel="spectrum", curve=label)
        k, spectrum, width = (
            np.array([row[c] for row in found], float) for c in ("x", "y", "width")
        )
        # The first point is drawn at the mean |k| of its shell's modes, which gives the unit of k.
        waves = np.linalg.norm((np.indices((3, 3, 3)).reshape(3, -1).T - 1) * 8 / [6, 7, 8], axis=1)
        k = np.arange(1, len(k) + 1) * k[0] / waves[abs(waves - 1) < 0.5].mean()
        assert 2 * np.sum(k**2 * spectrum * width) == pytest.approx(1, rel=0.1)


def test_averages_come_from_the_averaged_moments(report):
    def reported(scalar, name):
        (row,) = rows(report / "averages.csv", scalar=scalar, name=name)
        return pytest.approx(float(row["mean"]))

    g = mean_of_samples(report.parent, "scalars/dye/gradient_moments")
    assert reported("dye", "gradient_skewness_along") == -g[1, 3] / g[1, 2] ** 1.5  # G is along -y
    assert reported("dye", "gradient_skewness_across") == g[::2, 3].mean() / g[::2, 2].mean() ** 1.5
    assert reported("dye", "gradient_flatness") == g[:, 4].mean() / g[:, 2].mean() ** 2
    mixed = mean_of_samples(report.parent, "scalars/dye/mixed_moment").mean()
    strain = mean_of_samples(report.parent, "scalars/dye/strain_variance").mean()
    assert reported("dye", "mixed_skewness") == mixed / (strain**0.5 * g[:, 2].mean())
    s = mean_of_samples(report.parent, "velocity/gradient_moments").trace() / 3
    assert reported("", "derivative_skewness") == s[3] / s[2] ** 1.5


def test_cut_holds_the_mean_gradient_and_the_last_field(report):
    point = rows(report / "cut-dye.csv")[47]
    with Run(report.parent).fields("scalars/dye") as scalar:
        where = {"x": 3, "y": float(point["y"]), "z": float(point["z"])}
        assert scalar.theta.sel(where, method="nearest") == pytest.approx(float(point["theta"]))


def test_yaglom_terms_of_a_diffusing_sine(still):
    balance = scalars_of(Window(Run(still)))[0].yaglom().mean.sel(separation=slice(0, 1.3))
    r = balance.separation.values
    assert balance.total.values == pytest.approx(np.sin(r) / r, rel=0.005)


def test_yaglom_advection_is_the_mean_over_axes(tmp_path):
    directory = simulate(STIRRED, tmp_path / "cube", "grid={points=8}")
    groups = (f"scalars/dye/structure_functions_{axis}" for axis in "xyz")
    third = np.mean([mean_of_samples(directory, f"{group}/yaglom") for group in groups], axis=0)
    chi = mean_of_samples(directory, "scalars/dye/dissipation_pdf/scale")
    found = scalars_of(Window(Run(directory), 1))[0].yaglom().mean.advection
    assert found.values == pytest.approx(-third / (2 / 3 * chi * found.separation.values))


def test_verdicts_agree_with_the_solvers_warnings(stirred):
    window = Window(Run(stirred), 0)
    found = {v.label for v in verdicts(Study([window])) if "under-res" in v.text}
    warnings = stirred.with_suffix(".log").read_text()
    assert found == {"_late, Sc 8"}
    assert "_late" in warnings and "dye" not in warnings
    assert f"below {window.scalar_criteria['_late'].least_kmax_eta_b:g};" in warnings
    assert Run(stirred).series().kmax_eta.min() > window.criteria.least_kmax_eta


def test_transient_is_called_one(stirred):
    found = verdicts(Study([Window(Run(stirred))]))
    assert any(v.label == "_late, Sc 8" and "out of balance" in v.text for v in found)


def test_runs_are_overlaid_against_schmidt(stirred, still):
    study = Study([Window(Run(stirred)), Window(Run(still), 0.04)])
    (chart,) = statistics.against_schmidt(study, ["variance"])
    points = [(row[1], row[2], row[3]) for row in list(chart.rows())[1:]]
    assert [point[:2] for point in points] == [("stirred", 2), ("stirred", 8), ("still", 1)]
    assert points[2][2] == pytest.approx(np.exp(-0.6 * 0.04) / 2)


def test_run_that_has_just_begun_has_a_report(copy):
    header, first, second, *_ = (copy / "series.csv").read_text().splitlines()
    (copy / "series.csv").write_text(f"{header}\n{first}\n{second[:40]}")
    (copy / "timing.json").unlink()
    shutil.rmtree(copy / "statistics")
    study = Study([Window(Run(copy))])
    names = [plot.name for plot in gather_plots(study) if drawn(plot)]
    assert names == ["flow-history", "scalar-history", "resolution", "budgets"]
    text = Page(write_page(study, [], copy)).text
    assert "timing.json is not written until" in text and "velocity was not recorded" in text


@pytest.mark.parametrize("override", ["scalars.dye.initial={kind='zero'}", "flow.viscosity=0"])
def test_undefined_quantities_are_left_out(tmp_path, override):
    directory = simulate(STILL, tmp_path / "void", override, "output.budgets=false")
    with np.errstate(divide="ignore", invalid="ignore"):
        study = Study([Window(Run(directory))])
        assert "budgets" not in [plot.name for plot in gather_plots(study) if drawn(plot)]
        assert "no verdict" in Page(write_page(study, [], directory)).text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["."], "not a run"),
        (["copy", "--start", "7"], "no row lies in the window 7 to inf"),
        (["copy", "--start", "1", "--end", "0.5"], "no row lies in the window 1 to 0.5"),
        (
            ["copy", "--figures", "against-schmidt", "--against-schmidt", "varience"],
            "no scalar has an average named varience",
        ),
        (["copy", "--figures", "timing,spectra"], "there is no figure spectra, only cut, "),
        (["copy", "--figures", "cut-ink"], "the runs give no figure cut-ink"),
        (["copy", "--label", "ink", "A"], "no run or scalar is named ink; there are: copy, dye"),
        (["copy", "--label", "dye", r"$\nonsense$"], "is not TeX that Matplotlib can set"),
        (["copy", "--label", "dye", "A", "--label", "_late", "A"], "a label of its own"),
        (["copy", "--style", "no-such"], "no-such: not a Matplotlib style"),
        (["copy", "--style", "copy/series.csv"], "Missing colon in file"),
        (["copy", "copy"], "needs --output"),
    ],
)
def test_bad_input_gets_one_line_and_no_files(copy, capsys, arguments, message):
    before = set(Path().rglob("*"))
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert set(Path().rglob("*")) == before
