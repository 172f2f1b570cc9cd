"""What a run and `check` say of resolution, and the scales that it is judged by."""

import re

import h5py
import numpy as np
import pytest
from program import batchelor, datasets, run, run_arguments, sample, series

FROM_FILE = """
    grid.points = [32, 32, 4]
    flow = { viscosity = 0.08, initial = { kind = "file", path = "start.h5" } }
    scalars.dye = { schmidt = 1, initial = { kind = "sine" } }
    time.end = 1
"""
FORCED = """
    grid.points = 8
    scalars.dye = { schmidt = 1, refine = 1, mean_gradient = [0, 0, 1] }
    time.end = 2
    output.series_every = 1
    [flow]
    viscosity = 0.3
    initial = { kind = "random", energy = 0.1 }
    forcing = { kind = "constant-power", power = 0.1 }
"""


def write_velocity(points, formula):
    z, y, x = np.meshgrid(*(np.arange(n) * 2 * np.pi / n for n in points[::-1]), indexing="ij")
    with h5py.File("start.h5", "w") as file:
        for name, values in zip("uvw", formula(x, y, z), strict=True):
            file[f"velocity/{name}"] = values


def cells(x, y, z):
    return np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * z


def warnings_of(deck, *flags, command="run"):
    arguments = run_arguments(deck, *flags, "--overwrite")
    if command == "check":
        arguments = ["check", "case.toml", *arguments[4:-1]]
    result = batchelor(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stderr


def advised(key, text):
    return re.search(rf"{key} = (\d+) would do", text)[1]


@pytest.mark.parametrize("viscosity", [0.08, 0.001])
def test_a_resolved_two_dimensional_flow_gets_no_warning(viscosity):
    write_velocity((32, 32, 4), cells)
    assert warnings_of(FROM_FILE, f"flow.viscosity={viscosity}") == ""
    found = series()
    assert found["energy"][-1] == pytest.approx(0.25 * np.exp(-4 * viscosity), rel=1e-9)
    assert found["varying_axes"][-1] == 2
    assert found["kmax_eta"][0] == pytest.approx(32 / 3 * np.sqrt(viscosity))


def test_a_two_dimensional_flow_that_fills_its_grid_is_warned_of():
    write_velocity((32, 32, 4), lambda x, y, z: (np.sin(9 * y) + np.cos(y), np.sin(8 * x), 0 * z))
    text = warnings_of(FROM_FILE, "flow.viscosity=0.001", "time.end=0")
    assert re.search(r"the flow is under-resolved.*grid.points = \[\d+, \d+, 4\]", text)
    assert series()["enstrophy_tail"][0] == pytest.approx(145 / 146)


@pytest.mark.parametrize(
    "initial",
    [
        '{ kind = "double-delta", smoothing = 0.15 }',
        '{ kind = "slab", edge = 0.15 }',
        '{ kind = "blob", radius = 0.2 }',
    ],
)
@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_a_sharp_front_is_warned_of_and_the_advice_is_enough(initial, scheme):
    flags = [f"scalars.dye.initial={initial}", f"scalars.dye.scheme={scheme}", "time.max_steps=2"]
    flags += ["output.budgets=false"]
    text = warnings_of(FORCED, *flags)
    assert "scalar dye is under-resolved: its grid error is" in text
    assert series()["dye.kmax_eta_b"].min() > 1.5
    assert "fronts" in warnings_of(FORCED, *flags, command="check")
    assert warnings_of(FORCED, *flags, f"scalars.dye.refine={advised('refine', text)}") == ""


def test_advice_holds_when_the_flow_has_spun_up():
    flags = [
        "flow.viscosity=0.1",
        "scalars.dye.schmidt=3",
        "flow.initial.energy=0.02",
        "time.end=6",
    ]
    for command in ("run", "check"):
        points = advised("grid.points", warnings_of(FORCED, *flags, command=command))
        finer = [*flags, f"grid.points={points}"]
        refine = advised("refine", warnings_of(FORCED, *finer, command=command))
        assert warnings_of(FORCED, *finer, f"scalars.dye.refine={refine}") == ""


def test_check_is_silent_on_a_resolved_deck_and_warns_of_a_low_max_refine():
    assert warnings_of(FORCED, command="check") == ""
    flags = ["scalars.dye.schmidt=100", "scalars.dye.refine=auto", "scalars.dye.max_refine=2"]
    # eta = (0.3^3 / 0.1)^(1/4) = 0.721, and 8 refine pi / (2 pi) eta / 10 = 2 at refine 6.9.
    assert "max_refine = 7 would do" in warnings_of(FORCED, *flags, command="check")


def test_a_mean_flow_does_not_enter_the_scales():
    def vortex(x, y, z):
        u, v, w = cells(x, y, z)
        return 3 + u * np.cos(z), v * np.cos(z), w - 4

    write_velocity((16, 16, 16), vortex)
    run(FROM_FILE, "grid.points=16", "time.end=0")
    found = {name: values[0] for name, values in series().items()}
    # The vortex has E = 1/8 at k^2 = 3, and the sine has chi / variance = 2 kappa.
    assert found["energy"] == pytest.approx(12.5 + 1 / 8)
    assert found["fluctuation_energy"] == pytest.approx(1 / 8)
    assert found["taylor_scale"] == pytest.approx(np.sqrt(5 / 3))
    assert found["taylor_reynolds"] == pytest.approx(np.sqrt(5 / 36) / 0.08)
    assert found["integral_scale"] == pytest.approx(0.75 * np.pi / np.sqrt(3))
    assert found["dye.time_scale_ratio"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_ratios_of_round_off_are_undefined(precision):
    write_velocity((32, 32, 4), cells)
    slab = 'scalars.dye.initial={ kind = "slab", axis = "x", edge = 0.5 }'
    flags = [slab, f"scalars.dye.precision={precision}", "output.statistics_interval=1"]
    run(FROM_FILE, *flags, "time.end=0", ranks=3)
    found = datasets(sample(0))
    for name in ("gradient_flatness", "gradient_skewness", "mixed_skewness"):
        assert np.isnan(found[f"scalars/dye/{name}"]).tolist() == [False, True, True]
