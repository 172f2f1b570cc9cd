"""In long steps, sources and reactions act along the fluid's paths, and do not shorten the step."""

import math

import numpy as np
import pytest
from physics import coordinates, deck, solve
from program import UNBROKEN, assert_as_if_unbroken, refusal, run, series
from steps import REST, SCHEMES, STIRRED, formula, last_row, moving, with_scalar

LONG = "semi-lagrangian"
WINDY = moving(
    0.07,
    u="2 + 0.5*sin(z) + 0.4*cos(2*y)",
    v="0.5*sin(x + 1) + 0.4*cos(z + x)",
    w="0.5*sin(y + 2) + 0.4*cos(x - y)",
) | {"forcing": {"kind": "constant-power", "power": 0.1}}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_thin_source_in_a_wind_leaves_a_level_plume(scheme):
    keys = {"refine": 4, "source": "exp(-(x - 1)^2/(2*0.15^2))"}
    plume = solve(with_scalar(scheme, moving(1e-4, u=1), [16, 4, 4], 4, **keys))["c"]
    x = coordinates(plume)[0]
    assert plume[(x > 1.7) & (x < 3.5)] == pytest.approx(0.15 * math.sqrt(2 * math.pi), rel=0.005)
    assert scheme != LONG or series()["step"][-1] <= 5


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_smooth_source_in_a_stream_reaches_its_steady_state(scheme):
    keys = {"schmidt": 16, "refine": 2, "source": "sin(4*x) - 0.3*theta"}
    row = last_row(with_scalar(scheme, moving(0.01, u=1), [24, 4, 4], 25, **keys))
    assert row["c.variance"] == pytest.approx(0.5 / abs(4j + 0.31) ** 2, rel=0.005)


def test_a_source_is_followed_in_a_wind_that_turns():
    """The wind (cos 2t, -sin 2t) carries the wave sin 3x that the source feeds."""
    flow = moving(1e-9, u=1) | {"rotation": [0, 0, 1]}
    found = solve(with_scalar(LONG, flow, [16, 4, 4], 2, refine=4, source="sin(3*x)"))["c"]
    s = (np.arange(4000) + 0.5) / 2000
    amplitude = np.exp(1.5j * (np.sin(2 * s) - math.sin(4))).mean() * 2
    exact = (amplitude * np.exp(3j * coordinates(found)[0])).imag
    assert abs(found - exact).max() < 0.005 * abs(amplitude)


def test_a_threshold_that_depends_on_the_place_is_met_along_the_path():
    keys = {"refine": 8, "source": "0.2*step(theta - sin(x))"}
    row = last_row(with_scalar(LONG, moving(1e-9, u=1), [8, 4, 4], 3, **keys))
    start, theta = np.arange(512) * math.pi / 256, np.zeros(512)
    for t in (np.arange(3000) + 0.5) / 1000:
        theta += 0.2e-3 * (theta >= np.sin(start + t))
    assert [row["c.mean"], row["c.variance"]] == pytest.approx([theta.mean(), theta.var()], 0.005)


def test_a_small_source_in_a_turbulent_wind_agrees_with_short_steps():
    source = "exp(-((x - 1)^2 + (y - pi)^2 + (z - pi)^2)/(2*0.135^2))"
    keys = {"schmidt": 16, "refine": 4, "precision": "single", "start_time": 4}
    text = with_scalar(LONG, WINDY, [16] * 3, 6, **keys)
    without = last_row(text)
    found = last_row(text, f"scalars.c.source={source}")
    exact = last_row(text, f"scalars.c.source={source}", "time.dt=0.025")
    assert found["step"] == without["step"]
    assert found["c.mean"] == pytest.approx(2 * (0.135**2 / (2 * math.pi)) ** 1.5, rel=0.002)
    for column in ["c.maximum", "c.variance", "c.dissipation"]:
        assert found[column] == pytest.approx(exact[column], rel=0.01), column


def layers(scheme, **sources):
    keys = {"schmidt": 4, "refine": 2, "scheme": scheme, "start_time": 3}
    scalars = {
        "a": keys | {"initial": {"kind": "slab", "centre": math.pi / 2, "edge": 0.4}},
        "b": keys | {"initial": {"kind": "slab", "centre": 3 * math.pi / 2, "edge": 0.4}},
        "p": dict(keys),
    }
    for name, source in sources.items():
        scalars[name]["source"] = source
    return deck(grid={"points": 10}, flow=STIRRED, scalars=scalars, time={"end": 4.5})


def burning(rate):
    return (
        f'reactions.r={{ kind = "binary", reactants = ["a", "b"], product = "p", rate = {rate} }}'
    )


