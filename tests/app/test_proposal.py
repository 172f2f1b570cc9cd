"""The figures of `new` and `check` that a proposal for computing time would quote."""

import json
import tomllib
from pathlib import Path

import pytest
from program import succeed


def new(reynolds: float, schmidt: float) -> str:
    return succeed("new", "--reynolds", str(reynolds), "--schmidt", str(schmidt)).stdout


def check(deck: str, *flags: str) -> str:
    Path("plan.toml").write_text(deck)
    words = [word for flag in flags for word in (["--set", flag] if "=" in flag else [flag])]
    return succeed("check", "plan.toml", *words).stdout


def plan(deck: str, *flags: str) -> dict:
    return json.loads(check(deck, "--json", *flags))


def test_the_cost_is_for_ranks_that_fit() -> None:
    deck = new(400, 1)
    alone = plan(deck)
    expected = alone["expected"]
    assert not alone["fits"] and expected["ranks"] == alone["fewest_ranks"] > 1
    together = plan(deck, "--ranks", str(expected["ranks"]))
    assert together["fits"] and together["expected"] == expected
    assert list(expected["gpu_hours_by"]) == ["steps", "statistics", "files"]
    assert sum(expected["gpu_hours_by"].values()) == pytest.approx(expected["gpu_hours"])
    assert expected["gpu_hours"] == pytest.approx(
        expected["ranks"] * expected["wall_seconds"] / 3600
    )
    assert f"{expected['ranks']}, the fewest that fit" in check(deck)
    nowhere = plan(new(38, 1), "scalars.dye.refine=auto", "parallel.memory_gib=1e-9")["expected"]
    assert nowhere["steps"] and nowhere["ranks"] is nowhere["gpu_hours"] is None


def test_files_cost_what_the_file_system_takes_to_write_them() -> None:
    deck = new(140, 64)

    def files(*flags: str) -> float:
        return plan(deck, "--ranks", "64", *flags)["expected"]["gpu_hours_by"]["files"] * 3600 / 64

    usual = plan(deck, "--ranks", "64")
    assert usual["expected"]["write_bandwidth"] == pytest.approx(16e9)
    assert "64 GB/s, assumed" in check(deck, "--ranks", "512")
    one = usual["checkpoint_bytes"] / 16e9
    assert files() == pytest.approx(one) and files("checkpoint.enabled=false") == 0
    nine_more = f"checkpoint.interval={tomllib.loads(deck)['time']['end'] / 9.5}"
    assert one < files(nine_more) < files(nine_more, "checkpoint.host_copy=never")
    assert files(nine_more, "checkpoint.host_copy=never") == pytest.approx(10 * one)
    assert files("checkpoint.wall_interval=5") > 2 * one
    Path("slow.json").write_text('{"write_bandwidth": 1.6e7}')
    assert files(nine_more, "--machine", "slow.json") == pytest.approx(1e4 * one, rel=0.02)
    assert "0.016 GB/s, as measured" in check(deck, "--machine", "slow.json")


def test_auto_takes_the_transforms_that_fit() -> None:
    deck = (
        'grid.points = 512\nflow = { viscosity = 0.001, initial.kind = "random" }\ntime.end = 1\n'
    )
    deck += "".join(f'scalars.s{n} = {{ schmidt = 1, scheme = "spectral" }}\n' for n in range(4))
    small = ["--gpu-memory", "34"]
    assert not plan(deck, *small, "parallel.transforms=fused")["fits"]
    chosen, library = plan(deck, *small), plan(deck, *small, "parallel.transforms=library")
    assert chosen["fits"] and chosen["fewest_ranks"] == 1 and chosen == library
    assert "since the fused ones would not fit" in check(deck, *small)
    assert "transforms fused" in check(deck) and "leave out" not in check(deck)
    tight = check(deck, "--gpu-memory", "38.5")
    assert "transforms fused" in tight and "statistics leave out the pdfs" in tight
    assert not plan(deck, *small, "output.statistics=['pdfs']")["fits"]


@pytest.mark.parametrize(
    ("points", "viscosity", "measured", "error"),
    [(64, 0.0115, 36.3, 0.9), (384, 0.0012, 127.5, 3.7)],
)
def test_the_reynolds_number_is_that_of_long_runs(
    points: int, viscosity: float, measured: float, error: float
) -> None:
    """Each is one realisation. src/planning/README.md has another on 384³, which is 10% higher."""
    flags = [f"grid.points={points}", f"flow.viscosity={viscosity}"]
    assert plan(new(38, 1), *flags)["expected"]["taylor_reynolds"] == pytest.approx(
        measured, abs=2 * error
    )


def test_new_takes_the_smallest_grid_or_says_why_not() -> None:
    assert tomllib.loads(new(38, 1))["grid"]["points"] == 64
    deck = new(140, 8192)
    assert "The flow alone would need 384 points" in deck and "The first size" not in deck
