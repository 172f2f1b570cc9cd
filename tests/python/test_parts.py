"""The package and the report, on grids that adapt, buoyancy, reactions and tracers."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from reports import drawn, gather_plots, verdicts
from solver import STILL, simulate

from batchelor import InputError, Run, average, write_initial_condition
from batchelor._scalar import scalars_of
from batchelor._window import Window
from batchelor.report import histories, parts
from batchelor.report.study import Study

# The dye goes from refine 2 to 3 to 2, and is paired with the ink only while it is on 2.
ADAPTING = """
    grid.points = 8
    flow = { viscosity = 0.19, initial = { kind = "random", peak_wavenumber = 2, seed = 1 } }
    time.end = 14
    output = { series_every = 1, statistics_interval = 2, tracer_interval = 4 }
    tracers = { count = 20, start_time = 1 }
    [scalars]
    ink = { schmidt = 1, refine = 2, mean_gradient = [0, 0, 1] }
    late = { schmidt = 1, start_time = 6, initial = { kind = "sine" } }
    [scalars.dye]
    schmidt = 20
    refine = "auto"
    max_refine = 3
    refine_tolerance = 0.003
    initial = { kind = "blob", radius = 0.7 }
"""

# u = exp(-νt) (sin z, cos z, 0), which carries each tracer along a straight line.
SHEAR = """
    grid.points = [4, 4, 32]
    flow = { viscosity = 0.1, initial = { kind = "abc", a = 1, b = 0, c = 0 } }
    scalars.dye = { schmidt = 1, initial = { kind = "sine", mode = [0, 0, 1] } }
    tracers = { count = 7, initial = { kind = "file", path = "seeds.h5" } }
    time = { end = 1, dt = 0.05 }
    output.tracer_interval = 0.25