def test_a_fast_reaction_takes_less_than_twice_the_steps():
    steps = last_row(layers(LONG))["step"]
    exact = last_row(layers(LONG), burning(100), "time.deformation=0.06")
    in_formulas = layers(LONG, a="-100*a*b", b="-100*a*b", p="100*a*b")
    for text, flags in [(layers(LONG), [burning(100)]), (in_formulas, [])]:
        found = last_row(text, *flags)
        assert found["step"] < 2 * steps
        for column in ["a.mean", "a.variance", "p.mean", "p.variance"]:
            assert found[column] == pytest.approx(exact[column], rel=0.01), column
        assert found["a.mean"] == pytest.approx(found["b.mean"], rel=1e-3)
    assert last_row(layers(LONG), burning(1e9))["step"] < 2 * steps


def test_a_source_and_a_fast_reaction_reach_their_balance_with_their_own_terms():
    text = with_scalar(LONG, moving(1e-6), [16, 4, 4], 2, source="1 + 0.5*sin(x)")
    row = last_row(text, 'reactions.r={ kind = "decay", scalar = "c", rate = 500 }')
    assert row["step"] < 5
    assert [row["c.mean"], row["c.variance"]] == pytest.approx([1 / 500, 0.125 / 500**2], rel=1e-3)
    assert row["c.mean_by_source"] == pytest.approx(2)
    assert row["c.mean_by_reaction"] == pytest.approx(row["c.mean"] - 2)
    assert abs(row["c.variance_residual"]) < 1e-3 * row["c.variance"]


def test_a_stiff_system_has_its_published_solution():
    """Robertson's reactions at t = 40, whose rates span nine decades."""
    rates = {"a": "-0.04*a + 1e4*b*c", "b": "0.04*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"}
    scalars = {n: {"schmidt": 1, "scheme": LONG, "source": rate} for n, rate in rates.items()}
    scalars["a"]["initial"] = formula(1)
    row = last_row(deck(grid={"points": 4}, flow=REST, scalars=scalars, time={"end": 40}))
    found = [row[f"{name}.mean"] for name in "abc"]
    assert found == pytest.approx([0.7158271, 9.185535e-6, 0.2841637], rel=1e-3)
    assert sum(found) == pytest.approx(1, abs=1e-9) and row["step"] == 1


@pytest.mark.parametrize("source", ["-4*theta", "1e3*step(t - 0.3)*step(0.301 - t)*theta"])
def test_a_fixed_step_is_as_accurate_for_them(source):
    text = with_scalar(LONG, REST, [4, 4, 4], 10, source=source, initial=formula(1))
    exact = math.e if "step" in source else math.exp(-40)
    assert last_row(text, "time.dt=1")["c.mean"] == pytest.approx(exact, rel=0.005, abs=0)


BUSY = deck(
    grid={"points": [12, 10, 8]},
    flow=WINDY | {"body_force": ["0", "step(t - 0.3)*sin(x - t)", "0"], "rotation": [0, 0, 1]},
    scalars={
        "a": {"schmidt": 4, "refine": 2, "scheme": LONG, "initial": {"kind": "blob", "radius": 1}}
        | {"source": "exp(10*(cos(x - 1 - t) + cos(y - 6) + cos(z) - 3)) - 30*max(a - 0.8, 0)"},
        "b": {"schmidt": 2, "refine": 2, "scheme": LONG, "start_time": 0.2, "source": "a - b"},
        "c": {"schmidt": 1, "source": "step(0.1 - mod(t, 0.4))*cos(y) - max(c, 0.01)"},
        "d": {"schmidt": 0.1, "scheme": "spectral", "initial": {"kind": "slab", "edge": 1}},
    },
    reactions={"r": {"kind": "fisher-kpp", "scalar": "d", "rate": 1}},
    time={"end": 9, "max_steps": 16},
    output={"series_every": 1},
)


@pytest.mark.parametrize("budgets", ["true", "false"])
def test_a_restart_gives_the_same_bits(budgets):
    run(BUSY, f"output.budgets={budgets}", "--output", str(UNBROKEN))
    for last in (1, 2, 7, 12, 13, 16):
        run(BUSY, f"output.budgets={budgets}", f"time.max_steps={last}")
    assert series()["time"][-1] > 0.4
    assert_as_if_unbroken(16)


def test_the_ranks_agree_to_round_off():
    one = solve(BUSY)
    for flags in [[], ["parallel.flow_ranks=1"]]:
        for name, field in solve(BUSY, *flags, ranks=3).items():
            assert abs(field - one[name]).max() < 1e-11, (name, flags)


def test_too_large_a_system_is_refused():
    chain = {
        f"s{n}": {"schmidt": 1, "scheme": LONG, "source": f"s{max(n - 1, 0)}"} for n in range(33)
    }
    text = refusal(deck(grid={"points": 4}, flow=REST, scalars=chain, time={"end": 1}))
    assert "may join at most 32" in text


def test_the_substeps_soon_return_to_two_after_a_start():
    flow = STIRRED | {"viscosity": 0.0169}
    text = with_scalar(LONG, flow, [48] * 3, 9, schmidt=64, start_time=0.9)
    run(text, "time.max_steps=20", "output.series_every=1")
    substeps = series()["substeps"][series()["time"] > 0.9 + 1e-9]
    assert substeps[0] > 4 and set(substeps[3:]) == {2}
