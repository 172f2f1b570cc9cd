"""The fused transforms and the FFT library's give the same flow, and a run may change them."""

import shutil

import numpy as np
import pytest
from program import OUT, checkpoint, datasets, on_request, refusal, run, sample, series

FUSED, LIBRARY = 'parallel.transforms="fused"', 'parallel.transforms="library"'

ALONE = """
    grid = { points = [24, 20, 28], length = [5, 4, 7] }
    time = { end = 100, max_steps = 20 }
    output = { series_every = 3, statistics_interval = 50, statistics = ["spectra", "moments"] }
    [flow]
    viscosity = 0.03
    initial = { kind = "random" }
    forcing = { kind = "frozen-shells" }
"""

# Everything that uses the flow's transform or its workspace between two stages.
COUPLED = f"""{ALONE}
    body_force = ["0.1*sin(2*pi*z/7)*cos(t)", "0", "0"]
    [scalars.heat]
    schmidt = 0.5
    scheme = "spectral"
    mean_gradient = [0.3, 0, 1]
    buoyancy = [0, 0, 1]
    [scalars.late]
    schmidt = 1
    scheme = "spectral"
    start_time = 0.2
    source = "1 - theta"
    initial = {{ kind = "sine" }}
    [scalars.salt]
    schmidt = 1
    mean_gradient = [0, 1, 0]
    buoyancy = [0.2, 0, 0]
    [tracers]
    count = 5
"""

# Its trajectories come from the velocity at the start, the middle and the end of each step.
LONG = f"""{ALONE}
    [scalars.dye]
    schmidt = 4
    refine = 2
    scheme = "semi-lagrangian"
    mean_gradient = [0, 0, 1]
    initial = {{ kind = "sine" }}
"""


def results(step=20):
    found = datasets(checkpoint(step)) | {f"sample/{k}": v for k, v in datasets(sample(0)).items()}
    found |= {name: series()[name] for name in ("time", "energy", "dissipation", "cfl")}
    shutil.rmtree(OUT)
    return found


def assert_agree(found, expected):
    assert list(found) == list(expected)
    for name, values in expected.items():
        if values.dtype.kind == "f" and "gradient_moments" not in name:
            scale = max(1, np.nanmax(abs(values), initial=0))
            np.testing.assert_allclose(found[name], values, 0, 1e-13 * scale, err_msg=name)


@pytest.mark.parametrize(
    ("deck", "dealias"),
    [
        (ALONE, "two-thirds"),
        on_request(ALONE, "phase-shift"),
        on_request(COUPLED, "two-thirds"),
        (COUPLED, "phase-shift"),
    ],
    ids={ALONE: "alone", COUPLED: "coupled"}.get,
)
def test_the_two_paths_agree_after_twenty_steps(deck, dealias):
    rule = f'flow.dealias="{dealias}"'
    assert "transforms the FFT library's, since the deck asks" in run(deck, rule, LIBRARY)
    expected = results()
    for ranks in (1, 3):
        assert "transforms fused\n" in run(deck, rule, FUSED, ranks=ranks)
        assert_agree(results(), expected)


def test_the_two_paths_carry_a_scalar_alike_in_long_steps():
    run(LONG, "time.max_steps=4", LIBRARY)
    expected = results(4)
    assert np.ptp(expected["scalars/dye/theta"]) > 1
    for ranks in (1, 3):
        assert "transforms fused\n" in run(LONG, "time.max_steps=4", FUSED, ranks=ranks)
        assert_agree(results(4), expected)


def test_a_restart_may_change_the_path():
    run(COUPLED, LIBRARY)
    expected = results()
    run(COUPLED, FUSED, "time.max_steps=6")
    run(COUPLED, LIBRARY, "time.max_steps=12", ranks=2)
    run(COUPLED, FUSED)
    assert_agree(results(), expected)


@pytest.mark.parametrize("deck", [ALONE, COUPLED], ids=["alone", "coupled"])
def test_a_fused_run_resumes_bit_for_bit(deck):
    run(deck, FUSED)
    expected = results()
    run(deck, FUSED, "time.max_steps=9")
    run(deck, FUSED)
    found = results()
    assert [name for name in expected if found[name].tobytes() != expected[name].tobytes()] == []


@pytest.mark.parametrize(
    ("points", "line"),
    [
        ("[32,48,40]", "transforms fused"),
        ("[32,44,32]", "since 44 is not twice a product of 2, 3, 5 and 7"),
        ("[32,32,16]", "since an axis has fewer than 32 points"),
    ],
)
def test_the_log_says_which_path_a_grid_takes(points, line):
    assert line in run(ALONE, f"grid.points={points}", "time.max_steps=1")


def test_fused_transforms_that_cannot_serve_are_refused():
    assert "parallel.transforms" in refusal(ALONE, FUSED, "grid.points=22")
