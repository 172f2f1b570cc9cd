"""`batchelor new`, and what `check` expects of a deck."""

import json
import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from program import SMALL, batchelor, message, run, series, succeed


def new(reynolds: float, schmidt: str, *flags: str) -> str:
    return succeed("new", "--reynolds", str(reynolds), "--schmidt", schmidt, *flags).stdout


def expected(deck: str, *flags: str) -> dict:
    Path("planned.toml").write_text(deck)
    overrides = [word for flag in flags for word in (["--set", flag] if "=" in flag else [flag])]
    result = succeed("check", "planned.toml", "--json", *overrides)
    assert flags or not result.stderr
    return json.loads(result.stdout)["expected"]


@pytest.mark.parametrize("seed", ["2", "3"])
def test_the_least_reynolds_number_stays_turbulent(seed: str) -> None:
    """At R_λ 10 these seeds turn laminar within this time, and R_λ then reads 24."""
    flow_alone = ["time.end=150", "scalars.dye.start_time=200", "output.statistics_interval=none"]
    run(new(13, "1", "--seed", seed), *flow_alone)
    rows = series()
    assert np.median(rows["taylor_reynolds"][rows["time"] > 50]) == pytest.approx(13, rel=0.2)


def test_no_turbulence_is_expected_of_a_flow_that_may_turn_laminar() -> None:
    deck = new(13, "1")
    assert expected(deck)["taylor_reynolds"] == pytest.approx(13, rel=0.01)
    thicker = f"flow.viscosity={1.15 * tomllib.loads(deck)['flow']['viscosity']}"
    laminar = expected(deck, thicker)
    assert laminar["kmax_eta"] and laminar["taylor_reynolds"] is laminar["steps"] is None
    random = "flow.forcing={kind='stochastic', power=0.1, correlation_time=0.01, max_wavenumber=2}"
    assert 10 < expected(deck, thicker, random)["taylor_reynolds"] < 13


