"""Every group of statistics in the package and in the report, and the page in a browser."""

import re
import resource
import shutil

import h5py
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from reports import faults, gather_plots, verdicts
from solver import STILL, STIRRED, batchelor, edit_series, simulate
from test_report import Page, curve, rows

from batchelor import InputError, Run, average
from batchelor._scalar import scalars_of
from batchelor._window import Window
from batchelor.report import distributions, planes, summary
from batchelor.report.__main__ import main
from batchelor.report.drawing import WINDOW_LABEL, Chart, Curve, Panel, Plot
from batchelor.report.study import Study

EVERYTHING = [
    "output.statistics=all",
    "output.statistics_intervals={cuts=0.1}",
    "output.probes=[[1, 2, 3], [6, 0, 0.5]]",
    "output.cut_planes={y=[1, 4]}",
    "output.cut_stride=3",
    "output.max_order=10",
]


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return simulate(STIRRED, tmp_path_factory.mktemp("figures") / "full_1", *EVERYTHING)


@pytest.fixture(scope="module")
def figures(full):
    """By name, as they were saved. The PDFs are slow, and test_report.py has them."""
    found, save = {}, Figure.savefig

    def keep(figure, path):
        found[path.stem] = figure
        save(figure, path, dpi=50)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Plot, "formats", ("png", "csv"))
        patch.setattr(Figure, "savefig", keep)
        assert main([str(full), "--start", "0.75"]) == 0
    return found


@pytest.fixture(scope="module")
def report(full, figures):
    return full / "report"


def test_every_dataset_has_named_dimensions(full):
    with h5py.File(full / "statistics/step-00000030.h5") as file:
        names = []
        file.visit(names.append)
        groups = {name.rpartition("/")[0] for name in names if isinstance(file[name], h5py.Dataset)}
    assert len(groups) > 35
    for group in groups:
        data = Run(full).statistics(group, 1)
        assert all(name in data.coords or "block" in name for name in data.dims), group
        assert not any(re.search(r"_\d$", name) for name in data.dims), group


def test_new_spectra_and_densities_add_up(full):
    run = Run(full)
    dye, series = run.statistics("scalars/dye"), run.series()
    assert list(dye.step) == [0, 5, 10, 15, 20, 25, 30]
    series = series.sel(time=dye.time)
    line = dye.line_spectrum_y.sum("wavenumber_y") * dye.wavenumber_y[1]
    assert line.values == pytest.approx(series["dye.variance"].values)
    flux = dye.flux_cospectrum.sel(axis="z").sum("wavenumber") * dye.wavenumber[1]
    assert flux.values == pytest.approx(series["dye.flux_z"].values)
    joint = run.statistics("pairs/_late/dye/joint_pdf", 1)
    inside = 1 - joint.outside / (10 * 12 * 16)
    assert (
        joint.density.sum(["first_bin", "second_bin"]) * joint.width**2
    ).values == pytest.approx(inside.values)
    steps = run.statistics("velocity/increment_x_pdf")
    assert (steps.density * steps.width).sum("bin").values == pytest.approx(1)


def test_cuts_and_probes_are_where_they_say(full):
    run = Run(full)
    cuts = run.statistics("scalars/dye/cuts", 1.5).isel(time=0)
    with run.fields("scalars/dye") as dye, run.fields("velocity") as flow:
        there = dye.theta.sel(x=cuts.x, y=float(cuts.position_y2), z=cuts.z, method="nearest")
        assert np.array_equal(there, cuts.theta_y2) and cuts.x[1] == pytest.approx(0.9)
        probe = run.probes(1.5).isel(time=0, probe=1)
        assert (probe.x, probe.y, probe.z) == (6, 0, 0.5)
        assert probe.velocity.sel(axis="y") == pytest.approx(float(flow.v[1, 0, 0]))
        assert probe["dye.theta"] == pytest.approx(float(dye.theta[2, 0, 0]))


def test_cuts_that_cannot_fit_are_refused_with_their_size(copy, monkeypatch):
    with h5py.File(copy / "statistics/step-00000030.h5", "r+") as file:
        del file["scalars/dye/cuts/theta_x"]
        file.create_dataset("scalars/dye/cuts/theta_x", (10**6, 10**6), "f8", chunks=True)
    with pytest.raises(InputError, match=r"7 samples of scalars/dye/cuts take 8e\+03 GB"):
        Run(copy).statistics("scalars/dye/cuts")
    assert Run(copy).statistics("scalars/dye/cuts", end=1).sizes["time"] == 5
    monkeypatch.setattr(resource, "getrlimit", lambda _: (10**5, 10**5))
    with pytest.raises(InputError, match="ask for a shorter window"):
        Run(copy).statistics("scalars/dye/cuts", end=1)


