"""Costs that must not grow with what came before, and input at and past the limits."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from program import OUT, SMALL, batchelor, checkpoint_steps, message, run, succeed

COUNTERS = Path("/proc/self/io")  # which include those of the children that have ended

TINY = """
    grid.points = 4
    flow = { viscosity = 0.5, initial = { kind = "random" } }
    scalars.dye = { schmidt = 1, mean_gradient = [0, 0, 1] }
    tracers.count = 3
    time = { dt = 0.01, end = 1e6 }
    checkpoint.interval = 0.01
    [output]
    snapshot_interval = 0.01
    tracer_interval = 0.01
    statistics_interval = 0.01
    statistics = ["spectra"]
"""


def counters() -> dict[str, int]:
    pairs = (line.split(":") for line in COUNTERS.read_text().splitlines())
    return {name: int(count) for name, count in pairs}


@pytest.mark.skipif(not COUNTERS.exists(), reason="the system does not count reads and writes")
def test_later_files_cost_what_earlier_ones_did() -> None:
    def cost(steps: int) -> dict[str, int]:
        before = counters()
        run(TINY, f"time.max_steps={steps}", "--output", str(steps))
        return {name: count - before[name] for name, count in counters().items()}

    none, some, twice = cost(1), cost(13), cost(25)
    assert twice["wchar"] - some["wchar"] < 1.01 * (some["wchar"] - none["wchar"])
    assert twice["syscr"] - some["syscr"] < some["syscr"] - none["syscr"] + 200
    assert len(ElementTree.parse("25/snapshots.xmf").findall(".//Time")) == 26


def test_rolling_checkpoints_of_earlier_jobs_are_still_removed() -> None:
    flags = ["time.end=1", "checkpoint.wall_interval=1e-9", "checkpoint.host_copy=never"]
    run(SMALL, *flags, "time.max_steps=4")
    assert checkpoint_steps() == [2, 3, 4]
    run(SMALL, *flags, "time.max_steps=6")
    assert checkpoint_steps() == [3, 4, 5, 6]


@pytest.mark.parametrize(
    "initial", ["kind = 'random'", "kind = 'double-delta'", "kind = 'copy', of = 'dye'"]
)
def test_the_plan_counts_an_initial_condition_exactly(initial: str) -> None:
    scalar = f"scalars.salt={{ schmidt = 1, refine = 3, initial = {{ {initial} }} }}"
    run(SMALL, scalar, "time.max_steps=1")
    hardware = json.loads((OUT / "timing.json").read_text())["hardware"]
    plan = json.loads(succeed("check", "case.toml", "--set", scalar, "--json").stdout)
    if hardware["device"] == "cpu":
        assert plan["device_bytes"] == hardware["peak_bytes"]


def check(*assignments: str, ranks: int = 1) -> list[str]:
    Path("case.toml").write_text(SMALL)
    flags = [word for assignment in assignments for word in ("--set", assignment)]
    return ["check", "case.toml", "--json", "--ranks", str(ranks), *flags]


def test_the_fewest_ranks_of_a_large_run_do_fit() -> None:
    forcing = "{ kind = 'stochastic', power = 1, correlation_time = 1, max_wavenumber = 1000 }"
    keys = ["grid.points=4096", "scalars.dye.refine=8", "time.dt=1e-9", f"flow.forcing={forcing}"]
    fewest = json.loads(succeed(*check(*keys)).stdout)["fewest_ranks"]
    assert 7000 < fewest < 8000
    assert json.loads(succeed(*check(*keys, ranks=fewest)).stdout)["fits"]


def test_a_forcing_that_would_gather_too_many_modes_is_refused() -> None:
    forcing = "flow.forcing={ kind = 'constant-power', power = 1, max_wavenumber = 1000 }"
    result = batchelor(*check("grid.points=4096", "time.dt=1e-9", forcing))
    assert result.returncode == 2 and "max_wavenumber: " in message(result)
    assert "2^28" in message(result)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"a":' * 5000 + "1" + "}" * 5000, "16 levels"), (" " * 70_000 + "{}", "65536 bytes")],
    ids=["deep", "long"],
)
def test_a_machine_file_past_its_limits(text: str, cause: str) -> None:
    Path("machine.json").write_text(text)
    result = batchelor(*check(), "--machine", "machine.json")
    assert result.returncode == 2 and cause in message(result)
