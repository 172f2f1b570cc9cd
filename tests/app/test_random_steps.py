"""Random decks with every part, whose default steps must agree with far shorter ones within 1%.

The formulas switch, pulse, move and saturate. No forcing is stochastic, the runs are shorter than
chaos, and the grids resolve the fields. BATCHELOR_SEEDS=0:500 tries more decks, and a failure
prints its deck.
"""

import math
import os

import numpy as np
import pytest
from physics import Dice, deck
from program import on_request, run, series
from steps import SCHEMES, formula

LONG_SEEDS = [0, 8, 10, 15]  # each takes half as long as all the usual ones together, or longer
USUAL_SEEDS = [seed for seed in range(16) if seed not in LONG_SEEDS] + [41]  # which has tracers
WANTED = os.environ.get("BATCHELOR_SEEDS")
SEEDS = [*USUAL_SEEDS, *map(on_request, LONG_SEEDS)]
if WANTED:
    SEEDS = range(*map(int, WANTED.split(":")))


def in_time(dice, end):
    """A factor of size 1 that depends on t."""
    when, brief = dice.between(0.1, 0.8) * end, dice.between(0.002, 0.15) * end
    return dice.pick(
        "1",
        f"step(t - {when})",
        f"step(t - {when})*step({when + brief} - t)",
        f"step({dice.between(0.1, 0.5)} - mod(t/{dice.between(0.1, 0.5) * end}, 1))",
        f"exp(-((t - {when})/{brief})^2)",
        f"1/(1 + ((t - {when})/{brief})^2)",
        f"sin({dice.between(1, 30) / end}*t)",
        f"sign(cos({dice.between(3, 20) / end}*t))",
        f"max(0, 1 - abs(t - {when})/{brief})",
        f"tanh((t - {when})/{brief})",
        f"sqrt(t/{end})",
        f"(t/{end})^2",
    )


def in_space(dice, end):
    """A smooth periodic factor of size 1, which may travel."""
    speed = dice.pick(0, 0, dice.between(1, 10) / end)
    return dice.pick(
        "1",
        f"sin(x - {speed}*t)",
        f"(1 + cos(y + z - {speed}*t))",
        f"exp(cos(x - {speed}*t) + cos(y) - 2)",
        f"exp(cos(z) - 1 - ((t - {end / 2})/{dice.between(0.02, 0.3) * end})^2)",
    )


def random_source(dice, end, partner):
    rate = dice.between(0.3, 30) / end
    feed = f"{dice.between(0.3, 3) / end}*{in_space(dice, end)}*{in_time(dice, end)}"
    return dice.pick(
        feed,
        feed,
        f"{feed} - {rate}*theta",
        f"{rate}*({in_space(dice, end)} - theta)*({in_time(dice, end)})^2",
        f"{feed} - {rate}*max(theta - 0.9, 0)",
        f"{feed} - {rate / 3}*theta^3",
        f"{feed} - {rate / 3}*tanh(theta)",
        f"{feed} + {rate / 3}*({partner} - theta)",
    )


def random_flow(dice, end):
    weak = dice.pick(1, 1, 0.1, 0.001)
    wind = dice.pick(0, 0, dice.between(0.5, 4))
    eddies = {
        "kind": "formula",
        "u": f"{wind} + {0.3 * weak}*sin(y + z)",
        "v": f"{0.3 * weak}*cos(x + 1)",
        "w": f"{wind / 2} + {0.2 * weak}*sin(x - y)",
    }
    stirred = {"kind": "random", "energy": 0.1 * weak**2, "peak_wavenumber": 1}
    flow = {"viscosity": dice.between(0.03, 0.6), "dealias": dice.pick("two-thirds", "phase-shift")}
    flow["initial"] = dice.pick(eddies, eddies, stirred, {"kind": "rest"})
    if flow["initial"] is stirred and dice.chance(0.6):
        flow["forcing"] = dice.pick(
            {"kind": "constant-power", "power": 0.02 * weak**2, "max_wavenumber": 1.5},
            {"kind": "frozen-shells", "max_wavenumber": 1.5},
            {"kind": "linear", "rate": 0.15},
        )
    if dice.chance(0.3):
        flow["rotation"] = dice.vector(dice.between(0.5, 15) / end)
    if dice.chance(0.25):
        flow["drag"] = {"rate": dice.between(0.5, 8) / end, "max_wavenumber": dice.pick(1.1, 3)}
    if dice.chance(0.4):
        push = f"{0.5 * weak / end}*{in_time(dice, end)}"
        shape = dice.pick("1", "sin(y)", f"cos(2*z - {dice.between(1, 10) / end}*t)")
        flow["body_force"] = [f"{push}*{shape}", "0", f"{push}*{dice.pick('0', 'sin(x)')}"]
    return flow