def test_every_group_is_drawn(report):
    names = """energy-transfer scalar-transfer line-spectra axisymmetric-spectra profiles moments
        joint-dissipation joint-pdfs conditional alignment structure-functions pairs probes flow-cut
        velocity-structure-functions increment-pdfs yaglom-all-directions resolution-map
        local-slopes"""
    assert {path.stem for path in report.glob("*.png")} >= set(names.split())
    assert {row["panel"] for row in rows(report / "conditional.csv", curve="dye, Sc 2")} == {
        "dissipation",
        "diffusion",
    }
    yaglom = Run(report.parent).statistics("scalars/dye/yaglom", 0.75)
    chi = average(Run(report.parent).statistics("scalars/dye", 0.75).dissipation).mean
    _, found = curve(report / "yaglom-all-directions.csv", "advection", "dye, Sc 2")
    assert found == pytest.approx(
        -average(yaglom.mixed_moment).mean.values / (2 / 3 * chi * yaglom.separation).values
    )


def test_the_table_opens_the_page_and_the_timing_ends_it(report):
    page = Page(report / "report.html")
    assert [tag for tag, _ in page.tags if tag in ("table", "ul", "img")][0] == "table"  # noqa: RUF015
    assert [a["alt"] for tag, a in page.tags if tag == "img"][-2:] == [
        "Budget residuals",
        "Where the time went",
    ]
    series = Run(report.parent).series(0.75)
    means = average(series).mean
    normalised = means.dissipation * means.integral_scale / (2 * means.energy / 3) ** 1.5
    latex = (report / "summary.tex").read_text()
    cell = re.search(r"L/u'\^3\$ & ([\d.]+) \[\d\]", latex)  # too few samples for an error
    assert float(cell[1]) == pytest.approx(float(normalised), rel=5e-4)
    assert latex.isascii() and r"full\_1" in latex and r"20 $\times$ 24 $\times$ 32" in latex


def test_movie_has_a_frame_for_each_cut(report):
    for suffix in ("gif", "webp"):
        with Image.open(report / f"movie-dye.{suffix}") as movie:
            assert movie.n_frames == 16


def test_type_has_one_size_in_figures_of_a_journal_s_widths(figures):
    for figure in figures.values():
        assert figure.get_figwidth() in (3.4, 7)
        assert {text.get_fontsize() for text in figure.findobj(Text) if text.get_text()} == {9}


def test_every_figure_has_room_for_its_labels_and_a_letter_on_each_panel(figures):
    assert len(figures) > 30
    for name, figure in figures.items():
        assert faults(figure) == [], name
        letters = [f"({letter})" for letter in "abcdefghi"[: len(figure.axes)]]
        assert [text.get_text() for text in figure.texts] == letters * (len(letters) > 1), name


def test_cut_is_white_at_the_mean_of_the_whole_field(stirred):
    window = Window(Run(stirred))
    image = next(planes.cuts(Study([window]))).draw().axes[0].images[0]
    mean = float(window.series["dye.mean"][-1]) - 7 * 23 / 48  # G is -1 along 24 points of y
    assert image.to_rgba(mean) == (1, 1, 1, 1)


def test_a_panel_of_zeros_is_left_out():
    zeros, ones = (
        Panel("", "", "", [Curve("", [1, 2], y, colour="red"), Curve("law", [1, 2], 3)])
        for y in (0, 1)
    )
    assert len(Chart("", "", "", [zeros, ones, ones]).draw().axes) == 2
    assert Chart("", "", "", [zeros]).is_empty()


def test_a_decaying_scalar_is_shown_against_time(tmp_path):
    study = Study([Window(Run(simulate(STILL, tmp_path / "decay", "scalars.dye.schmidt=16")))])
    (chart,) = distributions.decay(study)
    density, _, flatness = chart.panels
    assert [c.label for c in density.curves] == [f"dye, Sc 16, t = {n / 100:g}" for n in range(5)]
    for found, time in zip(density.curves, np.arange(5) / 100, strict=True):
        theta, p, _ = found.columns()
        variance = np.nansum(theta**2 * p) * (theta[1] - theta[0])
        assert variance == pytest.approx(np.exp(-0.0375 * time) / 2, rel=0.02)
    assert flatness.curves[0].columns()[1] == pytest.approx(1.5)
    assert not any("balance" in verdict.text for verdict in verdicts(study))
    assert "kraichnan_constant" not in study.scalars[0].field.averages


