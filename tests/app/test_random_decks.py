"""Random decks that combine every part. Each is refused, stops with a cause, or finishes soundly.

BATCHELOR_SEEDS=100:200 tries other decks. A failure prints its deck, which runs as it stands.
"""

import functools
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from physics import Dice, toml
from program import (
    DEVICE,
    Result,
    batchelor,
    checkpoint,
    checkpoint_steps,
    datasets,
    on_request,
    series,
)

LONG_SEEDS = [43, 50, 59, 63, 65, 70]  # the other seeds hold every part without them
USUAL_SEEDS = [seed for seed in range(43, 71) if seed not in LONG_SEEDS]
WANTED = os.environ.get("BATCHELOR_SEEDS")
SEEDS = range(*map(int, WANTED.split(":"))) if WANTED else USUAL_SEEDS
ONE, THREE = Path("one"), Path("three")
STEPS = 8
PUSH = 0.3  # the size of a body force
# A stop must name the key to change, or what has failed.
CAUSE = re.compile(r"time\.(dt|cfl|deformation|substeps)|unstable|no energy")

Table = dict[str, Any]


def wave(axis: str) -> str:
    """A formula of size 1 that is periodic in the box, whose sides are the deck's constants."""
    return f"sin(2*pi*{axis}/l{axis})"


def random_flow(dice: Dice) -> Table:
    stirred = {"kind": "random", "seed": dice.pick(1, 2, 3), "peak_wavenumber": dice.between(1, 2)}
    initial = dice.pick(
        *[stirred] * 4,
        {"kind": "taylor-green"},
        {"kind": "abc", "a": 0.7, "b": dice.pick(0, 0.5), "c": dice.pick(0, 0.3)},
        {"kind": "formula", "u": wave("y"), "v": f"0.5*{wave('z')}", "w": f"0.3*{wave('x')}"},
        {"kind": "rest"},
    )
    power = dice.between(0.02, 0.3)
    forcing = dice.pick(
        {"kind": "none"},
        {"kind": "constant-power", "power": power},
        {"kind": "frozen-shells"},
        {"kind": "stochastic", "power": power, "correlation_time": dice.between(0.1, 1)},
    )
    flow = {
        "viscosity": dice.between(0.08, 0.5),
        "dealias": dice.pick("two-thirds", "phase-shift"),
        "rotation": dice.vector(dice.between(0.3, 3) if dice.chance(0.3) else 0),
        "initial": initial,
        "forcing": forcing,
    }
    if dice.chance(0.25):
        flow["body_force"] = [f"{PUSH}*{wave('z')}*{dice.pick('1', 'cos(3*t)')}", "0", "0"]
    if dice.chance(0.25):
        flow["drag"] = {"rate": dice.between(0.05, 1), "max_wavenumber": dice.between(1.6, 3)}
    return flow


def random_grid(dice: Dice, is_large: bool) -> Table:
    """The keys that the scalars of a reaction must share."""
    scheme = {"scheme": dice.pick("runge-kutta", "runge-kutta", "semi-lagrangian", "spectral")}
    if is_large or scheme["scheme"] == "spectral":
        return scheme | {"refine": 1}
    if dice.chance(0.3):
        tolerance = dice.between(1e-4, 1e-2)
        return scheme | {"refine": "auto", "max_refine": 3, "refine_tolerance": tolerance}
    return scheme | {"refine": dice.pick(1, 2, 2, 3)}


def random_scalar(dice: Dice, grid: Table, earlier: dict[str, Table], reacts: bool) -> Table:
    mean, size = (0.5, 0.3) if reacts else dice.pick((0, 1), (0, 1), (293.15, 0.01), (35, 0.2))
    initial = dice.pick(
        {"kind": "sine", "mean": mean, "amplitude": size, "mode": [1, dice.pick(0, 1), 1]},
        {"kind": "random", "mean": mean, "variance": size**2 / 9, "peak_wavenumber": 1.2},
        {"kind": "double-delta", "mean": mean, "amplitude": size, "smoothing": dice.pick(0.1, 2)},
        {"kind": "slab", "axis": dice.pick(*"xyz"), "edge": 0.9},
        {"kind": "blob", "radius": 1},
        {"kind": "formula", "value": f"{mean} + {size}*{wave('x')}*{wave('y')}"},
        {"kind": "zero"},
    )
    start = dice.between(0.01, 0.1) if dice.chance(0.25) else 0
    if earlier and not reacts and dice.chance(0.2):
        name = dice.pick(*earlier)
        initial, start = {"kind": "copy", "of": name}, earlier[name]["start_time"] + start
    scalar = grid | {"schmidt": dice.between(0.5, 8), "initial": initial, "start_time": start}
    is_spectral = grid["scheme"] == "spectral"
    scalar["precision"] = "double" if is_spectral else dice.pick("double", "double", "single")
    if not reacts and (dice.chance(0.5) or initial["kind"] == "zero"):
        scalar["mean_gradient"] = dice.vector(size)
    if dice.chance(0.3):
        scalar["buoyancy"] = dice.vector(dice.between(0.2, 2))
    if not reacts and dice.chance(0.3):
        scalar["source"] = f"{size}*{wave('y')}*{dice.pick('1', 'cos(3*t)', 'cos(theta)')}"
    if is_spectral and dice.chance(0.5):
        gas = {"weights": [0.9, 0.1], "absorption": [0.2, 30]}
        scalar["radiation"] = gas | {"strength": dice.between(0.1, 2)}
    return scalar


