"""The package and the report, on formulas, forcing, spectral scalars, radiation and particles."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from reports import verdicts
from solver import STILL, edit_series, simulate
from test_parts import curves, texts
from test_report import Page
from test_verdicts import verdict, warnings_of

from batchelor import InputError, Run
from batchelor._window import Window
from batchelor.report import histories, parts, statistics
from batchelor.report.description import describe
from batchelor.report.page import write_page
from batchelor.report.study import Study

# Every field starts at zero. The flow settles to u = sin z, where drag takes nine tenths of the
# force's power. The heat settles to sin z too, and radiation takes most of its variance.
DRIVEN = """
    grid.points = [6, 6, 16]
    constants.push = 2
    time = { end = 8, dt = 0.05 }
    output = { series_every = 1, statistics_interval = 4, tracer_interval = 4 }
    tracers = { count = 3, record_gradient = true }
    [flow]
    viscosity = 0.2
    initial = { kind = "rest" }
    body_force = ["push*sin(z)", "0", "0"]
    drag = { rate = 1.8, max_wavenumber = 1.5 }
    [scalars.heat]
    schmidt = 0.5
    scheme = "spectral"
    source = "2.4*sin(z)"
    radiation = { strength = 200, weights = [1], absorption = [0.01] }
    [scalars.dye]
    schmidt = 1
    source = "1 + sin(z) - 2*theta"
    [scalars.noise]
    schmidt = 0.25
    scheme = "spectral"
    forcing = { kind = "stochastic", injection = 0.2, correlation_time = 0.1, max_wavenumber = 1.5 }
    [particles]
    drops = { count = 5, response_time = 0.1, gravity = [0, -3, 0], record_gradient = true }
    dust = { count = 4, response_time = 0.2, start_time = 3 }
    never = { count = 4, response_time = 0.2, start_time = 99 }