def test_a_decaying_run_shows_each_group_at_its_own_times(tmp_path):
    intervals = "output.statistics_intervals={spectra=0.03, yaglom=10}"
    study = Study(
        [
            Window(
                Run(
                    simulate(
                        STILL,
                        tmp_path / "uneven",
                        intervals,
                        "output.series_every=3",
                        "time.max_steps=5",
                        "time.end=1",
                        "output.statistics_interval=0.02",
                    )
                )
            )
        ]
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        plots = {plot.name: plot for plot in gather_plots(study)}
    assert not [reason for reason in study.omissions if "dye/spectrum" in reason]
    times = [c.label.rpartition("= ")[2] for c in plots["decay"].panels[0].curves]
    assert times == ["0", "0.02", "0.04"]
    # The last sample falls between two rows, so the table gives both times.
    assert "(moments at 0.04)" in summary.latex(summary.tables(study))


def test_the_product_of_fed_reactants_does_not_decay(tmp_path):
    scalars = 'scalars={a={schmidt=1, source="1+sin(pi*x/3)"}, '
    scalars += "b={schmidt=1}, p={schmidt=1}, q={schmidt=1}}"
    reaction = 'reactions.burn={kind="binary", reactants=["a", "b"], product="p", rate=1}'
    window = Window(
        Run(simulate(STIRRED, tmp_path / "burn", scalars, reaction, "time.max_steps=2"))
    )
    assert [scalar.is_driven for scalar in scalars_of(window)] == [True, True, True, False]


def test_kraichnan_is_fitted_only_with_a_convective_range(stirred):
    dye, late = scalars_of(Window(Run(stirred)))
    assert "kraichnan_constant" not in dye.averages and "kraichnan_constant" in late.averages


def test_a_chain_of_runs_has_one_history(tmp_path, stirred):
    first = shutil.copytree(stirred, tmp_path / "runs/first")
    deck = stirred.with_suffix(".toml")
    for before, name, step, end in [("first", "second", 20, 1.2), ("second", "third", 24, 1.4)]:
        origin = f"runs/{before}/checkpoints/step-{step:08}.h5"
        batchelor(
            "run",
            deck,
            "--from",
            origin,
            "--output",
            f"runs/{name}",
            "--set",
            f"time.end={end}",
            "--device",
            "cpu",
        )
    energy = Run(first).series(end=1.4).energy
    moved = (tmp_path / "runs").rename(tmp_path / "moved")
    edit_series(moved / "first", "energy_x")
    study = Study([Window(Run(moved / "third"))], time="deck")
    joined = next(iter(study.chains.values())).history
    assert list(joined.energy_x.isnull()) == list(joined.step < 20)
    panel = gather_plots(study, "flow-history")[0].panels[0]
    assert panel.curves[0].columns()[1] == pytest.approx(energy.values, rel=1e-12)
    assert panel.joins == pytest.approx([1, 1.2]) and panel.windows == [pytest.approx((1.3, 1.4))]
    assert WINDOW_LABEL in [
        text.get_text() for text in Chart("", "", "", [panel]).draw().findobj(Text)
    ]
    shutil.rmtree(moved / "first")
    study = Study([Window(Run(moved / "third"))])
    assert next(iter(study.chains.values())).history.time[0] == pytest.approx(1)
    assert "cannot be joined" in study.omissions[0]


def test_the_page_works_in_a_browser(report):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no Chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        for width in (1440, 390):
            page = browser.new_page(viewport={"width": width, "height": 800}, is_mobile=width < 500)
            errors = []
            for event in ("console", "pageerror", "requestfailed"):
                page.on(event, lambda error, errors=errors: errors.append(error))
            page.goto((report / "report.html").as_uri())
            scales = page.evaluate("""[...document.images].map(image =>
                image.naturalWidth && image.width / image.style.getPropertyValue("--inches"))""")
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert errors == [] and len(scales) > 30
            assert scales == pytest.approx([scales[0]] * len(scales), rel=0.01)
            assert scales[0] * 9 / 72 >= 11  # the type's height in pixels
        browser.close()
