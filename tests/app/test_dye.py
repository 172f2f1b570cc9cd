"""In long steps a released dye keeps its mass, and its bounds if it is given any."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    OUT,
    UNBROKEN,
    assert_as_if_unbroken,
    batchelor,
    checkpoint,
    checkpoint_steps,
    message,
    refusal,
    run,
    run_arguments,
    series,
)

FIRST = Path("first")
BOUNDS = ["scalars.dye.lower_bound=0", "scalars.dye.upper_bound=1"]

# The blob's radius is the Kolmogorov scale. The odd `refine` makes a block of one of three ranks
# begin between two nodes of the weights.
BLOB = """
    grid.points = [10, 10, 8]
    time = { end = 1000, max_steps = 40 }
    output = { series_every = 1, statistics_interval = "none" }
    [flow]
    viscosity = 0.12
    initial = { kind = "random", peak_wavenumber = 1.5 }
    forcing = { kind = "constant-power", power = 0.1, max_wavenumber = 1.8 }
    [scalars.dye]
    schmidt = 12
    refine = 3
    scheme = "semi-lagrangian"
    initial = { kind = "blob", radius = 0.36, amplitude = 0.999, centre = [0.3, 2, 4] }
"""


def theta_at(step: int, directory: Path = OUT) -> np.ndarray:
    with h5py.File(checkpoint(step, directory)) as file:
        return file["scalars/dye/theta"][()].astype(float)


def last_theta(directory: Path = OUT) -> np.ndarray:
    return theta_at(checkpoint_steps(directory)[-1], directory)


def drift(mean: np.ndarray) -> float:
    return np.abs(mean / mean[0] - 1).max()


@pytest.mark.parametrize("bounds", [[], BOUNDS])
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-12), ("single", 1e-6)])
def test_a_blob_keeps_its_mass_until_it_is_mixed(precision, tolerance, bounds) -> None:
    run(BLOB, f"scalars.dye.precision={precision}", "time.max_steps=200", *bounds)
    found = series()
    assert drift(found["dye.mean"]) < tolerance
    assert last_theta().mean() == pytest.approx(
        0.999 * (0.36 / np.sqrt(2 * np.pi)) ** 3, rel=max(tolerance, 1e-9), abs=0
    )
    assert found["dye.variance"][-1] < 1e-3 * found["dye.variance"][0]


@pytest.mark.parametrize("bounds", [[], BOUNDS])
def test_the_mass_is_put_back_alike_on_any_ranks_and_across_a_restart(bounds) -> None:
    flags = ["time.max_steps=12", *bounds]
    run(BLOB, *flags, "--output", str(FIRST))
    cut = "parallel.layout=[3, 1, 1]" if bounds else "parallel.layout=[1, 3, 1]"
    run(BLOB, *flags, cut, "--output", str(UNBROKEN), ranks=3)
    np.testing.assert_allclose(last_theta(UNBROKEN), last_theta(FIRST), rtol=0, atol=1e-13)
    run(BLOB, *flags, cut, "time.max_steps=5", ranks=3)
    run(BLOB, *flags, cut, ranks=3)
    assert_as_if_unbroken(12)
    assert drift(series()["dye.mean"]) < 1e-12


def test_clean_fluid_stays_clean() -> None:
    run(BLOB, "scalars.dye.refine=6", "scalars.dye.initial.radius=0.25", "time.max_steps=3")
    assert np.median(np.abs(last_theta())) < 1e-12


def test_a_source_adds_just_what_the_budget_books() -> None:
    source = "exp(-4*((x - 3)^2 + (y - 3)^2 + (z - 3)^2)) - 0.3*theta"
    run(BLOB, f'scalars.dye.source="{source}"')
    found = series()
    assert np.abs(found["dye.mean_residual"]).max() < 1e-12 * found["dye.mean"].max()
    # The mean relaxes to the source's over 0.3, whatever the flow does.
    steady = (np.pi / 4) ** 1.5 / (2 * np.pi) ** 3 / 0.3
    exact = steady + (found["dye.mean"][0] - steady) * np.exp(-0.3 * found["time"])
    np.testing.assert_allclose(found["dye.mean"], exact, rtol=5e-3)


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-12), ("single", 1e-6)])
def test_a_fast_reaction_keeps_the_difference_of_its_reactants(precision, tolerance) -> None:
    other = f'schmidt = 12, refine = 3, precision = "{precision}", lower_bound = 0'
    blob = 'initial = { kind = "blob", radius = 0.8, amplitude = 0.3, centre = [1, 2.5, 4] }'
    reaction = 'reactions.fast={ kind = "binary", rate = 1000, reactants = ["dye", "other"] }'
    run(
        BLOB, f"scalars.dye.precision={precision}", f"scalars.other={{ {other}, {blob} }}", reaction
    )
    found = series()
    assert drift(found["other.mean"] - found["dye.mean"]) < tolerance
    assert found["dye.mean"][-1] < 0.5 * found["dye.mean"][0]


# What the passes lose must be put back before a reaction takes nearly all of the rest.
@pytest.mark.parametrize("bounds", [[], BOUNDS])
def test_a_fast_decay_leaves_the_exact_mean(bounds) -> None:
    decay = 'reactions.fast={ kind = "decay", rate = 200, scalar = "dye" }'
    run(BLOB, decay, "time.max_steps=5", *bounds)
    found = series()
    exact = found["dye.mean"][0] * np.exp(-200 * found["time"])
    assert exact[-1] < 1e-30
    np.testing.assert_allclose(found["dye.mean"], exact, rtol=1e-6)


@pytest.mark.parametrize(("precision", "rate"), [("double", 10_000), ("single", 3000)])
def test_a_reactant_may_be_used_up(precision, rate) -> None:
    other = f'schmidt = 4, refine = 3, precision = "{precision}"'
    plenty = 'initial = { kind = "sine", mean = 1, amplitude = 0.5 }'
    reaction = f'reactions.fast={{ kind = "binary", rate = {rate}, reactants = ["dye", "other"] }}'
    flags = [f"scalars.dye.precision={precision}", f"scalars.other={{ {other}, {plenty} }}"]
    run(BLOB, *flags, reaction, "time.max_steps=10")
    found = series()
    assert abs(found["dye.mean"][-1]) < 1e-30
    assert found["other.mean"][-1] == pytest.approx(1 - found["dye.mean"][0], abs=1e-6)


def test_a_bound_does_not_hide_a_front_that_is_too_thin() -> None:
    deck = """
        grid = { points = [64, 4, 4], length = [25.6, 1.6, 1.6] }
        time = { end = 8, max_dt = 0.05 }
        flow = { viscosity = 0.02, initial = { kind = "formula", u = "0.5" } }
        reactions.growth = { kind = "fisher-kpp", rate = 5, scalar = "dye" }
        [scalars.dye]
        schmidt = 1
        refine = 2
        lower_bound = 0
        initial = { kind = "slab", axis = "x", thickness = 2, edge = 0.3 }
    """
    result = batchelor(*run_arguments(deck))
    assert result.returncode == 1 and "too coarse for its front" in result.stderr


def test_a_late_copy_of_a_dye_with_ripples_is_brought_within_its_bound() -> None:
    copy = 'schmidt = 12, refine = 3, lower_bound = 0, initial = { kind = "copy", of = "dye" }'
    run(BLOB, f"scalars.late={{ {copy}, start_time = 1 }}", "time.end=1")
    with h5py.File(checkpoint(checkpoint_steps()[-1])) as file:
        dye, late = (file[f"scalars/{name}/theta"][()] for name in ["dye", "late"])
    assert dye.min() < -1e-5 and late.min() >= 0
    assert late.mean() == pytest.approx(dye.mean(), rel=1e-12)


def test_a_single_precision_flow_with_a_turning_wind_resumes_bit_for_bit() -> None:
    wind = 'flow.initial={ kind = "formula", u = "2 + 0.3*sin(y)*cos(z)", w = "0.3*sin(x + y)" }'
    flags = [wind, "flow.precision=single", "flow.rotation=[0, 0, 1]", 'flow.forcing={kind="none"}']
    run(BLOB, *flags, "time.max_steps=8", "--output", str(UNBROKEN))
    run(BLOB, *flags, "time.max_steps=4")
    run(BLOB, *flags, "time.max_steps=8")
    assert_as_if_unbroken(8)


# The upper bound is not a float. The fronts are too thin for the grid, unless it adapts.
@pytest.mark.parametrize(
    "grid",
    [
        ["scalars.dye.precision=single"],
        ["scalars.dye.refine=auto", "scalars.dye.initial_refine=10"],
    ],
)
def test_no_point_passes_the_bounds_and_the_budget_shows_their_cost(grid) -> None:
    fronts = 'scalars.dye.initial={ kind = "slab", edge = 0.12, amplitude = 0.7 }'
    flags = [fronts, "scalars.dye.schmidt=40", "time.max_steps=8", *grid]
    flags += ["time.dt=0.1", "checkpoint.interval=0.1"]
    run(BLOB, *flags, "--output", str(FIRST))
    assert last_theta(FIRST).min() < -1e-4 and last_theta(FIRST).max() > 0.7001
    run(BLOB, *flags, "scalars.dye.lower_bound=0", "scalars.dye.upper_bound=0.7")
    found, unbounded = series(), series(FIRST)
    assert len(checkpoint_steps()) == 8
    for step in checkpoint_steps():
        assert theta_at(step).min() >= 0 and theta_at(step).max() <= 0.7
    assert found["dye.variance_by_bounds"][-1] < 0
    if "dye.variance_by_regridding" in found:
        assert len(set(found["dye.refine"])) > 1
        return
    # In the first step the two runs differ only by the bounds.
    lost = found["dye.variance"][1] - unbounded["dye.variance"][1]
    assert found["dye.variance_by_bounds"][1] == pytest.approx(lost, rel=0.02)


def test_bounds_do_not_hide_a_coarse_grid() -> None:
    result = batchelor(*run_arguments(BLOB, "scalars.dye.schmidt=1000", *BOUNDS))
    assert result.returncode == 0 and "the variance that its bounds have removed" in result.stderr


def test_a_source_that_fills_the_bounds_ends_the_run() -> None:
    result = batchelor(*run_arguments(BLOB, 'scalars.dye.source="1"', *BOUNDS))
    assert result.returncode == 1
    assert "cannot keep both its mass and its upper_bound of 1" in message(result)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["lower_bound=1", "upper_bound=0"], "upper_bound: it must be above lower_bound"),
        (["lower_bound=0", "mean_gradient=[0, 0, 1]"], "a mean_gradient has no bounds"),
        (["upper_bound=1", "scheme=runge-kutta"], 'only scheme = "semi-lagrangian" keeps bounds'),
        (["upper_bound=0.5"], "upper_bound: the first field must lie within the bounds"),
        (["lower_bound=0.01", "start_time=5"], "the first field must lie within the bounds"),
    ],
)
def test_bad_bounds_are_refused(flags, words) -> None:
    assert words in refusal(BLOB, *(f"scalars.dye.{flag}" for flag in flags))


LINEAR = """
    grid = { points = [16, 4, 24], length = [6.283185307179586, 1.6, 6.283185307179586] }
    flow = { viscosity = 1e-6, initial = { kind = "formula", u = "0", v = "0", w = "0" } }
    output.statistics_interval = "none"
    [scalars.dye]
    scheme = "semi-lagrangian"
    initial = { kind = "blob", centre = [3.141592653589793, 0.8, 3.141592653589793] }