"""


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    return simulate(DRIVEN, tmp_path_factory.mktemp("physics") / "driven")


@pytest.fixture(scope="module")
def study(driven):
    return Study([Window(Run(driven))])


@pytest.fixture(autouse=True)
def undefined_is_nan():
    with np.errstate(divide="ignore", invalid="ignore"):
        yield


def test_particles_settle_through_a_shear_and_record_its_gradient(driven):
    run = Run(driven)
    drops = run.particles("drops", 8, identities=[4, 1]).squeeze("time")
    assert list(drops.identity) == [4, 1] and drops.step == 160
    slip = drops.velocity - drops.fluid_velocity
    assert slip.values == pytest.approx(np.array([[0, -0.3, 0]] * 2), abs=1e-5)
    for data in (drops, run.tracers(8).squeeze("time")):
        shear = data.velocity_gradient.sel(component="u", axis="z")
        assert shear.values == pytest.approx(np.cos(data.position.sel(axis="z").values), abs=2e-3)
        assert abs(data.velocity_gradient.sel(component="w")).max() < 1e-12
    dust = run.particles("dust")
    assert dust.time.values == pytest.approx([3, 4, 8])
    assert set(dust) == {"position", "velocity", "fluid_velocity"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["drop"], "no particles named drop, only drops, dust, never"),
        (["never"], "particles/never was not recorded"),
        (["dust", 0, 1], "no sample of particles/dust lies in the window"),
        ([3], "name must be a kind of particle"),
        (["drops", 0, 8, [5]], "from 0 to 4"),
    ],
)
def test_what_particles_lack_is_named(driven, arguments, message):
    with pytest.raises(InputError, match=message):
        Run(driven).particles(*arguments)


def test_particles_have_a_figure(study):
    plots = list(parts.particles(study))
    settling, slip = (curves(plots, "particles", panel) for panel in ("settling", "slip"))
    assert list(settling) == ["drops", "drops, in still fluid"] and list(slip) == ["drops", "dust"]
    assert [y[-1] for _, y in (*settling.values(), slip["drops"])] == pytest.approx([0.3] * 3)
    assert any("particles/never was not recorded" in text for text in study.omissions)


def test_every_source_and_sink_counts_in_the_balance(driven, study):
    flow = study.flows[0].field.averages
    heat, dye, noise = (scalar.field.averages for scalar in study.scalars)
    powers = [flow[name].mean for name in ("body_force_power", "drag_power")]
    assert powers == pytest.approx([1, -0.9], rel=1e-3)
    damping = 2 * (1 - 0.01 * np.arctan(100))
    loss = damping * (2.4 / (damping + 0.4)) ** 2
    assert heat["radiative_production"].mean == pytest.approx(-loss, rel=1e-3)
    for averages in (flow, heat, dye):
        assert averages["sources_over_sinks"].mean == pytest.approx(1, rel=1e-3)
    # What the random source gives beyond χ is stored as variance.
    variance = study.flows[0].field.series["noise.variance"].values
    stored = (variance[-1] - variance[0]) / 4 / noise["dissipation"].mean
    assert noise["sources_over_sinks"].mean == pytest.approx(1 + stored, abs=0.02)
    found = texts(driven)
    assert len(found) == 4 and all(": resolved" in text for text in found)


def test_a_transient_of_the_new_sources_is_called_one(driven):
    early = Window(Run(driven), 0, 0.3)
    found = [v.text for v in verdicts(Study([early])) if "out of balance" in v.text]
    assert "sources / sinks of energy" in found[0] and "sinks of variance" in found[1]


def test_without_budgets_the_balance_is_not_judged(driven, tmp_path):
    bare = shutil.copytree(driven, tmp_path / "driven")
    edit_series(bare, "_by_|residual|sink|energy_[xyz]")
    assert texts(bare) == texts(driven)
    plots = list(histories.flow_history(Study([Window(Run(bare))])))
    assert list(curves(plots, "flow-history", "energy")) == ["driven"]


def test_forces_and_sources_of_unknown_names_are_balanced_drawn_and_described(driven, study):
    renamed = shutil.copytree(driven, "driven")
    names = {"body_force": "wind", "drag": "friction", "source": "lamp", "radiation": "cooling"}
    for file in ("series.csv", "criteria.json", "deck.toml"):
        path = Path(renamed, file)
        path.write_text(re.sub("|".join(names), lambda old: names[old[0]], path.read_text()))
    other = Study([Window(Run(renamed))])
    for new, old in zip(other.flows + other.scalars, study.flows + study.scalars, strict=True):
        found, expected = (each.field.averages["sources_over_sinks"].mean for each in (new, old))
        assert new.field.is_driven and found == expected
    assert texts(renamed) == texts(driven)
    plots = [*parts.budget_terms(other), *histories.flow_history(other)]
    assert {"wind", "friction"} < set(curves(plots, "budget-terms", "driven"))
    assert "lamp" in curves(plots, "budget-terms", "dye, Sc 1, mean")
    assert "driven, net of all sources" in curves(plots, "flow-history", "dissipation")
    text = dict(describe(other.flows[0].field))
    assert "wind (push*sin(z), 0, 0); friction: rate = 1.8" in text["flow"]
    assert "lamp: 2.4*sin(z); cooling: strength = 200" in text["scalar heat"]


@pytest.mark.parametrize("budgets", ["true", "false"])
def test_a_field_that_has_only_sinks_decays(tmp_path, budgets):
    gas = 'scheme="spectral", radiation={strength=1, weights=[1], absorption=[2]}'
    overrides = [f'scalars.dye={{schmidt=1, initial={{kind="sine"}}, {gas}}}']
    overrides += [f"output.budgets={budgets}"]
    assert not Window(Run(simulate(STILL, tmp_path / "cooled", *overrides))).drives("dye")
    overrides += ['flow.initial={kind="abc"}', "flow.drag={rate=1, max_wavenumber=1.5}"]
    assert not Window(Run(simulate(STILL, tmp_path / "braked", *overrides))).is_driven


def test_growth_under_linear_forcing_is_not_instability(tmp_path):
    overrides = ['flow.forcing={kind="linear", rate=2}', "time={end=2, dt=0.05}", "scalars={}"]
    overrides += ['flow.initial={kind="formula", u="0.01*sin(z)"}', "output={}"]
    directory = simulate(STILL, tmp_path / "growing", *overrides)
    energy = Run(directory).series().energy
    assert energy[-1] > 1000 * energy[0] and not Window(Run(directory)).failure


@pytest.mark.parametrize(
    ("panel", "terms"),
    [
        ("driven", {"body_force", "drag"}),
        ("heat, Sc 0.5", {"source", "radiation"}),
        ("dye, Sc 1, mean", {"source"}),
        ("noise, Sc 0.25", {"forcing"}),
    ],
)
def test_the_terms_that_are_drawn_make_up_the_change(study, panel, terms):
    drawn = curves(parts.budget_terms(study), "budget-terms", panel)
    change = drawn.pop("change")[1]
    assert all(abs(drawn[term][1][-1]) > 0.1 for term in terms)
    assert sum(y for _, y in drawn.values()) == pytest.approx(change, abs=1e-3)


def test_the_page_names_the_physics(study, tmp_path):
    text = Page(write_page(study, [], tmp_path)).text.partition("Averages\n")[0]
    for phrase in [
        "body force (push*sin(z), 0, 0); drag: rate = 1.8",
        "source: 2.4*sin(z); radiation: strength = 200, a grey gas",
        "forcing: stochastic, injection = 0.2",
        "push = 2",
        "count = 5, response_time = 0.1, gravity = (0, -3, 0)",
    ]:
        assert phrase in text


def test_a_conductive_scalar_is_not_held_to_kraichnans_form(study):
    assert "kraichnan_constant" not in study.scalars[0].field.averages
    plots = [*statistics.scalar_spectrum(study), *statistics.conductive_spectrum(study)]
    assert "heat, Sc 0.5" not in curves(plots, "scalar-spectrum", "spectrum")
    k, spectrum = curves(plots, "conductive-spectrum", "spectrum")["heat, Sc 0.5"]
    assert 2 * np.sum(k**2 * spectrum) * k[0] == pytest.approx(1, rel=1e-3)


def test_spectral_scalars_have_the_solvers_limits(tmp_path):
    def scalar(name, schmidt, mode):
        initial = f'{{kind="sine", mode=[{mode},0,0]}}'
        return f'scalars.{name}={{schmidt={schmidt}, scheme="spectral", initial={initial}}}'

    overrides = ["grid.points=16", 'flow.initial={kind="abc"}', "time.end=0", "scalars={}"]
    overrides += [scalar("smooth", 1.5, 1), scalar("coarse", 4, 1), scalar("rough", 1, 5)]
    directory = simulate(STILL, tmp_path / "spectral", *overrides)
    assert 1 < Run(directory).series()["smooth.kmax_eta_b"].item() < 1.5
    assert ": resolved" in verdict(directory, "smooth") and "smooth" not in warnings_of(directory)
    for name, fault in [("coarse", "and the limit is 1;"), ("rough", "and the limit is 0.001;")]:
        assert f"{fault} more grid.points would do" in verdict(directory, name)
        assert f"scalar {name} is under-resolved" in warnings_of(directory)


def test_stratification_and_rotation_are_shown_when_they_are_on(tmp_path, study):
    assert not list(histories.stratification(study))
    overrides = ['flow.initial={kind="formula", u="sin(z)"}', "flow.rotation=[0,0,2]"]
    overrides += ["scalars.dye={schmidt=1, mean_gradient=[0,0,2], buoyancy=[0,0,2]}"]
    layered = Study([Window(Run(simulate(STILL, tmp_path / "layered", *overrides)))])
    plots = [*histories.stratification(layered), *histories.flow_history(layered)]
    # At the start E = 1/4 and ε = 1/20, while N and Ω are 2.
    first = {panel.name: float(panel.curves[0].y[0]) for panel in plots[0].panels}
    expected = {"froude": 0.1, "buoyancy_reynolds": 0.125, "mixing_efficiency": 0, "rossby": 0.05}
    assert first == pytest.approx(
        expected | {"shear_mode_energy": 0.25, "sorted_mixing_efficiency": 0}
    )
    energies = curves(plots, "flow-history", "energy")
    total = energies.pop("layered")[1]
    assert len(energies) == 3 and sum(y for _, y in energies.values()) == pytest.approx(total)
