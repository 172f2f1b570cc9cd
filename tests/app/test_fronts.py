"""A Fisher front has its speed in any wind, and nothing ignites the empty region ahead of it."""

import numpy as np
import pytest
from program import batchelor, message, on_request, run, run_arguments, series
from steps import SCHEMES, formula, last_row, moving, with_scalar

LAWS = {
    "reaction": 'reactions.r={ kind = "fisher-kpp", scalar = "c", rate = 1 }',
    "formula": "scalars.c.source=theta*(1 - theta)",
}


def front(scheme, wind, end, length=160, refine=3, **keys):
    slab = {"kind": "slab", "axis": "x", "thickness": 10, "edge": 1}
    points = [64 * length // 160, 4, 4]
    if scheme == "spectral":
        refine *= 2
    elif wind < 10 and (scheme == "runge-kutta" or "source" in keys):
        # A finer flow gives the scalar the same points along x, and far fewer across it. In long
        # steps that saves time only if there is a formula to evaluate.
        points, refine = [points[0] * refine, 4, 4], 1
    flow = moving(1, u=wind)
    keys = {"refine": refine, "initial": slab} | keys
    return with_scalar(scheme, flow, points, end, [length, 40, 40], **keys)


def speed(length, start):
    rows = series()
    moved = length / 2 * (rows["c.mean"][-1] - np.interp(start, rows["time"], rows["c.mean"]))
    return moved / (rows["time"][-1] - start)


def bramson(start, end):
    """The mean speed of a front whose place is 2t - (3/2) ln t."""
    return 2 - 1.5 * np.log(end / start) / (end - start)


@pytest.mark.parametrize(
    ("scheme", "law", "wind"),
    [
        ("runge-kutta", "reaction", 0),
        on_request("runge-kutta", "reaction", 10),
        ("runge-kutta", "formula", -30),
        on_request("semi-lagrangian", "reaction", 0),
        ("semi-lagrangian", "reaction", 10),
        ("semi-lagrangian", "formula", -30),
        ("spectral", "reaction", 0),
        ("spectral", "reaction", 10),
        on_request("spectral", "formula", -30),
    ],
)
def test_a_front_has_its_speed_in_any_wind(scheme, law, wind):
    row = last_row(front(scheme, wind, 22), LAWS[law], "output.series_every=1")
    assert speed(160, 16) == pytest.approx(bramson(16, 22), rel=0.01)
    assert row["c.mean"] == pytest.approx(0.533, rel=0.01)


@pytest.mark.parametrize(
    ("scheme", "precision"),
    [
        ("runge-kutta", "double"),
        ("runge-kutta", "single"),
        on_request("semi-lagrangian", "double"),
        ("semi-lagrangian", "single"),
        ("spectral", "double"),
    ],
)
def test_round_off_does_not_ignite_the_far_field(scheme, precision):
    text = front(scheme, 1, 50, length=320, refine=3, precision=precision)
    row = last_row(text, LAWS["reaction"], "output.series_every=5")
    assert speed(320, 35) == pytest.approx(bramson(35, 50), rel=0.01)
    assert abs(row["c.minimum"]) < 1e-6 and row["c.mean"] < 0.62


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("wind", [0, 10])
def test_a_grid_too_coarse_for_the_front_ends_the_run(scheme, wind):
    result = batchelor(*run_arguments(front(scheme, wind, 30, refine=1), LAWS["reaction"]))
    assert result.returncode == 1 and "too coarse for its front" in message(result)


SLAB = "0.5*(tanh(x - 75) - tanh(x - 85))"


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_front_may_run_into_any_unstable_state(scheme):
    def burnt(source, initial, unburnt):
        text = front(scheme, 1, 30, source=source, initial=formula(initial), precision="single")
        return abs(last_row(text)["c.mean"] - unburnt)

    plain = burnt("theta*(1 - theta)", SLAB, 0)
    for state in [
        ("-theta*(1 - theta)", f"1 - {SLAB}", 1),
        ("(theta - 293)*(294 - theta)", f"293 + {SLAB}", 293),
    ]:
        assert burnt(*state) == pytest.approx(plain, rel=0.005), state


def test_the_ripples_of_a_sharp_spectral_field_do_not_ignite():
    rows = [
        last_row(front(scheme, 1, 20, refine=6, initial=formula("step(5 - abs(x - 80))")), law)
        for scheme, law in [("spectral", LAWS["reaction"]), ("runge-kutta", LAWS["formula"])]
    ]
    assert rows[0]["c.mean"] == pytest.approx(rows[1]["c.mean"], rel=0.01)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("source", "lowest"),
    [("theta", -1e-3 * np.exp(4)), ("theta - theta^3", -((1 + 999999 * np.exp(-8)) ** -0.5))],
)
def test_a_negative_background_is_not_taken_for_noise(scheme, source, lowest):
    text = front(scheme, 0, 4, source=source, initial=formula(f"{SLAB} - 1e-3"))
    assert last_row(text)["c.minimum"] == pytest.approx(lowest, rel=0.005)


def two_sided(scheme, refine):
    initial = formula("(x - 159)/4*exp(-(x - 160)^2/16)")
    return front(scheme, 1, 50, 320, refine, source="theta - theta^3", initial=initial)


@pytest.mark.parametrize(
    ("scheme", "refine", "cause"),
    [
        ("runge-kutta", 1, "too coarse for its front"),
        ("semi-lagrangian", 1, "too coarse for its front"),
        ("spectral", 3, "would ignite the rest of the box"),
        on_request("spectral", 6, "would ignite the rest of the box"),
    ],
)
def test_fronts_on_both_sides_that_cannot_be_right_end_the_run(scheme, refine, cause):
    result = batchelor(*run_arguments(two_sided(scheme, refine)))
    assert result.returncode == 1 and cause in message(result)


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_round_off_does_not_ignite_a_state_with_fronts_on_both_sides(scheme):
    run(two_sided(scheme, 3), "output.series_every=5")
    found = series()
    late = found["time"] > 35
    burnt = 320 * (found["c.variance"] + found["c.mean"] ** 2)[late]
    assert np.polyfit(found["time"][late], burnt, 1)[0] / 2 == pytest.approx(bramson(35, 50), 0.01)


def test_a_small_share_of_the_box_may_not_ignite_either():
    initial = formula("tanh((x - 320)/2)*(1 + tanh((220 - abs(x - 320))/2))/2")
    text = front("spectral", 0, 42, 640, source="theta - theta^3", initial=initial)
    result = batchelor(*run_arguments(text))
    assert result.returncode == 1 and "would ignite" in message(result)


@pytest.mark.parametrize(("amplitude", "end"), [(1, 25), (1e-4, 10)])
def test_spectral_fronts_on_both_sides_may_cross_a_small_box(amplitude, end):
    initial = formula(f"{amplitude}*(x - 40)/4*exp(-(x - 40)^2/16)")
    rows = [
        last_row(front(scheme, 0, end, 80, 5, source="theta - theta^3", initial=initial))
        for scheme in ["spectral", "runge-kutta"]
    ]
    assert rows[0]["c.variance"] == pytest.approx(rows[1]["c.variance"], rel=0.002)
