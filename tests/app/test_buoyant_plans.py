"""The buoyant cases of `batchelor new`, and what `check` expects of buoyant decks."""

import json
import math
import tomllib
from pathlib import Path

import numpy as np
import pytest
from program import batchelor, message, run, series, succeed


def new(flags: str) -> str:
    return succeed("new", *flags.split()).stdout


def check(deck: str, *flags: str) -> tuple[dict, str]:
    Path("planned.toml").write_text(deck)
    overrides = [word for flag in flags for word in ["--set", flag]]
    result = succeed("check", "planned.toml", "--json", *overrides)
    return json.loads(result.stdout), result.stderr


def dissipation(deck: str, *flags: str) -> float:
    """The dissipation that gives the kmax eta which `check` expects."""
    keys = tomllib.loads(deck)
    points, length = (np.ravel(keys["grid"].get(k, 2 * np.pi))[0] for k in ["points", "length"])
    eta = check(deck, *flags)[0]["expected"]["kmax_eta"] / (2 * np.pi * points / 3 / length)
    return float(keys["flow"]["viscosity"] ** 3 / eta**4)


def fastest_wavelength(prandtl: float, tau: float, ratio: float) -> float:
    def rate(q: float) -> float:
        matrix = [[-prandtl * q, prandtl, -prandtl], [-1, -q, 0], [-1 / ratio, 0, -tau * q]]
        return float(np.linalg.eigvals(matrix).real.max())

    return 2 * math.pi / math.sqrt(max(np.linspace(0.1, 1, 901), key=rate))


@pytest.mark.parametrize(("prandtl", "tau", "ratio"), [(7, 0.01, 2), (0.1, 0.1, 7), (1, 0.3, 1.5)])
def test_a_deck_of_fingers_is_resolved_in_its_box(prandtl: float, tau: float, ratio: float) -> None:
    text = new(f"--case fingers --prandtl {prandtl} --tau {tau} --density-ratio {ratio}")
    deck = tomllib.loads(text)
    heat, salt = deck["scalars"].values()
    assert heat["schmidt"] == prandtl and salt["schmidt"] == pytest.approx(prandtl / tau)
    parts = [np.dot(s["buoyancy"], s["mean_gradient"]) for s in [heat, salt]]
    assert parts == pytest.approx([prandtl, -prandtl / ratio])
    box = fastest_wavelength(prandtl, tau, ratio) * np.array([5, 5, 10])
    assert deck["grid"]["length"] == pytest.approx(box, rel=0.005)
    plan, warnings = check(text)
    expected = plan["expected"]
    assert not warnings and expected["kmax_eta"] >= 1.25 and expected["gpu_hours"] > 0
    assert min(expected["kmax_eta_b"].values()) >= 1.9 and expected["kmax_eta_b"]["salt"] < 3.8


@pytest.mark.parametrize(("ratio", "heat", "salt"), [(1.5, 2.991, 5.352), (7, 0.03304, 0.04186)])
def test_the_kolmogorov_scale_of_fingers_is_paddi_s(ratio: float, heat: float, salt: float) -> None:
    """The fluxes are from the data of Fraser, Reifenstein and Garaud (arXiv 2302.11610)."""
    deck = new(f"--case fingers --prandtl 0.1 --tau 0.1 --density-ratio {ratio}")
    assert (dissipation(deck) / (0.1 * (salt - heat))) ** 0.25 == pytest.approx(1, abs=0.1)


def test_the_grids_and_the_schemes_of_fingers_follow_from_the_estimate() -> None:
    deck = new("--case fingers")
    heat = "scalars.heat={ schmidt = 7, mean_gradient = [0, 0, 1], buoyancy = [0, 0, 7] }"
    salt = "scalars.salt={ schmidt = 700, mean_gradient = [0, 0, 0.5], buoyancy = [0, 0, -7] }"
    plan, warnings = check(deck, heat, salt)
    assert not warnings and plan["schemes"]["salt"] == "semi-lagrangian"
    assert plan["points"]["scalars"]["salt"] == check(deck)[0]["points"]["scalars"]["salt"]
    assert "scalar salt will be under-resolved" in check(deck, "scalars.salt.refine=2")[1]
    coarse = ["grid.points=[24, 24, 48]", "scalars.salt.refine=24"]
    assert "leave out work of buoyancy" in check(deck, heat, *coarse)[1]
    for stable_or_overturning in [0.005, 1.5]:
        gradient = f"scalars.salt.mean_gradient=[0, 0, {stable_or_overturning}]"
        assert check(deck, gradient)[0]["expected"]["kmax_eta"] is None