"""


# Both flows are steady, and linear near the middle of the box. The covariance C of a Gaussian in
# the velocity A x follows dC/dt = A C + C Aᵀ + 2κ I.
@pytest.mark.parametrize(
    ("u", "w", "gradient", "radius", "refine", "end"),
    [
        ("-4*sin(z)/3 - sin(2*z)/6", "0", [[0, 0, 1], [0, 0, 0], [0, 0, 0]], 0.15, 5, 1.5),
        ("sin(x)*cos(z)", "-cos(x)*sin(z)", [[1, 0, 0], [0, 0, 0], [0, 0, -1]], 0.05, 14, 0.4),
    ],
)
def test_a_gaussian_follows_its_exact_solution(u, w, gradient, radius, refine, end) -> None:
    kappa = radius**2 / 10
    dye = [f"schmidt={1e-6 / kappa}", f"refine={refine}", f"initial.radius={radius}"]
    flow = [f'flow.initial.u="{u}"', f'flow.initial.w="{w}"', f"time.end={end}"]
    run(LINEAR, *flow, *(f"scalars.dye.{flag}" for flag in dye))
    covariance, a = radius**2 * np.eye(3), np.array(gradient)
    for _ in range(20000):
        covariance += end / 20000 * (a @ covariance + covariance @ a.T + 2 * kappa * np.eye(3))
    found = last_theta()
    sides = [2 * np.pi, 1.6, 2 * np.pi]
    z, y, x = np.ix_(
        *((np.arange(n) / n - 0.5) * side for n, side in zip(found.shape, sides, strict=True))
    )
    p = np.linalg.inv(covariance)
    form = p[0, 0] * x**2 + p[1, 1] * y**2 + p[2, 2] * z**2 + 2 * p[0, 2] * x * z
    peak = radius**3 / np.sqrt(np.linalg.det(covariance))
    assert np.abs(found - peak * np.exp(-form / 2)).max() < 0.005 * peak
