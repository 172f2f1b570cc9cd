"""Buoyancy, reactions, tracers and grids that adapt, in one run."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from program import (
    COUPLED,
    DEVICE,
    OUT,
    SMALL,
    STIRRED,
    UNBROKEN,
    assert_as_if_unbroken,
    batchelor,
    checkpoint,
    datasets,
    differences,
    message,
    refusal,
    run,
    sample,
    series,
    step_file,
    steps_in,
    succeed,
)

INPUTS = Path(__file__).parents[2] / "inputs"
FIRST = Path("first")
COUPLING_COLUMN = re.compile(r"\.refine$|^tracer_count$|_by_(buoyancy|reaction|regridding)$")

# Tests name lines of this deck by number.
REACTING = """\
grid.points = 8
flow = { viscosity = 0.05, initial.kind = "taylor-green" }
time.end = 0.1
[scalars]
a = { schmidt = 1, refine = 1 }
b = { schmidt = 1 }
fine = { schmidt = 1, refine = 2 }
sloped = { schmidt = 1, mean_gradient = [0, 0, 1] }
free = { schmidt = 1, refine = "auto", max_refine = 2 }
freer = { schmidt = 1, refine = "auto", max_refine = 3 }
[reactions.burn]
kind = "binary"
reactants = ["a", "b"]
rate = 2
"""


@pytest.fixture(scope="module")
def coupled_run(tmp_path_factory: pytest.TempPathFactory) -> Path:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("coupled"))
        run(COUPLED)
        return OUT.absolute()


@pytest.fixture
def unbroken(coupled_run: Path, in_empty_directory: None) -> dict[str, np.ndarray]:
    """The series of COUPLED on one rank, whose results are in UNBROKEN."""
    shutil.copytree(coupled_run, UNBROKEN)
    return series(UNBROKEN)


def regrid_steps(log: str) -> set[int]:
    return {int(step) for step in re.findall(r"^regridded .* at step (\d+),", log, re.MULTILINE)}


@pytest.mark.usefixtures("unbroken")
@pytest.mark.parametrize(("stop", "host_copy"), [(4, "never"), (7, "always")])
def test_resuming_between_regrids_gives_the_same_bits(stop: int, host_copy: str) -> None:
    copying = f"checkpoint.host_copy={host_copy}"
    assert 4 in regrid_steps(run(COUPLED, copying, f"time.max_steps={stop}"))
    assert regrid_steps(run(COUPLED, copying))
    assert_as_if_unbroken(18)
    assert len(steps_in("tracers")) > 3


@pytest.mark.parametrize("flow_ranks", [0, 1])
def test_resuming_on_two_ranks_gives_the_same_bits(flow_ranks: int) -> None:
    flags = [f"parallel.flow_ranks={flow_ranks}", "scalars.b.precision=single"]
    run(COUPLED, *flags, "checkpoint.host_copy=never", "--output", str(UNBROKEN), ranks=2)
    assert regrid_steps(run(COUPLED, *flags, "time.max_steps=7", ranks=2))
    assert regrid_steps(run(COUPLED, *flags, "checkpoint.host_copy=always", ranks=2))
    assert_as_if_unbroken(18)


def test_resuming_on_other_ranks(unbroken: dict[str, np.ndarray]) -> None:
    run(COUPLED, "time.max_steps=7")
    run(COUPLED, ranks=2)
    last = steps_in("tracers", UNBROKEN)[-1]
    pairs = [(series(), unbroken)]
    for folder, step in [("checkpoints", 18), ("tracers", last)]:
        pairs.append(tuple(datasets(step_file(folder, step, root)) for root in (OUT, UNBROKEN)))
    for found, expected in pairs:
        assert list(found) == list(expected)
        for name in expected:
            np.testing.assert_allclose(found[name], expected[name], 1e-11, 1e-11, err_msg=name)


def test_only_the_parts_that_are_on_have_columns(unbroken: dict[str, np.ndarray]) -> None:
    expected = {"tracer_count", "energy_by_buoyancy"}
    for name in ["heat", "a", "b"]:
        expected |= {f"{name}.{c}" for c in ["refine", "variance_by_regridding"]}
    expected |= {f"{name}.{part}_by_reaction" for name in "ab" for part in ["mean", "variance"]}
    assert set(filter(COUPLING_COLUMN.search, unbroken)) == expected
    assert set(unbroken["tracer_count"]) == {23}
    run(SMALL)
    assert not list(filter(COUPLING_COLUMN.search, series()))

    for root, on in [(UNBROKEN, True), (OUT, False)]:
        phases = json.loads((root / "timing.json").read_text())["phases"]
        for name in ["buoyancy", "tracers", "regridding"]:
            assert (phases[name]["max"] > 0) == on, name


@pytest.mark.parametrize("content", ["energy", "heat.variance", "a.mean", "a.variance"])
def test_the_budgets_close_with_the_new_terms(
    unbroken: dict[str, np.ndarray], content: str
) -> None:
    terms = {name: column for name, column in unbroken.items() if name.startswith(f"{content}_by_")}
    residual = unbroken[content] - unbroken[content][0] - sum(terms.values())
    np.testing.assert_allclose(unbroken[f"{content}_residual"], residual, 0, 1e-14)
    # A term that was left out, or had the wrong sign, would be the residual's size.
    for name in filter(COUPLING_COLUMN.search, terms):
        assert np.abs(residual).max() < 0.2 * abs(terms[name][-1]), name
    assert np.abs(residual).max() < 1e-4 * max(abs(term[-1]) for term in terms.values())


@pytest.mark.usefixtures("unbroken")
def test_analyze_and_verify_read_the_checkpoint() -> None:
    step = steps_in("statistics", UNBROKEN)[1]
    run(COUPLED, f"time.max_steps={step}")
    assert "good  /restart/tracers/position" in succeed("verify", str(checkpoint(step))).stdout
    groups = "spectra,moments,pdfs,cuts,resolution,pairs"
    flags = ["--output", "after", "--device", DEVICE, "--statistics", groups]
    log = succeed("analyze", str(checkpoint(step)), *flags).stdout
    assert differences(sample(step, Path("after")), sample(step, UNBROKEN)) == []
    assert series()["heat.refine"][-1] == 2
    assert "heat: 16 x 12 x 16 points" in log


def test_from_adds_buoyancy_and_a_reaction() -> None:
    run(STIRRED, "time.max_steps=13", "--output", str(FIRST))
    added = ["scalars.early.buoyancy=[0, 0, 1]"]
    added.append('reactions.fade={ kind = "decay", scalar = "late", rate = 2 }')
    assert 'reactions.fade.kind was absent and is now "decay"' in refusal(
        STIRRED, *added, "--output", str(FIRST)
    )
    run(STIRRED, *added, "--from", str(checkpoint(13, FIRST)))
    new = series()
    decayed = series(FIRST)["late.mean"][-1] * np.exp(-2 * (new["time"] - new["time"][0]))
    np.testing.assert_allclose(new["late.mean"], decayed, 1e-4)
    assert new["energy_by_buoyancy"][0] == new["late.mean_by_reaction"][0] == 0
    assert np.abs(new["energy_residual"]).max() < 1e-4 * abs(new["energy_by_buoyancy"][-1])


def test_growth_that_from_adds_does_not_ignite_the_far_field() -> None:
    deck = """
    grid = { points = [240, 6, 6], length = [120, 6, 6] }
    flow = { viscosity = 0.5, initial = { kind = "rest" } }
    scalars.c = { schmidt = 1, initial = { kind = "slab", axis = "x", thickness = 5, edge = 1 } }
    time.end = 0.01
    """
    run(deck, "--output", str(FIRST))
    stirred = 'flow.forcing={ kind = "stochastic", power = 0.1, correlation_time = 1 }'
    growth = 'reactions.grow={ kind = "fisher-kpp", scalar = "c", rate = 1 }'
    start = step_file("checkpoints", steps_in("checkpoints", FIRST)[-1], FIRST)
    run(deck, stirred, growth, "time.end=4", "--from", str(start))
    theta = datasets(checkpoint(steps_in("checkpoints")[-1]))["scalars/c/theta"]
    assert series()["energy"][-1] > 0.01
    assert np.abs(theta[:, :, 0]).max() < 1e-15 and theta[:, :, 120].min() > 0.9


def test_a_reaction_waits_for_all_its_scalars() -> None:
    uniform = '{ kind = "sine", amplitude = 0, mean = 1 }'
    flags = [f"scalars.{name}.initial={uniform}" for name in "ab"]
    run(REACTING, *flags, "scalars.b.start_time=0.05", "time.dt=0.01", "output.series_every=1")
    found = series()
    expected = 1 / (1 + 2 * np.maximum(0, found["time"] - 0.05))
    np.testing.assert_allclose(found["a.mean"], expected, 1e-8)


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        ('"b"]', '"c"]', r':13: reactions\.burn\.reactants: there is no scalar named "c"'),
        ('"b"]', '"fine"]', r":13: .*reactants: .*different grids.*a has refine 1.*fine has .* 2"),
        ('"b"]', '"free"]', r':13: .*reactants: .*different grids.*free has refine "auto"'),
        ('"a", "b"', '"free", "freer"', r":13: .*different grids.*1 to 2.*1 to 3"),
        ('"b"]', '"sloped"]', r":13: reactions\.burn\.reactants: sloped has a mean gradient"),
        ('"b"]', '"a"]', r":13: reactions\.burn\.reactants: .*names a twice"),
        (', "b"]', "]", r":13: reactions\.burn\.reactants: must name 2 scalars, not 1"),
        ("rate = 2", 'rate = 2\nproduct = "c"', r":15: reactions\.burn\.product: .*no scalar"),
        ("rate = 2", 'rate = 2\nproduct = "fine"', r":15: .*\.product: .*different grids"),
        ("rate = 2", "rate = -2", r":14: reactions\.burn\.rate: must be at least 0"),
        ("rate = 2", "", r":11: reactions\.burn\.rate: required"),
        ('"binary"', '"kpp"', r":12: reactions\.burn\.kind: .*fisher-kpp"),
        ('"binary"', '"decay"\nscalar = "a"', r":14: reactions\.burn\.reactants: unknown key"),
        (
            '"binary"\nreactants = ["a", "b"]',
            '"fisher-kpp"\nscalar = "sloped"',
            r":13: reactions\.burn\.scalar: sloped has a mean gradient",
        ),
        ("mean_gradient = [0, 0, 1]", "buoyancy = 1", r":8: scalars\.sloped\.buoyancy: .*three"),
        ("max_refine = 2", "max_refine = 2, min_refine = 3", r":9: .*max_refine: .*at least 3"),
        ("max_refine = 2", "max_refine = 2, initial_refine = 3", r":9: .*\.initial_refine: .*2"),
        ("max_refine = 2", "max_refine = 2, refine_tolerance = 0", r":9: .*\.refine_tolerance: "),
        ("1, refine = 2", '1, refine = "on"', r':7: scalars\.fine\.refine: .* or "auto"'),
        ("rate = 2", "rate = 2\n[tracers]", r":15: tracers\.count: required"),
        ("rate = 2", "rate = 2\n[tracers]\ncount = 0", r":16: tracers\.count: .*at least 1"),
        ("rate = 2", "rate = 2\n[tracers]\ncount = 1e14", r":16: tracers\.count: .*of memory"),
    ],
)
def test_a_bad_deck_is_refused_by_line_and_key(good: str, bad: str, expected: str) -> None:
    assert REACTING.count(good) == 1
    assert re.search(r"case\.toml" + expected, refusal(REACTING.replace(good, bad)))


def test_check_and_many_ranks_refuse_a_bad_reaction_alike() -> None:
    text = refusal(REACTING.replace('"b"]', '"c"]'), ranks=2)
    result = batchelor("check", "case.toml")
    assert (result.returncode, message(result)) == (2, text)


def test_check_describes_the_parts_and_plans_for_the_finest_grids() -> None:
    Path("auto.toml").write_text(COUPLED)
    text = succeed("check", "auto.toml").stdout
    for line in [
        "heat: 24 x 18 x 24 points, Sc 2, buoyant; refine adapts between 1 and 3",
        "reaction   burn: a + b -> nothing, at rate 0.5",
        "tracers    23",
        "at first ",
    ]:
        assert line in text

    def plan(refine: str) -> dict:
        Path("plan.toml").write_text(COUPLED.replace('"auto"', refine))
        return json.loads(succeed("check", "plan.toml", "--json").stdout)

    adapting, coarsest, finest = plan('"auto"'), plan("1"), plan("3")
    at_start = adapting.pop("at_start")
    assert at_start == {key: coarsest[key] for key in ["device_bytes", "seconds_per_step"]}
    assert adapting == finest


def test_check_keeps_the_margin_that_a_grid_needs_to_be_refined() -> None:
    def plan(refine: str, *flags: str) -> dict:
        Path("plan.toml").write_text(COUPLED.replace('"auto"', refine))
        return json.loads(
            succeed("check", "plan.toml", "--json", "--set", "grid.points=256", *flags).stdout
        )

    just_enough = ["--gpu-memory", str(2 + 1.02 * plan("3")["device_bytes"] / 2**30)]
    assert plan("3", *just_enough)["fewest_ranks"] == 1
    assert plan('"auto"', *just_enough)["fewest_ranks"] == 2


def test_a_front_thinner_than_the_grid_gets_a_warning() -> None:
    Path("front.toml").write_text("""
        grid = { points = 8, length = 8 }
        flow = { viscosity = 1, initial = { kind = "rest" } }
        scalars.c = { schmidt = 1, refine = 1 }
        reactions.burn = { kind = "fisher-kpp", scalar = "c", rate = 1 }
        time.end = 1
    """)
    assert "reactions.burn.rate: a front is 1 thick" in succeed("check", "front.toml").stderr
    assert not succeed("check", "front.toml", "--set", "scalars.c.refine=2").stderr


@pytest.mark.parametrize(
    ("name", "flags", "column"),
    [
        ("adaptive", ["scalars.dye.max_refine=3"], "dye.refine"),
        ("salt-fingers", ["scalars.salt.max_refine=2", "grid.length=16"], "energy_by_buoyancy"),
        ("reaction", [], "p.mean_by_reaction"),
        ("tracers", ["tracers.start_time=0.01"], "tracer_count"),
    ],
)
def test_an_example_runs_on_a_small_grid(name: str, flags: list[str], column: str) -> None:
    deck = (INPUTS / f"{name}.toml").read_text()
    run(deck, "grid.points=8", "time.max_steps=4", *flags)
    assert series()["step"][-1] == 4
    assert abs(series()[column][-1]) > 0


def test_a_rotating_run_resumes_bit_for_bit_and_the_force_does_no_work() -> None:
    rotating = "flow.rotation=[0.5, 0, 2]"
    run(STIRRED, rotating, "--output", str(UNBROKEN), ranks=2)
    run(STIRRED, rotating, "time.max_steps=7", ranks=2)
    assert "flow.rotation" in refusal(STIRRED, ranks=2)
    run(STIRRED, rotating, ranks=2)
    assert_as_if_unbroken(16)
    assert np.abs(series()["energy_by_rotation"]).max() < 1e-15
    run(STIRRED, "--output", "still", ranks=2)
    assert "velocity/u" in differences(checkpoint(16), checkpoint(16, Path("still")))
