"""A shape with edges holds its true amount, wherever it lies between the grid's points."""

import numpy as np
import pytest
from physics import deck, solve
from program import on_request, refusal, run_arguments, series, succeed
from steps import REST, SCHEMES, formula, last_row, moving, with_scalar

SIDE = 2 * np.pi
CUBE = "step(0.5 - abs(x - pi))*step(0.5 - abs(y - 2))*step(0.5 - abs(z - 1))"
# Each shape has its mean over the box.
SHAPES = {
    "step(0.5 - abs(x - pi))": 1 / SIDE,
    CUBE: 1 / SIDE**3,
    "step(1 - (x - pi)^2 - (y - pi)^2 - (z - pi)^2)": 4 * np.pi / 3 / SIDE**3,
    "step(sin(x + y))": 0.5,
    "step(0.9 - mod(z, pi))": 0.9 / np.pi,
    "floor(mod(x, 2*pi)/5)": 1 - 5 / SIDE,
    "exp(sign(0.6 - abs(y - 3))) - exp(-1)": 1.2 * 2 * np.sinh(1) / SIDE,
    "step(x - 5)*step(6.2 - x)": 1.2 / SIDE,
    "step(0.81 - (x - 5.35)^2 - (y - 5.35)^2 - (z - 0.92)^2)": 4 * np.pi / 3 * (0.9 / SIDE) ** 3,
    "0.5 + 0.5*tanh((0.5 - abs(x - pi))/0.01)": 1 / SIDE,
}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("ranks", [on_request(1), 2])
def test_initial_fields_and_sources_hold_their_amounts(scheme, ranks):
    keys = {"schmidt": 1, "scheme": scheme} | ({} if scheme == "spectral" else {"refine": 1})
    scalars = {}
    for n, shape in enumerate(SHAPES):
        scalars[f"given{n}"] = keys | {"initial": formula(shape)}
        scalars[f"fed{n}"] = keys | {"source": f"({shape})*(10 - 0*theta)"}
    text = deck(grid={"points": 16}, flow=REST, scalars=scalars, time={"end": 0.1})
    fields = solve(text, ranks=ranks)
    for n, (shape, mean) in enumerate(SHAPES.items()):
        assert fields[f"given{n}"].mean() == pytest.approx(mean, rel=0.01), shape
        assert fields[f"fed{n}"].mean() == pytest.approx(mean, rel=0.01), shape


def test_a_shape_keeps_to_the_values_that_it_has():
    cap = "(1 - (x - 3)^2 - (y - 3)^2)*step(1 - (x - 3)^2 - (y - 3)^2)"
    field = solve(with_scalar("runge-kutta", REST, [16, 16, 4], 0, initial=formula(cap)))["c"]
    assert field.min() == 0 and field.max() <= 1


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_cube_in_a_wind_gives_its_amount(scheme):
    text = with_scalar(scheme, moving(0.1, u=1), [16, 16, 16], 2, source=CUBE)
    assert last_row(text)["c.mean"] == pytest.approx(2 / SIDE**3, rel=0.01)


def test_a_force_gives_its_momentum():
    flow = REST | {"body_force": ["step(0.5 - abs(y - pi))", "0", "0"]}
    fields = solve(deck(grid={"points": 16}, flow=flow, time={"end": 1}))
    assert fields["u"].mean() == pytest.approx(1 / SIDE, rel=0.01)


@pytest.mark.parametrize("edge", [1e-6, 0.05, 0.15])
def test_a_sharp_slab_holds_its_thickness(edge):
    slab = {"kind": "slab", "axis": "x", "thickness": 1, "edge": edge}
    field = solve(with_scalar("runge-kutta", REST, [16, 4, 4], 0, initial=slab))["c"]
    assert field.mean() == pytest.approx(1 / SIDE, rel=1e-10)


@pytest.mark.parametrize(
    "distance", ["min(abs(x - pi), 2*pi - abs(x - pi))", "(mod(x + pi, 2*pi) - pi)"]
)
def test_a_smooth_shape_that_wraps_round_keeps_its_point_values(distance):
    initial = formula(f"exp(-{distance}^2/0.3)")
    field = solve(with_scalar("runge-kutta", REST, [16, 4, 4], 0, initial=initial))["c"]
    assert field.max() == 1
    assert field.mean() == pytest.approx(np.sqrt(0.3 * np.pi) / SIDE, rel=1e-7)