def test_a_small_stratified_run_has_the_numbers_that_were_asked_for() -> None:
    deck = new("--case stratified --buoyancy-reynolds 4 --froude 0.45 --prandtl 0.3")
    flags = ["output={ series_every = 2, statistics_interval = 'none' }", "time.end=12"]
    expected = check(deck, *flags)[0]["expected"]
    run(deck, *flags)
    rows = series()
    settled = {name: np.mean(values[rows["time"] > 5]) for name, values in rows.items()}
    assert settled["buoyancy_reynolds"] == pytest.approx(4, rel=0.1)
    assert settled["froude"] == pytest.approx(0.45, rel=0.2)
    assert settled["kmax_eta"] == pytest.approx(expected["kmax_eta"], rel=0.03)
    assert rows["step"][-1] == pytest.approx(expected["steps"], rel=0.3)


def test_heat_and_salt_share_a_stratification() -> None:
    text = new("--case stratified --buoyancy-reynolds 20 --reynolds 40 --schmidt 7,700")
    deck, (plan, warnings) = tomllib.loads(text), check(text)
    squared_frequency = sum(scalar["buoyancy"][2] for scalar in deck["scalars"].values())
    found = dissipation(text) / (deck["flow"]["viscosity"] * squared_frequency)
    assert found == pytest.approx(20, rel=0.01) and not warnings
    assert plan["expected"]["taylor_reynolds"] == pytest.approx(40, rel=0.01)
    assert plan["schemes"] == {"pr7": "semi-lagrangian", "pr700": "semi-lagrangian"}
    faint = [f"scalars.{name}.buoyancy=[0, 0, 1e-6]" for name in deck["scalars"]]
    assert dissipation(text, *faint) == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize("case", ["mixing --reynolds 20 --schmidt 1", "stratified", "fingers"])
def test_the_seed_is_all_that_changes(case: str) -> None:
    usual, seeded = new(f"--case {case}"), new(f"--case {case} --seed 0")
    assert seeded != usual and seeded.replace("seed = 0", "seed = 1") == usual


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--case blob", "--reynolds is required for --case blob"),
        ("--case plume --tau 0.1", "--tau does not belong to --case plume"),
        ("--case finger", "--case finger is unknown"),
        ("--reynolds 20 --schmidt 1 --tau 0.1", "--tau does not belong to --case mixing"),
        ("--case fingers --reynolds 20", "--reynolds does not belong to --case fingers"),
        ("--case fingers --prandtl 1,7", "--prandtl takes one number"),
        ("--case fingers --density-ratio 100", "no finger grows"),
        ("--case fingers --density-ratio 1", "not stably stratified"),
        ("--case fingers --tau 1", "--tau must be below 1"),
        ("--case fingers --tau nan", "--tau must be a positive number"),
        ("--case fingers --seed -1", "--seed"),
        ("--case stratified --prandtl 7 --schmidt 7", "not both"),
        ("--case stratified --froude 0.1 --reynolds 50", "not both"),
        ("--case stratified --froude 2", "hardly turbulent"),
        ("--case stratified --buoyancy-reynolds 0.1", "must be at least 1"),
        ("--case stratified --buoyancy-reynolds 1e30", "needs a grid beyond the limit"),
    ],
)
def test_a_bad_request_gets_one_line(flags: str, cause: str) -> None:
    result = batchelor("new", *flags.split())
    assert result.returncode == 2 and not result.stdout and cause in message(result)
