"""A fixed step that is too long is refused, or ends the run before anything wrong is kept."""

import re

import numpy as np
import pytest
from program import (
    OUT,
    batchelor,
    checkpoint,
    checkpoint_steps,
    datasets,
    message,
    refusal,
    run,
    run_arguments,
    series,
)

STILL = """
    grid.points = 16
    flow = { viscosity = 0.08, initial = { kind = "rest" } }
    scalars.T = { schmidt = 0.01, initial = { kind = "sine" } }
    time = { end = 0.3, dt = 0.01 }
"""
# The flow is steady but for its slow decay, and its largest |u| + |v| + |w| is about 4.2.
SWEPT = """
    grid.points = 8
    flow = { viscosity = 0.002, initial = { kind = "abc" } }
    scalars.T = { schmidt = 1, refine = 2, initial = { kind = "random" } }
    time = { end = 20, dt = 0.25 }
    checkpoint.interval = 0.2
"""
SLOW = ["scalars.T.schmidt=100", "time.dt=0.5", "time.end=2"]
DECAY = 'reactions.r={ kind = "decay", scalar = "T", rate = 10 }'
STRATIFIED = ["scalars.T.buoyancy=[0, 0, 8]", "scalars.T.mean_gradient=[0, 0, 8]"]


def advice(text: str) -> str:
    return "time.dt=" + re.search(r"time\.dt = (\S+) would do", text)[1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        # The limit is 4.657 / (8 (88 / 9) 3 / (2 pi / 16)^2).
        ([], "the diffusion of scalar T is 0.00306"),
        (["scalars.T.start_time=0.2"], "the diffusion of scalar T"),
        (["scalars.T.scheme=semi-lagrangian"], "the diffusion of scalar T is 0.00289"),
        ([*SLOW, DECAY], "the reactions of scalar T"),
        ([*SLOW, "flow.rotation=[0, 3, 4]"], "the limit for waves is 0.334"),
        ([*SLOW, *STRATIFIED], "the limit for waves is 0.417"),
    ],
)
def test_a_step_past_a_limit_of_the_deck_is_refused_with_one_that_works(flags, cause):
    text = refusal(STILL, *flags)
    assert "time.dt" in text and cause in text
    sets = run_arguments(STILL, *flags)[4:]
    checked = batchelor("check", "case.toml", *sets)
    assert checked.returncode == 2 and cause in message(checked)
    run(STILL, *flags, advice(text))
    assert series()["T.variance"].max() <= 0.5 + 1e-12


def test_the_advised_step_gives_the_exact_decay():
    run(STILL, advice(refusal(STILL)))
    assert series()["T.variance"][-1] == pytest.approx(0.5 * np.exp(-2 * 8 * 0.3), rel=1e-6)


def test_a_scalar_that_never_starts_sets_no_limit():
    run(STILL, "scalars.T.start_time=1")
    assert series()["step"][-1] == 30


@pytest.mark.parametrize(
    ("flags", "ranks"),
    [
        ([], 1),
        (["output.budgets=false"], 1),
        (["scalars.T.precision=single", "scalars.T.initial.mean=300"], 1),
        (["checkpoint.host_copy=never"], 3),
    ],
)
def test_a_run_that_goes_unstable_ends_before_it_keeps_that_state(flags, ranks):
    result = batchelor(*run_arguments(SWEPT, *flags), ranks=ranks)
    assert result.returncode == 1
    text = message(result)
    assert "unstable" in text and "variance of scalar T" in text
    assert "a finer grid would make that worse" in text
    step = int(re.search(r"at step (\d+)", text)[1])
    assert all(kept < step for kept in checkpoint_steps())
    for kept in checkpoint_steps():
        assert datasets(checkpoint(kept))["scalars/T/theta"].astype(float).var() < 1.02
    run(SWEPT, *flags, advice(text), "time.end=3", "--overwrite")
    assert np.all(np.diff(series()["T.variance"]) < 0)


def test_an_unstable_flow_is_named():
    flags = ["scalars={}", 'flow.initial={ kind = "random" }', "time.dt=4"]
    result = batchelor(*run_arguments(SWEPT, *flags))
    assert result.returncode == 1 and "the energy of the flow" in message(result)


@pytest.mark.parametrize(
    "flow",
    [
        ['flow.forcing={ kind = "constant-power", power = 1 }', "flow.initial.energy=1e-8"],
        [
            'flow.forcing={ kind = "stochastic", power = 1, correlation_time = 1 }',
            'flow.initial={ kind = "rest" }',
            "time.dt=2",
        ],
    ],
)
def test_a_weak_flow_that_is_forced_too_far_in_one_step_is_named(flow):
    flags = ["scalars={}", 'flow.initial={ kind = "random" }', "time.dt=0.01", *flow]
    result = batchelor(*run_arguments(SWEPT, *flags))
    assert result.returncode == 1 and "the energy of the flow" in message(result)
    assert checkpoint_steps() == []


def test_a_binary_reaction_that_is_too_fast_for_the_step_is_named():
    uniform = '{ schmidt = 100, initial = { kind = "sine", amplitude = 0, mean = %d } }'
    flags = [*SLOW, "time.end=0.5", f"scalars.T={uniform % 1}", f"scalars.B={uniform % 9}"]
    reaction = 'reactions.r={ kind = "binary", reactants = ["T", "B"], rate = 1.5 }'
    text = refusal(STILL, *flags, reaction)
    # 4.65 / (1.5 * 9 + 0.152), where the last is the shortest wave's rate of diffusion.
    assert "the limit for the reactions of scalar T is 0.341" in text
    late = ["scalars.T.start_time=0.5", "scalars.B.start_time=0.5", "time.end=2"]
    result = batchelor(*run_arguments(STILL, *flags, reaction, *late))
    assert result.returncode == 1 and "at step 1, a step of 0.5 is too long" in message(result)
    assert checkpoint_steps() == []
    run(STILL, *flags, reaction, advice(text), "--overwrite")
    assert series()["T.mean"][-1] == pytest.approx(8 / (9 * np.exp(6) - 1), rel=0.01)


@pytest.mark.parametrize("budgets", ["true", "false"])
def test_a_run_that_is_briefly_past_the_advective_limit_is_warned_and_goes_on(budgets):
    flags = ["flow.viscosity=0.1", "scalars.T.schmidt=2", "time.end=3", f"output.budgets={budgets}"]
    result = batchelor(*run_arguments(SWEPT, *flags, "time.dt=0.15"))
    assert result.returncode == 0
    assert result.stderr.count("times the advective limit") == 1
    assert ("T.variance_residual" in series()) == (budgets == "true")
    result = batchelor(*run_arguments(SWEPT, *flags, "time.dt=0.05", "--output", "short"))
    assert "advective" not in result.stderr
    expected = series(OUT.parents[1] / "short")["T.variance"][-1]
    assert series()["T.variance"][-1] == pytest.approx(expected, rel=0.005)
