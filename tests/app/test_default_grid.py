"""A scalar whose deck gives no `refine`."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from program import (
    OUT,
    UNBROKEN,
    checkpoint,
    datasets,
    on_request,
    refusal,
    run,
    run_arguments,
    series,
    succeed,
)

FIXED = Path("fixed")
FORCED = """
grid.points = 16
time.end = 5
[flow]
viscosity = 0.08
initial = { kind = "random", energy = 0.3, peak_wavenumber = 1.5 }
forcing = { kind = "constant-power", power = 0.1 }
[scalars.dye]
schmidt = 64
mean_gradient = [0, 0, 1]
"""
STILL = """
grid = { points = [32, 4, 4], length = [32, 1, 1] }
flow = { viscosity = 0.1, initial.kind = "rest" }
scalars.dye.schmidt = 1
time.end = 1
"""
LONG_STEPS = "scalars.dye.scheme=semi-lagrangian"


def saved_scalars() -> dict:
    return tomllib.loads((OUT / "deck.toml").read_text())["scalars"]


def test_at_a_high_schmidt_number_it_finds_the_grid_that_check_plans_for() -> None:
    assert not succeed(*run_arguments(FORCED, LONG_STEPS)).stderr
    run(FORCED, LONG_STEPS, "scalars.dye.refine=8", "--output", str(FIXED))
    found, resolved = series(), series(FIXED)
    assert found["dye.refine"][0] == 1 and found["dye.refine"][-1] == 6
    for column in ["dye.dissipation", "dye.variance"]:
        assert found[column][-1] == pytest.approx(resolved[column][-1], rel=0.01)
    checked = succeed("check", "case.toml", "--json", "--set", LONG_STEPS)
    plan = json.loads(checked.stdout)
    assert not checked.stderr and plan["points"]["scalars"]["dye"] == [128] * 3
    for refine, stage in [(1, plan["at_start"]), (8, plan)]:
        settings = "--set", LONG_STEPS, "--set", f"scalars.dye.refine={refine}"
        fixed = json.loads(succeed("check", "case.toml", "--json", *settings).stdout)
        assert stage["device_bytes"] == fixed["device_bytes"]


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_a_run_that_the_flow_s_grid_resolves_is_the_same_to_the_bit(scheme: str) -> None:
    flags = [f"scalars.dye.scheme={scheme}", "scalars.dye.schmidt=1.7", "time.end=12"]
    assert not succeed(*run_arguments(FORCED, *flags, "scalars.dye.refine=1")).stderr
    fixed = series()
    run(FORCED, *flags, "--overwrite")
    for column, values in fixed.items():
        np.testing.assert_array_equal(series()[column], values)


def test_a_run_that_began_on_refine_1_resumes_there() -> None:
    """Earlier versions saved refine = 1 for a deck that gave none."""
    run(FORCED, "scalars.dye.refine=1", "time.max_steps=30", "--output", str(UNBROKEN))
    run(FORCED, "scalars.dye.refine=1", "time.max_steps=4")
    run(FORCED, "time.max_steps=30")
    assert saved_scalars()["dye"]["refine"] == 1
    found, unbroken = (datasets(checkpoint(30, d))["scalars/dye/theta"] for d in [OUT, UNBROKEN])
    np.testing.assert_array_equal(found, unbroken)
    assert "refine: was 1" in refusal(FORCED, "scalars.dye.refine=auto", "time.max_steps=40")


@pytest.mark.parametrize("keys", ["refine = 1", "refine = 2", 'refine = "auto", max_refine = 3'])
def test_it_takes_the_grid_of_its_partners(keys: str) -> None:
    flags = [f"scalars.fuel={{ schmidt = 1, {keys} }}", "scalars.apart.schmidt=1"]
    flags += ['scalars.heat={ schmidt = 1, source = "dye" }', "time.max_steps=1"]
    run(STILL, *flags, 'reactions.burn={ kind = "binary", reactants = ["dye", "fuel"], rate = 1 }')
    grids = {name: (s["refine"], s.get("max_refine")) for name, s in saved_scalars().items()}
    assert grids["dye"] == grids["heat"] == grids["fuel"] and grids["apart"] == ("auto", None)


def test_a_front_gets_its_grid_at_the_start_and_keeps_it() -> None:
    slab = 'scalars.dye.initial={ kind = "slab", axis = "x", thickness = 4, edge = 0.5 }'
    flags = [slab, 'reactions.grow={ kind = "fisher-kpp", scalar = "dye", rate = 1 }']
    flags += ["grid.length=[32, 4, 4]", "time.end=14"]
    assert not succeed(*run_arguments(STILL, *flags, "output.series_every=1")).stderr
    found = series()
    assert set(found["dye.refine"]) == {4}  # the front is 0.316 thick
    # Each of two fronts nears the speed 2 sqrt(kappa r) as Bramson found.
    late = found["time"] > 11
    speed = np.polyfit(found["time"][late], found["dye.mean"][late], 1)[0] * 32 / 2
    assert speed == pytest.approx(np.sqrt(0.1) * (2 - 1.5 / 12.5), rel=0.02)


def test_a_jump_is_left_to_diffusion() -> None:
    jump = 'scalars.dye.initial={ kind = "formula", value = "step(x - 7.7) * step(23.7 - x)" }'
    run(STILL, jump, "time.end=20", "parallel.memory_gib=0.1")
    found = series()
    assert found["dye.refine"].max() <= 4 and found["dye.refine"][-1] == 1
    lost = 2 * np.sqrt(2 * 0.1 * 20 / np.pi) / 32  # by two error functions
    assert found["dye.variance"][-1] == pytest.approx(0.25 - lost, rel=0.005)


def test_a_field_that_no_memory_would_resolve_is_refused_at_once() -> None:
    thin = 'scalars.dye.initial={ kind = "slab", edge = 1e-6 }'
    assert "scalar dye needs refine 1024" in refusal(STILL, thin)


def test_without_diffusion_it_stays_on_the_flow_s_grid() -> None:
    run(STILL, "flow.viscosity=0", "time.max_steps=1")
    assert saved_scalars()["dye"]["refine"] == 1


MIXED = FORCED.replace("schmidt = 64\nmean_gradient = [0, 0, 1]", "schmidt = 1")
NEAR_HALF = 'scalars.dye.initial={ kind = "random", mean = 0.5, variance = 0.005 }'


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
@pytest.mark.parametrize(
    ("precision", "rate", "end"),
    [on_request("double", 0, 110), ("single", 0, 110), ("double", 2, 25), ("single", 2, 25)],
)
def test_a_field_that_becomes_uniform_does_not_refine_on_its_errors(
    precision: str, scheme: str, rate: float, end: float
) -> None:
    flags = [NEAR_HALF, f"scalars.dye.precision={precision}", f"scalars.dye.scheme={scheme}"]
    if rate:
        flags.append(f'reactions.grow={{ kind = "fisher-kpp", scalar = "dye", rate = {rate} }}')
    assert not succeed(*run_arguments(MIXED, *flags, f"time.end={end}")).stderr
    found = series()
    assert found["dye.refine"].max() <= 2 and found["dye.refine"][-1] == 1
    assert found["dye.variance"][-1] < 1e-19


def test_a_product_mixes_away_as_its_reactant_does() -> None:
    """The two add up to a uniform field, so their variances are the same."""
    flags = [NEAR_HALF, 'scalars.b={ schmidt = 1, initial = { kind = "formula", value = "2" } }']
    flags += [
        'reactions.burn={ kind = "binary", reactants = ["dye", "b"], product = "p", rate = 2 }'
    ]
    run(MIXED, *flags, "scalars.p.schmidt=1", "time.end=42")
    found = series()
    assert found["b.variance"][-1] < 1e-10 and found["p.refine"].max() == 1
    for name in ["variance", "dissipation"]:
        assert found[f"p.{name}"][-1] == pytest.approx(found[f"b.{name}"][-1], rel=0.01, abs=0)


def test_a_fixed_step_that_the_new_grid_cannot_take_is_told_why() -> None:
    thin = 'scalars.dye.initial={ kind = "slab", axis = "x", edge = 0.1 }'
    assert "dye has adapted to refine" in refusal(STILL, thin, "time.dt=0.1")


def test_the_finest_grid_of_long_steps_will_do_while_it_is_resolved() -> None:
    """The grid error of a wave is 0.2% at four points to a wavelength, and 3% at three."""
    flags = [LONG_STEPS, "grid.points=4", "scalars.dye.initial_refine=64", "time.end=0"]
    flags += ["checkpoint.enabled=false", "output.statistics_interval=none"]
    wave = 'scalars.dye.initial={{ kind = "sine", mode = [{}, 0, 0] }}'
    assert 'scheme = "runge-kutta"' in refusal(STILL, *flags, wave.format(86))
    run(STILL, *flags, wave.format(72))
    assert 0.003 < series()["dye.grid_error"][0] < 0.012
