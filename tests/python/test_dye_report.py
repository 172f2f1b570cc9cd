"""The report of a dye, against a Gaussian blob that diffuses in still fluid."""

import math
import shutil

import numpy as np
import pytest
from solver import simulate

from batchelor import InputError, Run
from batchelor._window import Window
from batchelor.report import distributions, dye, planes, summary
from batchelor.report.study import Study
from batchelor.report.verdicts import remarks_on

# The square of the radius is 0.16 + 2κt, with κ = 0.05. "half" stays half of "dye".
BLOB = """
    grid.points = 8
    flow = { viscosity = 0.05, initial = { kind = "rest" } }
    time = { end = 2, dt = 0.04 }
    [scalars]
    dye = { schmidt = 1, refine = 3, initial = { kind = "blob", radius = 0.4 } }
    half = { schmidt = 1, refine = 3, initial = { kind = "blob", radius = 0.4, amplitude = 0.5 } }
    wave = { schmidt = 1, refine = 2, initial = { kind = "sine" } }
    fed = { schmidt = 1, refine = 2, source = "1 + cos(x)" }
    [output]
    series_every = 5
    statistics_interval = 0.4
    statistics = ["concentration", "cuts", "pdfs"]
    bins.dye = { from = 1e-4, to = 1, count = 12, spacing = "log" }
"""


@pytest.fixture(scope="module")
def blob(tmp_path_factory):
    return simulate(BLOB, tmp_path_factory.mktemp("runs") / "blob")


@pytest.fixture(scope="module")
def study(blob):
    return Study([Window(Run(blob))])


def panels(plot):
    return {panel.name: panel for panel in plot.panels}


def exact_mixing_time():
    time = np.linspace(0, 2, 2001)
    variance = (4 * math.pi * (0.16 + 0.1 * time)) ** -1.5 - (2 * math.pi) ** -3
    return np.interp(-1 / math.e, -variance / variance[0], time)


def test_the_group_has_named_dimensions(blob):
    cloud = Run(blob).statistics("scalars/dye")
    assert cloud["centroid"].sel(axis="y").values == pytest.approx(math.pi)
    squares = cloud["spread"].sel(axis="x", other_axis="x")
    assert squares.values == pytest.approx(0.16 + 0.1 * cloud["time"].values, rel=1e-3)
    pdf = Run(blob).statistics("scalars/dye/concentration_pdf").isel(time=-1)
    assert pdf["bin"].values == pytest.approx(10 ** (np.arange(12) / 3 - 4 + 1 / 6))
    assert float((pdf["density"] * pdf["width"]).sum()) == pytest.approx(pdf["share_above"][0])
    assert pdf["level"].values == pytest.approx(np.logspace(-4, 0, 13))


def test_the_cloud_spreads_and_mixes_as_the_exact_one(study):
    (plot,) = dye.clouds(study)
    age, radius, _ = panels(plot)["spread"].curves[0].columns()
    assert radius == pytest.approx(np.sqrt(3 * (0.16 + 0.1 * age)), rel=1e-3)

    times = {s.field.name: s.field.averages["mixing_time"].mean for s in study.scalars}
    assert times["dye"] == pytest.approx(exact_mixing_time(), rel=2e-3) and math.isnan(
        times["wave"]
    )
    assert times["fed"] == pytest.approx(1 / (2 * 0.05), rel=1e-3)  # of a wave with k = 1
    tables = summary.tables(study)
    assert tables[1].rows["mixing time", "mixing time"][0] == f"{times['dye']:.4g}"
    assert "1/e" in summary.latex(tables)


@pytest.mark.parametrize("key", ['scheme="runge-kutta"', "lower_bound=0"])
def test_the_mixing_time_counts_from_a_release_between_two_rows(tmp_path, key):
    flags = ["scalars.dye.start_time=0.19", f"scalars.dye.{key}", "output={series_every=25}"]
    scalar = Study([Window(Run(simulate(BLOB, tmp_path / "late", *flags)))]).scalars[0].field
    assert scalar.averages["mixing_time"].mean == pytest.approx(exact_mixing_time(), rel=2e-3)


def test_only_a_dye_has_one_sided_colours(study):
    scales = {"dye": "log", "half": "log", "wave": "", "fed": "linear"}
    cuts, movies = list(planes.cuts(study)), list(planes.movies(study))
    assert [cut.pictures[0].dye_scale for cut in cuts] == list(scales.values())
    assert [movie.frames[0].dye_scale for movie in movies] == list(scales.values())
    peak = (0.16 / 0.36) ** 1.5
    assert cuts[0].pictures[0].limits == pytest.approx((1e-4 * peak, peak), rel=1e-3)
    assert cuts[0].draw().axes[0].images[0].norm(peak / 100) == pytest.approx(0.5, abs=1e-3)