def random_deck(seed: int) -> Table:
    dice = Dice(seed)
    is_large = seed % 24 == 1  # enough for the solver to choose the fused transforms itself
    grid = {"points": [32 if is_large else dice.pick(6, 8, 8, 10) for _ in "xyz"]}
    grid["length"] = [dice.between(4, 9) for _ in "xyz"] if dice.chance(0.5) else [2 * math.pi] * 3
    deck: Table = {"grid": grid, "flow": random_flow(dice), "scalars": {}}
    deck["constants"] = dict(zip(["lx", "ly", "lz"], grid["length"], strict=True))
    deck["parallel"] = {"transforms": "auto" if is_large else dice.pick("auto", "fused")}
    scalars = deck["scalars"]
    if dice.chance(0.45):
        kind = dice.pick("decay", "fisher-kpp", "binary", "binary")
        shared = random_grid(dice, is_large)
        reaction = {"kind": kind, "rate": dice.between(0.1, 3)}
        names = dice.pick("ab", "abp") if kind == "binary" else "a"
        reaction |= {"reactants": ["a", "b"]} if kind == "binary" else {"scalar": "a"}
        reaction |= {"product": "p"} if "p" in names else {}
        deck["reactions"] = {"burn": reaction}
        for name in names:
            scalars[name] = random_scalar(dice, shared, scalars, reacts=True)
    for name in ["heat", "salt"][: dice.pick(0, 1) if scalars else dice.pick(0, 1, 1, 2, 2, 2)]:
        scalars[name] = random_scalar(dice, random_grid(dice, is_large), scalars, reacts=False)
    if dice.chance(0.3):
        deck["tracers"] = {"count": 17, "start_time": dice.pick(0, 0.05)}
    if dice.chance(0.3):
        drops = {"count": 11, "response_time": dice.between(0.01, 1), "gravity": dice.vector(1)}
        deck["particles"] = {"drops": drops}
    stepping = dice.pick(
        *[{"cfl": dice.between(0.3, 0.8)}] * 8,
        *[{"dt": dice.between(0.01, 0.03)}] * 6,
        {"dt": dice.between(0.1, 0.5)},
        {"dt": dice.between(0.5, 3)},
    )
    deck["time"] = {"end": dice.pick(0.4, 100, 100), "max_steps": STEPS} | stepping
    deck["output"] = {"series_every": dice.pick(1, 1, 3), "budgets": dice.chance(0.8)}
    return deck


def attempt(deck: Table, directory: Path, ranks: int) -> Result:
    path = directory.with_suffix(".toml")
    path.write_text("".join(f"{key} = {toml(table)}\n" for key, table in deck.items()))
    arguments = ["run", str(path), "--device", DEVICE, "--output", str(directory)]
    return batchelor(*arguments, ranks=ranks)


def cause(result: Result) -> str:
    (line,) = (line for line in result.stderr.splitlines() if line.startswith("batchelor: "))
    return line


def is_single(deck: Table, name: str) -> bool:
    """Whether a field may carry the round-off of 32 bits, its own or another's."""
    scalars = deck["scalars"]
    singles = {other for other, scalar in scalars.items() if scalar["precision"] == "single"}
    if any("buoyancy" in scalars[other] for other in singles):
        return True
    reacting = {"a", "b", "p"}
    if name in singles or (name in reacting and singles & reacting):
        return True
    original = scalars.get(name, {}).get("initial", {}).get("of")
    pushed = any("buoyancy" in scalar for scalar in scalars.values())
    return bool(singles and pushed) or (original is not None and is_single(deck, original))


def assert_same_fields(deck: Table) -> None:
    (step,) = checkpoint_steps(ONE)
    assert checkpoint_steps(THREE) == [step]
    one, three = (datasets(checkpoint(step, directory)) for directory in (ONE, THREE))
    assert list(one) == list(three)
    speed = max(abs(one[f"velocity/{name}"]).max() for name in "uvw")
    for path, field in one.items():
        if path.startswith("restart") and not re.search("tracer|particle", path):
            continue
        assert np.isfinite(field).all() and field.shape == three[path].shape, path
        name = path.split("/")[1] if path.startswith("scalars") else ""
        # A large mean earns no allowance, beyond the last digit of the values that are stored.
        scale = speed if path.startswith("velocity") else np.ptp(field)
        allowed = (1e-5 if is_single(deck, name) else 1e-11) * scale
        if field.dtype.kind == "f":
            allowed += (2 if field.itemsize == 4 else 200) * np.spacing(abs(field).max())
        assert abs(field - three[path]).max() <= allowed, path