def is_fast(size: int) -> bool:
    return (size // 3 if size % 3 == 0 else size).bit_count() == 1


@pytest.mark.parametrize(
    ("reynolds", "schmidt", "reach"),
    [(13, "1", 2), (38, "0.01,0.7,64", 1.9), (90, "4096", 1.5), (140, "64", 1.9), (650, "1,16", 3)],
)
def test_a_new_deck_is_resolved_on_fast_sizes(reynolds: float, schmidt: str, reach: float) -> None:
    text = new(reynolds, schmidt, *(["--kmax-eta-b", str(reach)] if reach != 1.9 else []))
    deck, found = tomllib.loads(text), expected(text)
    points, flow = deck["grid"]["points"], deck["flow"]
    eta = (flow["viscosity"] ** 3 / flow["forcing"]["power"]) ** 0.25
    assert is_fast(points) and found["kmax_eta"] == pytest.approx(points / 3 * eta)
    assert found["kmax_eta"] >= 1.25 and found["taylor_reynolds"] == pytest.approx(reynolds, 0.01)
    assert [s["schmidt"] for s in deck["scalars"].values()] == list(map(float, schmidt.split(",")))
    for name, scalar in deck["scalars"].items():
        kmax = points / 3 if scalar["scheme"] == "spectral" else points * scalar["refine"] / 2
        assert found["kmax_eta_b"][name] == pytest.approx(kmax * eta / math.sqrt(scalar["schmidt"]))
        assert found["kmax_eta_b"][name] >= reach and is_fast(scalar.get("refine", 1))
        assert scalar.get("refine", 1) == 1 or found["kmax_eta_b"][name] < 2 * reach
        assert 0 < scalar["start_time"] < deck["time"]["end"] / 2


def test_the_deck_of_the_field_s_usual_case() -> None:
    deck = tomllib.loads(new(140, "64"))
    dye = deck["scalars"]["dye"]
    assert (deck["grid"]["points"], dye["refine"], dye["scheme"]) == (384, 8, "semi-lagrangian")


@pytest.mark.parametrize(
    "flags", ["--reynolds 38 --schmidt 256", "--case stratified", "--case fingers"]
)
def test_a_new_deck_is_in_single_precision_and_samples_cheaply(flags: str) -> None:
    text = succeed("new", *flags.split()).stdout
    deck = tomllib.loads(text)
    fields = [deck["flow"], *(s for s in deck["scalars"].values() if s["scheme"] != "spectral")]
    assert {field["precision"] for field in fields} == {"single"}
    output = deck["output"]
    assert output["line_stride"] == 4
    assert not {"spectra", "moments"} & set(output["statistics_intervals"])
    cheap = expected(text)["gpu_hours_by"]
    double = expected(text.replace('precision = "single"', 'precision = "double"'))
    assert cheap["steps"] < double["gpu_hours_by"]["steps"]
    often = expected(text, "output.statistics_intervals={}", "output.series_every=10")
    assert cheap["statistics"] < often["gpu_hours_by"]["statistics"]


@pytest.mark.parametrize("case", ["blob", "plume"])
@pytest.mark.parametrize(("reynolds", "schmidt"), [(15, "1"), (38, "0.1,4,256"), (400, "1")])
def test_a_deck_of_dye_resolves_its_release(case: str, reynolds: float, schmidt: str) -> None:
    text = new(reynolds, schmidt, "--case", case)
    deck, found = tomllib.loads(text), expected(text)
    assert "concentration" in deck["output"]["statistics"]
    for name, dye in deck["scalars"].items():
        assert (dye["scheme"], dye["precision"]) == ("semi-lagrangian", "single")
        assert found["kmax_eta_b"][name] >= 1.9 and dye["lower_bound"] == 0
        assert ("source" in dye, "initial" in dye) == (case == "plume", case == "blob")
        bins = deck["output"]["bins"][name]
        if case == "blob":
            peak, radius = 1, dye["initial"]["radius"]
        else:
            strength, radius = re.fullmatch(r"(\S+) .* (\S+)\^2\)\)", dye["source"]).groups()
            peak = float(strength) * (deck["time"]["end"] - dye["start_time"])
        mixed = peak * (2 * math.pi * float(radius) ** 2) ** 1.5 / (2 * math.pi) ** 3
        assert bins["spacing"] == "log" and bins["from"] < mixed / 50 and bins["to"] >= 1
    assert deck["output"].get("cut_planes") == ("cloud" if case == "blob" else None)


def test_a_small_run_is_as_expected() -> None:
    flags = ["time.end=30", "scalars.dye.start_time=29", "output={}"]
    deck = new(19, "2")
    found = expected(deck, *flags)
    run(deck, *flags)
    rows = series()
    settled = rows["time"] > 10
    assert np.mean(rows["taylor_reynolds"][settled]) == pytest.approx(
        found["taylor_reynolds"], 0.12
    )
    assert np.mean(rows["kmax_eta"][settled]) == pytest.approx(found["kmax_eta"], 0.03)
    assert rows["step"][-1] == pytest.approx(found["steps"], 0.25)
    assert rows["dt"][-2] == pytest.approx(found["dt"], 0.25)


def test_what_the_deck_leaves_open_is_null() -> None:
    fixed = expected(SMALL, "--ranks", "2")
    assert (fixed["dt"], fixed["steps"], fixed["kmax_eta_b"]) == (0.01, 5, {"dye": None})
    assert fixed["gpu_hours"] == pytest.approx(2 * fixed["wall_seconds"] / 3600)
    assert fixed["taylor_reynolds"] is None and fixed["kmax_eta"] is None
    decaying = expected(SMALL, "time={end=1}")
    assert {name for name, value in decaying.items() if value is not None} == {
        "kmax_eta_b",
        "ranks",
    }
    rotating = expected(new(38, "4"), "flow.rotation=[0, 0, 3]")
    assert rotating["kmax_eta"] and rotating["taylor_reynolds"] is rotating["steps"] is None
    assert expected(new(38, "4"), "time.max_steps=7")["steps"] == 7
    text = succeed("check", "planned.toml").stdout
    assert "GPU-hours" in text.partition("estimates")[2]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--reynolds 0 --schmidt 1", "--reynolds must be a positive number, not 0"),
        ("--reynolds 12.9 --schmidt 1", "--reynolds must be at least 13"),
        ("--reynolds nan --schmidt 1", "--reynolds must be a positive number"),
        ("--reynolds 40 --schmidt 1,-2", "--schmidt must be a positive number, not -2"),
        ("--reynolds 40 --schmidt 1 --kmax-eta-b 0", "--kmax-eta-b must be a positive number"),
        ("--reynolds 1e30 --schmidt 1", "needs a grid beyond the limit"),
        ("--reynolds 40 --schmidt 1e300", "needs a grid beyond the limit"),
        ("--reynolds 40", "--schmidt is required"),
    ],
)
def test_a_bad_request_gets_one_line(flags: str, cause: str) -> None:
    result = batchelor("new", *flags.split())
    assert result.returncode == 2 and not result.stdout and cause in message(result)
