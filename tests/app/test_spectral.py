"""Spectral scalars, and their damping by radiation."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from physics import coordinates, deck, solve, wavevectors
from program import refusal, run, run_arguments, series, succeed

FORCED = {
    "viscosity": 0.06,
    "initial": {"kind": "random"},
    "forcing": {"kind": "constant-power", "power": 0.1},
}
REST = {"viscosity": 0, "initial": {"kind": "rest"}}
GAS = {"strength": 0.8, "weights": [0.9, 0.1], "absorption": [0.2, 30]}


def spectral(flow: dict, points: object, time: dict, **keys: object) -> str:
    heat = {"schmidt": 1, "scheme": "spectral"} | keys
    return deck(grid={"points": points}, flow=flow, scalars={"heat": heat}, time=time)


def test_a_liquid_metal_keeps_the_flows_step_and_conducts() -> None:
    text = spectral(FORCED, 12, {"end": 3}, schmidt=1 / 2048, mean_gradient=[0, 0, 1])
    solve(text.replace(', scheme = "spectral"', ', scheme = "spectral", start_time = 9'))
    steps_of_flow = series()["step"][-1]
    fields = solve(text)
    rows = series()
    assert rows["step"][-1] == steps_of_flow
    assert abs(rows["heat.variance_residual"][-1]) < 0.01 * rows["heat.variance_by_gradient"][-1]

    # Conduction balances the mean gradient's source, mode by mode: theta = -w / (kappa k^2).
    k2 = sum(k**2 for k in wavevectors(fields["w"]))
    theta, w = (np.abs(np.fft.fftn(fields[name])) ** 2 for name in ("heat", "w"))
    for shell in (1, 2, 3, 4):
        inside = np.round(np.sqrt(k2)) == shell
        conducted = np.sum(w[inside] / (0.06 * 2048 * k2[inside]) ** 2)
        assert theta[inside].sum() == pytest.approx(conducted, rel=0.06)


@pytest.mark.parametrize("dealias", ["two-thirds", "phase-shift"])
def test_it_agrees_with_a_finer_runge_kutta_scalar_and_conserves_variance(dealias: str) -> None:
    keys = {"schmidt": 0.3, "mean_gradient": [1, 0, -2], "initial": {"kind": "sine", "mean": 3}}
    scalars = {"heat": keys | {"scheme": "spectral"}, "fine": keys | {"refine": 2}}
    flow = FORCED | {"dealias": dealias, "initial": {"kind": "abc"}}
    fields = solve(
        deck(grid={"points": [20, 18, 16]}, flow=flow, scalars=scalars, time={"end": 0.3})
    )
    assert np.abs(fields["heat"] - fields["fine"][::2, ::2, ::2]).max() < 2e-3
    rough = {"kind": "random", "peak_wavenumber": 2.5}
    flow = {"viscosity": 0, "dealias": dealias, "initial": rough}
    solve(spectral(flow, [10, 12, 8], {"end": 0.2, "dt": 0.01}, initial=rough))
    assert series()["heat.variance"] == pytest.approx(series()["heat.variance"][0], rel=1e-7)


def test_a_buoyant_one_makes_an_internal_wave() -> None:
    wave = {"kind": "formula", "value": "1e-3*sin(x + z)"}
    keys = {"mean_gradient": [0, 0, 4], "buoyancy": [0, 0, 2], "initial": wave}
    fields = solve(spectral(REST, 8, {"end": 2, "dt": 0.02}, **keys))
    x, _, z = coordinates(fields["heat"])
    assert np.abs(fields["heat"] - 1e-3 * np.cos(2 * 2) * np.sin(x + z)).max() < 1e-10


def test_it_reacts() -> None:
    text = spectral(REST, 4, {"end": 1, "dt": 0.02}, initial={"kind": "sine", "mean": 2})
    fields = solve(text, 'reactions.r={ kind = "decay", scalar = "heat", rate = 2 }')
    expected = np.exp(-2) * (2 + np.sin(coordinates(fields["heat"])[0]))
    assert fields["heat"] == pytest.approx(expected, rel=1e-6)
    assert series()["heat.mean_by_reaction"][-1] == pytest.approx(2 * np.exp(-2) - 2, rel=1e-6)


@pytest.mark.parametrize("gas", ["mixed", "thin", "thick"])
def test_single_modes_decay_at_spiegels_rate(gas: str) -> None:
    k = np.array([1, 3, 5])
    a, w = np.array([[0.2], [30]]), np.array([[0.9], [0.1]])
    radiation, rates = {
        "mixed": (GAS, 0.8 * np.sum(w * a * (1 - a / k * np.arctan(k / a)), axis=0)),
        "thin": ({"strength": 1e9, "weights": [1], "absorption": [1e-9]}, np.ones(3)),
        "thick": ({"strength": 3e7, "weights": [1], "absorption": [1e8]}, 0.1 * k**2),
    }[gas]
    waves = {"kind": "formula", "value": "2 + sin(y) + sin(3*x) + sin(3*y + 4*z)"}
    fields = solve(spectral(REST, 16, {"end": 1}, radiation=radiation, initial=waves))
    x, y, z = coordinates(fields["heat"])
    phases = np.array([y, 3 * x, 3 * y + 4 * z])
    assert np.abs(fields["heat"] - 2 - np.tensordot(np.exp(-rates), np.sin(phases), 1)).max() < 1e-8


@pytest.mark.parametrize("strength", [0.8, 800])
def test_radiation_closes_the_budget_in_turbulence(strength: float) -> None:
    keys = {"radiation": GAS | {"strength": strength}, "mean_gradient": [0, 0, 1]}
    solve(spectral(FORCED, 12, {"end": 2, "cfl": 0.4}, initial={"kind": "random"}, **keys))
    rows = series()
    assert rows["heat.variance_by_radiation"][-1] < 0.3 * rows["heat.variance_by_diffusion"][-1] < 0
    assert abs(rows["heat.variance_residual"][-1]) < 2e-3 * -rows["heat.variance_by_radiation"][-1]


def test_a_file_gives_what_the_deck_would_and_is_kept_in_it() -> None:
    text = spectral(REST, 8, {"end": 1}, radiation=GAS, initial={"kind": "sine"})
    inline = solve(text)["heat"]
    from_file = 'scalars.heat.radiation={ strength = 0.8, path = "gas.h5" }'
    with h5py.File("gas.h5", "w") as file:
        file["weights"], file["absorption"] = GAS["weights"], GAS["absorption"]
    assert np.array_equal(solve(text, from_file)["heat"], inline)
    with h5py.File("gas.h5", "r+") as file:
        file["weights"][0] = 0.5
    assert "radiation.weights: was [0.9, 0.1]" in refusal(text, from_file, "time.end=2")
    with h5py.File("gas.h5", "r+") as file:
        file["weights"][0] = -0.5
    assert "radiation.path: weights must not be negative" in refusal(text, from_file)
    Path("gas.h5").unlink()
    assert "gas.h5: there is no such file" in refusal(text, from_file)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("radiation.weights=[0.9, -0.1]", "weights must not be negative"),
        ("radiation.absorption=[1]", "2 weights but 1"),
        ("radiation.weights=[]", "1 to 256"),
        ("scheme=runge-kutta", 'needs scheme = "spectral"'),
        ("refine=2", "its refine is 1"),
        ("precision=single", "double precision"),
    ],
)
def test_what_it_cannot_do_is_refused(flag: str, cause: str) -> None:
    assert cause in refusal(spectral(REST, 8, {"end": 1}, radiation=GAS), f"scalars.heat.{flag}")


def test_a_run_says_what_is_cut_off_and_when_diffusion_sets_its_step() -> None:
    text = spectral(FORCED, 8, {"end": 1, "max_steps": 2}, schmidt=0.01)
    short = 'scalars.heat.initial={ kind = "formula", value = "sign(sin(x + 0.1))" }'
    result = succeed(*run_arguments(text, short))
    # These are the field's means over its eight cells, and dealiasing keeps modes up to 2.
    half = np.array([0.2 / (np.pi / 4), 1, 1, 1])
    power = np.abs(np.fft.rfft([*half, *-half])) ** 2
    share = re.search(r"dealiasing removes (\S+) of the initial variance", result.stderr)[1]
    assert float(share) == pytest.approx(power[3] / power.sum(), abs=0.001)
    assert "sets the step" not in result.stdout
    for scheme in ("runge-kutta", "semi-lagrangian"):
        log = run(text, "--overwrite", f"scalars.heat.scheme={scheme}")
        assert log.count("scalar heat sets the step") == 1 and 'scheme = "spectral"' in log


def test_a_long_step_just_short_of_the_limit_of_diffusion_gets_no_note() -> None:
    text = spectral(FORCED, 8, {"end": 9, "max_steps": 1}, schmidt=100, scheme="semi-lagrangian")
    run(text)
    step = series()["dt"][-1]
    # The diffusion number is viscosity * step / (schmidt * spacing^2), and its limit is 0.15.
    at_the_limit = FORCED["viscosity"] * step / (0.15 * (2 * np.pi / 8) ** 2)
    for margin, is_noted in [(1.2, False), (0.8, True)]:
        log = run(text, "--overwrite", f"scalars.heat.schmidt={margin * at_the_limit}")
        assert ("sets the step" in log) == is_noted
        assert (series()["dt"][-1] < step) == is_noted