"""


@pytest.fixture(scope="module")
def adapting(tmp_path_factory):
    return simulate(ADAPTING, tmp_path_factory.mktemp("parts") / "adapting")


def stored(directory, step, path, folder="statistics"):
    with h5py.File(directory / folder / f"step-{int(step):08}.h5") as file:
        return file[path][()]


def refine_at(directory, samples):
    refine = Run(directory).series()["dye.refine"].sel(time=samples.time).values
    assert refine[0] == refine[-1] == 2 and refine.max() == 3
    return refine


def curves(plots, name, panel):
    (plot,) = (plot for plot in plots if plot.name == name)
    (found,) = (each for each in plot.panels if each.name == panel)
    return {curve.label: curve.columns()[:2] for curve in found.curves}


def texts(directory, start=None):
    with np.errstate(divide="ignore", invalid="ignore"):
        return [f"{v.label}: {v.text}" for v in verdicts(Study([Window(Run(directory), start)]))]


def test_spectra_of_several_grids_average_to_the_variance(adapting):
    dye = Run(adapting).statistics("scalars/dye")
    refine_at(adapting, dye)
    variance = Run(adapting).series()["dye.variance"].sel(time=dye.time)
    assert dye.spectrum.sum("wavenumber", skipna=False).values == pytest.approx(variance.values)
    assert average(dye.spectrum).mean.sum(skipna=False) == pytest.approx(average(variance).mean)
    first = stored(adapting, 0, "scalars/dye/spectrum")
    assert len(first) < dye.sizes["wavenumber"] and (dye.spectrum[0, : len(first)] == first).all()


def test_structure_functions_keep_their_separations(adapting):
    group = "scalars/dye/structure_functions_x"
    data = Run(adapting).statistics(group)
    for _, sample in data.groupby("time"):
        own, step = sample.squeeze().dropna("separation"), sample.step.item()
        assert own.separation.values == pytest.approx(stored(adapting, step, f"{group}/separation"))
        assert (own.moments == stored(adapting, step, f"{group}/moments")).all()
    shared = average(data.yaglom).mean.dropna("separation").separation
    assert shared.values == pytest.approx(np.pi / 4 * np.array([1, 2, 4]))


def test_maps_are_put_on_the_finest_tiling(adapting):
    maps = Run(adapting).statistics("scalars/dye").resolution_map
    coarse = stored(adapting, 0, "scalars/dye/resolution_map")
    assert coarse.shape == (2, 2, 2) and maps.shape[1:] == (3, 3, 3)
    assert (maps[0, ::2, ::2, ::2] == coarse).all()


def test_cuts_of_several_grids_are_refused_with_windows_that_work(adapting):
    with pytest.raises(InputError, match="changes its grid") as error:
        Run(adapting).statistics("scalars/dye/cuts")
    windows = [map(float, w.split(" to ")) for w in str(error.value).split(" of ")[-1].split(", ")]
    cuts = [Run(adapting).statistics("scalars/dye/cuts", *window) for window in windows]
    assert [each.sizes["x"] for each in cuts] == [16, 24, 16]
    assert sum(each.sizes["time"] for each in cuts) == 8


def test_pair_is_nan_while_its_grids_differ(adapting):
    pair = Run(adapting).statistics("pairs/dye/ink")
    assert list(pair.covariance.isnull()) == list(refine_at(adapting, pair) == 3)
    assert np.isnan(average(pair.covariance).mean)


def test_yaglom_of_a_sine_is_exact_across_grids(still, tmp_path):
    mixed = simulate(STILL, tmp_path / "mixed", "scalars.dye.refine=3")
    for step in (3, 4):
        shutil.copy(still / f"statistics/step-{step:08}.h5", mixed / "statistics")
    balance = scalars_of(Window(Run(mixed), 0))[0].yaglom().mean.sel(separation=slice(0, 1.1))
    r = balance.separation.values
    assert r == pytest.approx(np.pi / 12 * np.arange(1, 5))
    # Interpolating between the finer grid's separations, in ln r, is off by up to 0.7%.
    assert balance.total.values == pytest.approx(np.sin(r) / r, rel=0.01)


def test_report_shows_only_the_parts_that_are_on(adapting):
    with np.errstate(divide="ignore", invalid="ignore"):
        plots = gather_plots(Study([Window(Run(adapting), 0)]))
    new = {"refine", "budget-terms", "tracers", "tracer-paths", "reactions"}
    assert new - {plot.name for plot in plots if plot.name in new and drawn(plot)} == {"reactions"}
    terms = curves(plots, "budget-terms", "dye, Sc 20")
    change = terms.pop("change")[1]
    assert terms["regridding"][1].any()
    assert sum(y for _, y in terms.values()) == pytest.approx(change, abs=1e-3 * abs(change[-1]))
    assert set(curves(plots, "yaglom", "total")).isdisjoint({"dye, Sc 20"})  # it decays
    (dye,) = (scalar for scalar in scalars_of(Window(Run(adapting), 0)) if scalar.name == "dye")
    assert np.isfinite(dye.yaglom().mean["total"]).all()


@pytest.mark.parametrize(
    ("override", "verdict"),
    [
        ("scalars.dye.max_refine=3", "resolved on refine 2 to 3"),
        ("scalars.dye.max_refine=2", "max_refine must be larger"),
        ("scalars.dye.refine_tolerance=0.2", "refine_tolerance must be smaller"),
        ("output.budgets=false", "resolved on refine 2 to 3"),
    ],
)
def test_adapting_grid_is_judged_by_its_error(tmp_path, override, verdict):
    directory = simulate(ADAPTING, tmp_path / "judged", "time.end=3", override)
    assert any(text.startswith("dye") and verdict in text for text in texts(directory, 0))
    warned = "needs a finer grid" in directory.with_suffix(".log").read_text()
    assert warned == ("max_refine" in verdict)


def test_profiles_and_rings_of_a_grid_that_adapts_are_drawn(tmp_path):
    fed = ["scalars.dye.mean_gradient=[0,0,1]", 'flow.forcing={kind="constant-power",power=0.1}']
    sampled = ['output.statistics=["profiles","axisymmetric_spectra"]', "time.end=4"]
    run = Run(simulate(ADAPTING, tmp_path / "rings", *fed, *sampled))
    assert set(run.series()["dye.refine"].values) == {2, 3}
    study = Study([Window(run, 0)])
    with np.errstate(divide="ignore", invalid="ignore"):
        plots = gather_plots(study, "profiles", "axisymmetric-spectra")
    assert not [reason for reason in study.omissions if "changes its grid" in reason]
    assert len(curves(plots, "profiles", "theta_z")["dye, Sc 20"][0]) == 8 * 3
    assert "dye, Sc 20, vertical" in curves(plots, "axisymmetric-spectra", "scalar")


def test_decay_does_not_hide_a_grid_error(tmp_path):
    overrides = ["time.end=6", "scalars.dye.max_refine=2", "scalars.dye.precision=single"]
    overrides += ['scalars.dye.initial={kind="sine", mean=1, amplitude=0.5}']
    overrides += ["scalars.dye.schmidt=200", 'flow.forcing={kind="constant-power", power=0.1}']
    overrides += ['reactions.fade={kind="decay", scalar="dye", rate=3}']
    directory = simulate(ADAPTING, tmp_path / "fading", *overrides)
    last = Run(directory).series().isel(time=-1)
    excess = float(last["dye.sink_over_dissipation"]) - 1
    assert excess > 0.02 and float(last["dye.grid_error"]) == pytest.approx(excess, rel=0.01)
    assert any("max_refine must be larger" in text for text in texts(directory))


def test_smooth_or_uniform_scalar_is_resolved_on_any_grid(tmp_path):
    grid = 'refine="auto", max_refine=1, schmidt=1000'
    scalars = [
        f'scalars.dye={{{grid}, initial={{kind="sine"}}}}',
        f"scalars.flat={{{grid},"
        ' initial={kind="random", mean=1, variance=1e-31, peak_wavenumber=3}}',
    ]
    directory = simulate(STILL, tmp_path / "smooth", "flow.initial={kind='abc'}", *scalars)
    series = Run(directory).series()
    assert series["dye.kmax_eta_b"].max() < 1 and series["flat.sink_over_dissipation"].min() > 1.02
    assert sum("Sc 1000: resolved" in text for text in texts(directory)) == 2


def test_buoyancy_counts_as_a_source_of_energy(tmp_path):
    # w = θ = sin x is steady if b = ν and G = -κ: buoyancy alone makes up for the dissipation.
    wave = np.sin(np.indices((8, 8, 8))[2] * np.pi / 4)
    write_initial_condition("a.h5", velocity=[0 * wave, 0 * wave, wave], scalars={"dye": wave})
    start = '{kind="file", path="a.h5"}'
    dye = f"{{schmidt=1, mean_gradient=[0,0,-0.1], buoyancy=[0,0,0.1], initial={start}}}"
    directory = simulate(STILL, tmp_path / "lift", f"flow.initial={start}", f"scalars.dye={dye}")
    window = Window(Run(directory))
    assert window.averages["buoyancy_power"].mean == pytest.approx(0.05, rel=1e-4)
    assert window.averages["sources_over_dissipation"].mean == pytest.approx(1, rel=1e-4)
    assert not any("out of balance" in text for text in texts(directory))
    terms = curves(parts.budget_terms(Study([window])), "budget-terms", "lift")
    assert terms["buoyancy"][1] == pytest.approx(0.05 * terms["buoyancy"][0], rel=1e-4)


def test_reaction_of_uniform_fields(tmp_path):
    uniform = '{schmidt=1, initial={kind="sine", amplitude=0, mean=1}}'
    overrides = [f"scalars.a={uniform}", f"scalars.b={uniform}", "scalars.p={schmidt=1}"]
    overrides += ['reactions.burn={kind="binary", reactants=["a","b"], product="p", rate=2}']
    with np.errstate(divide="ignore", invalid="ignore"):
        study = Study([Window(Run(simulate(STILL, tmp_path / "burn", *overrides)))])
        plots = [*parts.reactions(study), *histories.budgets(study)]
    means = curves(plots, "reactions", "mean")
    assert list(means) == ["a, Sc 1", "b, Sc 1", "p, Sc 1"]
    t, product = means["p, Sc 1"]
    assert product == pytest.approx(1 - 1 / (1 + 2 * t))
    rate = curves(plots, "reactions", "reaction_rate")["a, Sc 1"][1]
    assert rate[1:-1] == pytest.approx(-2 / (1 + 2 * t[1:-1]) ** 2, rel=1e-3)
    assert curves(plots, "budgets", "variance")["a, Sc 1"][1].max() < 1e-9
    with np.errstate(divide="ignore", invalid="ignore"):
        last = scalars_of(Window(Run(tmp_path / "burn"), t[-2]))[-1].averages["reaction_rate"]
    assert last.mean == pytest.approx((product[-1] - product[-2]) / (t[-1] - t[-2]))


def test_tracers_follow_a_decaying_shear(tmp_path):
    seeds = np.random.default_rng(1).uniform(0, 2 * np.pi, (7, 3))
    write_initial_condition("seeds.h5", tracers=seeds)
    run = Run(simulate(SHEAR, tmp_path / "shear"))
    data = run.tracers(0.5, identities=[5, 2])
    t, z = data.time.values[:, None], seeds[[5, 2], 2]
    assert list(data.step) == [10, 15, 20] and list(data.identity) == [5, 2]
    x = seeds[[5, 2], 0] + np.sin(z) * (1 - np.exp(-0.1 * t)) / 0.1
    assert data.position.sel(axis="x").values == pytest.approx(x, abs=1e-5)
    decay = np.exp(-0.1 * t)
    assert data.velocity.sel(axis="y").values == pytest.approx(np.cos(z) * decay, abs=1e-5)
    assert data["dye.theta"].values == pytest.approx(np.sin(z) * decay, abs=1e-4)

    plots = list(parts.tracers(Study([Window(run)])))
    t, squares = curves(plots, "tracers", "dispersion")["shear"]
    assert squares == pytest.approx(((1 - np.exp(-0.1 * t)) / 0.1) ** 2, rel=1e-4)
    correlation = curves(plots, "tracers", "correlation")["shear"][1]
    assert correlation == pytest.approx(np.exp(-0.1 * t))


def test_tracers_have_no_value_of_a_scalar_before_it_starts(adapting):
    data = Run(adapting).tracers(identities=slice(None, None, -3))
    assert list(data["late.theta"].isnull().all("identity")) == [True, True, False, False]
    last = stored(adapting, data.step[-1], "tracers/scalars/late", "tracers")
    assert (data["late.theta"][-1] == last[::-3]).all()


@pytest.mark.parametrize("identities", [[20], [-1], [], [0.5], slice(30, 40), [[1]]])
def test_bad_identities_are_refused(adapting, identities):
    with pytest.raises(InputError, match="from 0 to 19"):
        Run(adapting).tracers(identities=identities)


def test_what_tracers_lack_is_named(still):
    with pytest.raises(InputError, match=r"see output\.tracer_interval"):
        Run(still).tracers()
    with pytest.raises(InputError, match="rows of x, y and z"):
        write_initial_condition("a.h5", tracers=np.zeros((3, 5)))
    assert not Path("a.h5").exists()