def assert_plausible(deck: Table, rows: dict[str, np.ndarray]) -> None:
    """Bounds that the equations set, with room for a coarse grid. They need no budgets."""
    assert np.isfinite(rows["energy"]).all()
    pushed = any("buoyancy" in scalar for scalar in deck["scalars"].values())
    if deck["flow"]["forcing"]["kind"] in ("none", "constant-power") and not pushed:
        supplied = deck["flow"]["forcing"].get("power", 0) * rows["time"]
        speed = np.sqrt(2 * (rows["energy"][0] + supplied))
        speed += PUSH * rows["time"] * ("body_force" in deck["flow"])
        assert (rows["energy"] <= 1.5 * speed**2 / 2).all()
    travelled = 2 * np.sqrt(2 * rows["energy"].max()) * rows["time"][-1]
    for name, scalar in deck["scalars"].items():
        # No initial field has an r.m.s. above 1, and a copy may inherit what G adds to another.
        gradients = [deck["scalars"][other].get("mean_gradient", [0]) for other in deck["scalars"]]
        bound = 2 + travelled * max(map(np.linalg.norm, gradients))
        if any("source" in other for other in deck["scalars"].values()):  # no source exceeds 1
            bound += rows["time"][-1]
        assert np.sqrt(rows[f"{name}.variance"].max()) <= bound, (name, scalar)


def closed_budgets(deck: Table, rows: dict[str, np.ndarray]) -> int:
    """Checks each budget whose field is resolved, in space and time, and returns their number."""
    if not deck["output"]["budgets"] or deck["time"].get("dt", 0) > 0.1:
        return 0
    # What is left is the error of the step: of fourth order, or of second with long steps.
    limits = {"energy": 1e-3}
    for name, scalar in deck["scalars"].items():
        if not np.nan_to_num(rows[f"{name}.grid_error"]).max() > 0.002:
            limits[f"{name}.variance"] = 0.02 if scalar["scheme"] == "semi-lagrangian" else 1e-3
    for content, limit in limits.items():
        terms = [values for column, values in rows.items() if column.startswith(f"{content}_by_")]
        scale = rows[content].max() + sum(abs(term).max() for term in terms)
        assert abs(rows[f"{content}_residual"]).max() <= limit * scale, content
        # The residual is worked out again, so that the solver is not its own judge.
        opened = rows[content] - sum(terms) - rows[f"{content}_residual"]
        started = rows.get(content.replace("variance", "batchelor_scale"), opened + 1) != 0
        if started.any():
            assert np.ptp(opened[started]) <= 1e-9 * scale, content
    return len(limits)


@functools.cache
def outcome(seed: int) -> tuple[int, int]:
    """The exit status, and how many budgets were checked."""
    deck = random_deck(seed)
    Path(f"seed-{seed}").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(f"seed-{seed}")
        first = attempt(deck, ONE, 1)
        print(ONE.with_suffix(".toml").read_text(), first.stderr)
        assert first.returncode in (0, 1, 2)
        if first.returncode == 2:
            assert re.search(r"\b(time|flow|scalars|reactions)\.\w+", cause(first))
            assert not ONE.exists()
            return 2, 0
        if deck["parallel"]["transforms"] == "fused" or min(deck["grid"]["points"]) >= 32:
            assert "transforms fused" in first.stdout
        second = attempt(deck, THREE, 3)
        assert second.returncode == first.returncode, second.stderr
        if first.returncode == 1:
            assert CAUSE.search(cause(first)) and CAUSE.search(cause(second))
            assert checkpoint_steps(ONE) == checkpoint_steps(THREE) == []
            return 1, 0
        assert_same_fields(deck)
        assert_plausible(deck, series(ONE))
        closed_budgets(deck, series(THREE))
        return 0, closed_budgets(deck, series(ONE))


@pytest.mark.parametrize("seed", SEEDS if WANTED else [*SEEDS, *map(on_request, LONG_SEEDS)])
def test_deck_is_refused_or_stops_with_a_cause_or_finishes_soundly(seed: int) -> None:
    outcome(seed)


def test_most_decks_finish_and_have_their_budgets_checked() -> None:
    statuses, budgets = zip(*map(outcome, SEEDS), strict=True)
    print({status: statuses.count(status) for status in (0, 1, 2)}, sum(budgets), "budgets")
    assert statuses.count(0) >= 0.7 * len(SEEDS)
    assert sum(budgets) >= len(SEEDS)


def test_the_decks_that_finish_hold_every_part() -> None:
    text = "".join(toml(random_deck(seed)) for seed in SEEDS if outcome(seed)[0] == 0)
    words = """constant-power frozen-shells stochastic none two-thirds phase-shift buoyancy decay
        fisher-kpp binary product tracers auto single 293.15 runge-kutta semi-lagrangian copy dt
        cfl false true rest abc taylor-green double-delta mean_gradient spectral formula source
        body_force drag response_time radiation fused [32,"""
    assert [word for word in words.split() if word not in text] == []