def random_scalar(dice, end, viscosity, shared, partner, reacts):
    value = dice.pick("0", "1", "0.5 + 0.4*sin(x + z)", "0.6 + 0.3*cos(2*y)*sin(x)")
    schmidt = viscosity / dice.between(0.01, 0.15)
    scalar = shared | {"schmidt": schmidt, "initial": formula(value)}
    if shared["scheme"] == "spectral":
        scalar["schmidt"] = dice.between(0.002, 1)
        if dice.chance(0.3):
            spectrum = {"weights": [0.9, 0.1], "absorption": [0.2, 30]}
            scalar["radiation"] = {"strength": dice.between(0.2, 5)} | spectrum
    elif dice.chance(0.25):
        scalar["precision"] = "single"
    if dice.chance(0.3):
        scalar["start_time"] = dice.between(0.05, 0.5) * end
    if dice.chance(0.4 if reacts else 0.8):
        feed = f"{dice.between(0.3, 3) / end}*({in_space(dice, end)}*{in_time(dice, end)})^2"
        scalar["source"] = feed if reacts else random_source(dice, end, partner)
    if not reacts and dice.chance(0.4):
        scalar["mean_gradient"] = dice.vector(1)
    if dice.chance(0.25):
        stable = "mean_gradient" in scalar and dice.chance(0.7)
        size = (dice.between(1, 8) / end) ** 2
        scalar["buoyancy"] = (
            [size * g for g in scalar["mean_gradient"]] if stable else dice.vector(1 / end**2)
        )
    return scalar


def random_deck(seed):
    dice = Dice(seed)
    end = dice.between(1, 5)
    scheme = dice.pick(*SCHEMES, "semi-lagrangian")
    shared = {"scheme": scheme, "refine": 1 if scheme == "spectral" else 2}
    tables = {"grid": {"points": 10}, "flow": random_flow(dice, end), "time": {"end": end}}
    viscosity, reacts = tables["flow"]["viscosity"], dice.chance(0.35)
    tables["scalars"] = {
        name: random_scalar(dice, end, viscosity, shared, partner, reacts)
        for name, partner in ["ab", "ba"][: 2 if reacts or dice.chance(0.4) else 1]
    }
    if "b" not in tables["scalars"]:
        tables["constants"] = {"b": 0.5}
    if reacts:
        rate = dice.between(0.5, 60) / end
        tables["reactions"] = {
            "r": dice.pick(
                {"kind": "decay", "scalar": "a", "rate": rate / 5},
                {"kind": "fisher-kpp", "scalar": "a", "rate": rate / 10},
                *[{"kind": "binary", "reactants": ["a", "b"], "rate": rate}] * 2,
            )
        }
    if dice.chance(0.2):
        other = {"scheme": dice.pick(*SCHEMES)}
        other["refine"] = 1 if other["scheme"] == "spectral" else 2
        tables["scalars"]["c"] = random_scalar(dice, end, viscosity, other, "1", reacts=False)
    if dice.chance(0.15):
        tables["tracers"] = {"count": 5, "start_time": end / 3}
    if dice.chance(0.15):
        tables["particles"] = {"drops": {"count": 5, "response_time": 0.2, "gravity": [0, 0, -1]}}
    tables["output"] = {"series_every": 1, "budgets": dice.chance(0.8)}
    tables["checkpoint"] = {"enabled": False}
    return tables


def errors(found, exact, names):
    """A quantity that has faded or is passing through zero is judged by a hundredth of its peak."""

    def error(column, least=0.0):
        size = max(abs(exact[column][-1]), 0.01 * abs(exact[column]).max(), least)
        return abs(found[column][-1] - exact[column][-1]) / size

    all_errors = {"energy": error("energy", 1e-24)}
    for name in names:
        spread = math.sqrt(exact[f"{name}.variance"][-1])
        all_errors[f"{name}.mean"] = error(f"{name}.mean", spread + 1e-12)
        uniform = 1e-10 * abs(exact[f"{name}.mean"]).max() ** 2 + 1e-24
        all_errors[f"{name}.variance"] = error(f"{name}.variance", uniform)
    return all_errors


@pytest.mark.parametrize("seed", SEEDS)
def test_the_default_step_agrees_with_a_far_shorter_one(seed):
    tables = random_deck(seed)
    text = deck(**tables)
    print(text)
    run(text)
    found = series()
    end = tables["time"]["end"]
    shorter = np.clip(np.median(found["dt"][1:]) / 4, end / 1000, end / 100)
    flags = [f"time.max_dt={shorter}", "time.tolerance=1e-5", "output.series_every=5"]
    run(text, "--overwrite", *flags, "output.statistics_interval=none")
    exact = series()
    assert exact["step"][-1] > 1.5 * found["step"][-1]
    wrong = {name: e for name, e in errors(found, exact, tables["scalars"]).items() if not e < 0.01}
    assert wrong == {}, f"in {found['step'][-1]:.0f} steps"


def test_the_decks_hold_every_part():
    text = "".join(deck(**random_deck(seed)) for seed in USUAL_SEEDS)
    words = """runge-kutta semi-lagrangian spectral rotation drag body_force buoyancy mean_gradient
        radiation start_time single binary tracers particles phase-shift
        step( mod( exp( max( tanh("""
    assert [word for word in words.split() if word not in text] == []