@pytest.mark.parametrize(
    ("shape", "amount"),
    [("1/(1 + exp((abs(x - pi) - 0.5)/0.01))", 1), ("max(0, 0.55 - abs(x - pi))", 0.55**2)],
)
def test_a_shape_that_the_points_would_get_wrong_takes_a_finer_grid_or_is_refused(shape, amount):
    def text(**keys):
        scalars = {"c": {"schmidt": 1, "initial": formula(shape)} | keys}
        return deck(grid={"points": [16, 4, 4]}, flow=REST, scalars=scalars, time={"end": 0})

    assert "amount of it that is wrong" in refusal(text(refine=1))
    assert solve(text())["c"].mean() == pytest.approx(amount / SIDE, rel=0.03)


def test_a_stiff_source_with_edges_is_the_same_in_long_steps():
    keys = {"source": "100*step(1 - abs(x - pi))*(1 - theta)", "refine": 2}
    means = [
        last_row(with_scalar(scheme, moving(0.01, u=1), [32, 4, 4], 2, **keys))["c.mean"]
        for scheme in ["runge-kutta", "semi-lagrangian"]
    ]
    assert means[1] == pytest.approx(means[0], rel=0.01)


def test_an_edge_that_is_written_beside_a_scalar_is_judged_too():
    source = "step(min(0.5 - abs(x - pi), 5 - theta))"
    text = with_scalar("runge-kutta", REST, [16, 4, 4], 1, source=source)
    assert "amount of it that is wrong" in refusal(text)


def adapting(end, **keys):
    scalars = {"c": {"schmidt": 1} | keys}
    flow = REST | {"viscosity": 1}
    return deck(grid={"points": [16, 4, 4]}, flow=flow, scalars=scalars, time={"end": end})


# The points hold this slab's amount at refines 2 and 6. It is 8% short at 3, and 8% over at 4.
HIDDEN_SLAB = "step(min(0.5 - abs(x - pi), 5 - theta))"


@pytest.mark.parametrize(
    ("keys", "end", "refines"),
    [
        ({}, 0.05, {2, 6}),
        ({"initial_refine": 3}, 0.002, {6}),
        ({"scheme": "semi-lagrangian", "max_refine": 6}, 0.004, {2, 6}),
    ],
)
def test_a_grid_that_adapts_passes_over_the_rungs_that_miss_the_amount(keys, end, refines):
    row = last_row(adapting(end, source=HIDDEN_SLAB, **keys), "output.series_every=1")
    assert row["c.mean"] == pytest.approx(end / SIDE, rel=0.03)
    assert set(series()["c.refine"]) == refines


def test_a_grid_is_coarsened_past_those_rungs_too():
    source = f"{HIDDEN_SLAB}*step(t - 0.004)"
    row = last_row(adapting(0.005, source=source, initial_refine=6), "time.max_dt=2e-4")
    assert row["c.mean"] == pytest.approx(0.001 / SIDE, rel=0.03)
    assert set(series()["c.refine"]) == {2, 6}


def test_a_limit_on_a_rung_that_misses_the_amount_is_not_reached():
    text = adapting(0.5, source=HIDDEN_SLAB, max_refine=3)
    assert "stays at refine 2: max_refine is 3, and there" in succeed(*run_arguments(text)).stderr
    assert series()["c.mean"][-1] == pytest.approx(0.5 / SIDE, rel=0.03)
    assert "max_refine = 6 would do" in refusal(text, "--overwrite", "scalars.c.initial_refine=3")


def test_an_initial_field_is_made_again_only_on_a_grid_that_holds_its_amount():
    initial = formula("1/(1 + exp((abs(x - pi) - 0.5)/0.002))")
    for highest in (3, 8):
        row = last_row(adapting(0, initial=initial, max_refine=highest))
        assert row["c.mean"] == pytest.approx(1 / SIDE, rel=0.03) and row["c.refine"] > 1


def test_scalars_that_share_a_grid_are_refused_if_no_rung_holds_both():
    other = 'scalars.a={ schmidt = 1, source = "step(min(0.46 - abs(x - pi), 5 - c))" }'
    text = adapting(0.1, source=HIDDEN_SLAB, max_refine=3)
    assert "no refine from 1 to 3 holds all" in refusal(text, other)
