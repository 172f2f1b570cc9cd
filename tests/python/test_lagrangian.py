"""The package and the report, on accelerations, pairs and deformations."""

import numpy as np
import pytest
from reports import gather_plots
from solver import simulate

from batchelor import Run
from batchelor._window import Window
from batchelor.report.study import Study

# u = exp(-νt) (sin z, cos z, 0), which carries each tracer along a straight line.
SHEAR = """
    grid.points = [4, 4, 64]
    flow = { viscosity = 0.1, initial = { kind = "abc", a = 1, b = 0, c = 0 } }
    scalars.dye = { schmidt = 9, refine = 1, initial = { kind = "sine", mode = [0, 0, 1] } }
    time = { end = 1, dt = 0.05 }
    output = { tracer_interval = 0.25, series_every = 5 }
    [tracers]
    count = 402
    initial = { kind = "pairs", separations = [0.1, 1] }
    record_acceleration = true
    record_scalar_gradients = true
    record_deformation = true
    [particles.late]
    count = 7
    response_time = 1
    gravity = [0, 0, -0.1]
    start_time = 1
    record_acceleration = true
"""
TIME = np.linspace(0, 1, 5)
DECAY = np.exp(-0.1 * TIME)
SHEARED = (1 - DECAY) / 0.1


@pytest.fixture(scope="module")
def shear(tmp_path_factory):
    return Run(simulate(SHEAR, tmp_path_factory.mktemp("lagrangian") / "shear"))


def test_what_is_recorded_is_labelled(shear):
    last = shear.tracers(identities=[5, 2]).isel(time=-1)
    z = last.position.sel(axis="z").values
    assert last.acceleration.values == pytest.approx(-0.1 * last.velocity.values, abs=1e-12)
    gradient = last["dye.gradient"].sel(axis="z").values
    assert gradient == pytest.approx(np.cos(z) * np.exp(-0.1 / 9), abs=1e-7)
    terms = np.exp(last.log_stretch) * last.stretch_direction.sel(axis="x")
    dx_by_dz = (terms * last.initial_direction.sel(axis="z")).sum("stretch")
    assert dx_by_dz.values == pytest.approx(np.cos(z) * SHEARED[-1], abs=2e-5)
    late = shear.particles("late")
    assert late.fluid_acceleration.values == pytest.approx(-0.1 * late.velocity.values, abs=1e-12)


def test_the_figures_have_the_exact_statistics(shear):
    with np.errstate(divide="ignore", invalid="ignore"):
        plots = gather_plots(Study([Window(shear)]), "acceleration", "pair-dispersion", "lyapunov")
    found = {(p.name, c.label): c.columns() for f in plots for p in f.panels for c in p.curves}
    z = shear.tracers(end=0).position.sel(axis="z").values[0]

    spread = (np.sin(z).var() + np.cos(z).var()) / 3
    assert found["variance", "tracers"][1] == pytest.approx(0.1 * spread / DECAY, rel=1e-5)
    x, density, _ = found["pdf", "tracers"]
    assert density * np.gradient(x) @ np.stack([x**0, x**2], 1) == pytest.approx(1, rel=0.03)
    assert density[x == 0] > 1 / 3 / 0.2  # w is zero, and the middle bin is 0.2 wide
    assert ("pdf", "late") not in found  # they have only just started, so they fall as one

    for turn, separation in enumerate([0.1, 1]):
        squared = np.mean(2 - 2 * np.cos(z[2 * turn + 1 :: 4] - z[2 * turn :: 4]))
        label = f"tracers, r₀ = {separation}"
        assert found["dispersion", label][1] == pytest.approx(squared * SHEARED**2, rel=1e-4)
        ballistic = found["dispersion", f"{label}, ballistic"][1]
        assert ballistic == pytest.approx(squared * TIME**2, rel=1e-4)

    rate = np.diff(np.arcsinh(SHEARED / 2)) / 0.25
    for number, sign in enumerate([1, 0, -1], 1):
        label = f"tracers, i = {number}"
        assert found["exponent", label][1] == pytest.approx(sign * rate, abs=1e-5)
        in_kolmogorov_times = sign * rate / np.sqrt(DECAY[1:] * DECAY[:-1])
        assert found["scaled_exponent", label][1] == pytest.approx(in_kolmogorov_times, abs=1e-3)