def test_distributions_and_conditional_means(study):
    (plot,) = dye.concentrations(study)
    assert {panel.log for panel in plot.panels} == {"xy"}
    level, share, _ = panels(plot)["share_above"].curves[0].columns()
    volume = 4 / 3 * math.pi * (-0.32 * np.log(level)) ** 1.5
    assert share[:6] == pytest.approx(volume[:6] / (2 * math.pi) ** 3, rel=0.1)
    given = next(dye.means_by_concentration(study))
    for curve in panels(given)["half.theta"].curves:
        centre, mean, _ = curve.columns()
        assert (abs(np.log10(2 * mean / centre)) < 1 / 6 + 1e-9).all()  # within the bin
    assert next(distributions.decay(study)).panels[0].log == "y"  # "wave" has both signs


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    bump = "exp(4 * (cos(x) + cos(y) + cos(z) - 3))"
    keys = {
        "plume": f'source = "{bump}"',
        "steady": f'source = "{bump} - 8 * theta"',
        "puff": f'source = "step(0.4 - t) * {bump}"',
        "fading": f'source = "-theta / 2", initial = {{ kind = "formula", value = "{bump}" }}',
        "tinted": f'initial = {{ kind = "formula", value = "0.03 + {bump}" }}',
        "broad": 'source = "1 + cos(5 * x)"',
    }
    deck = """
        grid.points = 8
        flow = { viscosity = 0.2, initial = { kind = "rest" } }
        time = { end = 2, dt = 0.04 }
        output = { series_every = 5, statistics_interval = 0.4, statistics = ["concentration"] }
    """
    for name, own in keys.items():
        deck += f"scalars.{name} = {{ schmidt = 1, refine = 2, {own} }}\n"
    return Run(simulate(deck, tmp_path_factory.mktemp("runs") / "sources"))


def test_a_plume_and_a_puff_are_transients_and_no_faults(sources):
    def findings(*window):
        return {
            s.field.name: ([v.finding for v in remarks_on(s)[1:]], s.field.is_averaged)
            for s in Study([Window(sources, *window)]).scalars
        }

    decaying, steady = (["decaying"], False), ([], True)
    assert findings() == {
        "plume": (["gathering"], False),
        **dict.fromkeys(["steady", "broad"], steady),
        **dict.fromkeys(["puff", "fading", "tinted"], decaying),
    }
    # Averages that the user asks for are judged as any others.
    verdicts, is_averaged = findings(1)["plume"]
    assert is_averaged and "out of balance" in verdicts


def test_the_levels_of_a_dye_that_gathers_are_not_averaged(sources):
    """The fluctuations of "broad" are steady, but its mean is t."""
    (plot,) = dye.concentrations(Study([Window(sources)]))
    curves = panels(plot)["share_above"].curves
    assert sum(curve.label.startswith("steady") for curve in curves) == 1
    broad = [curve.columns() for curve in curves if curve.label.startswith("broad")]
    medians = [level[share > 0.5].max() for level, share, _ in broad[-5:]]
    assert medians == pytest.approx([0.4, 0.8, 1.2, 1.6, 2], rel=0.25)  # the width of a bin


def test_a_movie_follows_a_cloud_that_drifts(tmp_path):
    deck = """
        grid.points = 8
        flow = { viscosity = 0.01, initial = { kind = "formula", v = 2 } }
        time = { end = 1, dt = 0.05 }
        output = { statistics_interval = 0.25, statistics = ["cuts"] }
        scalars.dye = { schmidt = 1, refine = 3, initial = { kind = "blob", radius = 0.5 } }
    """
    fixed, moving = (
        Study([Window(Run(simulate(deck, tmp_path / where, f"output.cut_planes={where}")))])
        for where in ("middle", "cloud")
    )
    assert "misses the cloud" in next(planes.cuts(fixed)).caption
    assert "misses" not in next(planes.cuts(moving)).caption
    peaks = [frame.values.max() for frame in next(planes.movies(moving)).frames]
    assert peaks == pytest.approx((1 + 0.02 * np.arange(5)) ** -1.5, rel=0.04)


def test_a_faint_background_is_not_taken_for_dye(sources):
    dyes = {s.field.name: s.field.dye for s in Study([Window(sources)]).scalars}
    assert dyes["tinted"].clear == pytest.approx(0.03) and dyes["fading"].clear == 0
    assert dyes["tinted"].peak_at(2) == pytest.approx(math.e * dyes["fading"].peak_at(2), rel=1e-4)


def test_samples_on_other_bins_are_not_mixed(blob, tmp_path):
    directory = shutil.copytree(blob, tmp_path / "blob")
    simulate(BLOB, directory, "time.end=2.4", "output.bins.dye.to=10")
    with pytest.raises(InputError, match=r"changes its bins; ask for one window of 0 to 2, 2\.4"):
        Run(directory).statistics("scalars/dye/concentration_pdf")
    (plot,) = dye.concentrations(Study([Window(Run(directory))]))
    assert not plot.is_empty()
