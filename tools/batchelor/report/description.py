"""What drives a run, what it carries and what set its steps, in words."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .._errors import InputError, reading
from .._window import Window

Table = dict[str, Any]


def describe(window: Window) -> list[tuple[str, str]]:
    """A name and a text for the flow, each scalar, the constants and each kind of particle."""
    with reading(window.run.directory / "deck.toml"):
        deck = window.run.deck
        parts = [("flow", list(_flow(deck["flow"])))]
        parts += [(f"scalar {n}", list(_scalar(s))) for n, s in deck.get("scalars", {}).items()]
        parts += [(f"reaction {n}", [_settings(r)]) for n, r in deck.get("reactions", {}).items()]
        parts += [("constants", [f"{n} = {v:g}" for n, v in deck.get("constants", {}).items()])]
        parts += [("tracers", [str(deck["tracers"]["count"])])] if "tracers" in deck else []
        parts += [
            (f"particles {name}", [_settings(kind, "count", "response_time", "gravity")])
            for name, kind in deck.get("particles", {}).items()
        ]
    return [(name, "; ".join(phrases)) for name, phrases in parts if phrases]


def describe_steps(window: Window) -> list[tuple[str, str]]:
    """What set the steps of all the jobs that ended, with the commonest cause first."""
    directory = window.run.directory
    counts: Counter[str] = Counter()
    for path in [*sorted(directory.glob("timing/job-*.json")), directory / "timing.json"]:
        # The figure of the timing says so if its file is missing or damaged.
        with suppress(InputError), reading(path):
            limits = json.loads(path.read_text("utf-8")).get("step_limits", {})
            counts.update({cause: int(count) for cause, count in limits.items()})
    causes = "; ".join(f"{cause} ({count})" for cause, count in counts.most_common())
    return [("steps set by", causes)] if causes else []


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_value, value))})"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def _settings(table: Table, *keys: str) -> str:
    """By default all of them but the seed."""
    chosen = keys or [key for key in table if key not in ("kind", "seed")]
    kind = [table["kind"]] if "kind" in table else []
    return ", ".join([*kind, *(f"{key} = {_value(table[key])}" for key in chosen)])


def _vectors(table: Table, *keys: str) -> list[str]:
    return [f"{k.replace('_', ' ')} {_value(table[k])}" for k in keys if any(table.get(k, ()))]


def _initial(initial: Table) -> str:
    if initial["kind"] != "formula":
        return f"initial field: {initial['kind']}"
    names = {"u": "u", "v": "v", "w": "w", "value": "θ"}
    formulas = [f"{name} = {initial[key]}" for key, name in names.items() if key in initial]
    return f"initial field: {', '.join(formulas)}"


def _flow(flow: Table) -> Iterator[str]:
    yield f"viscosity {flow['viscosity']:g}"
    yield _initial(flow["initial"])
    if flow.get("forcing", {}).get("kind", "none") != "none":
        yield f"forcing: {_settings(flow['forcing'])}"
    yield from _vectors(flow, "body_force", "rotation")
    if "drag" in flow:
        yield f"drag: {_settings(flow['drag'])}"


def _scalar(scalar: Table) -> Iterator[str]:
    yield f"Sc {scalar['schmidt']:g}, {scalar.get('scheme', 'runge-kutta')}"
    yield _initial(scalar["initial"])
    yield from _vectors(scalar, "mean_gradient", "buoyancy")
    if scalar.get("forcing", {}).get("kind", "none") != "none":
        yield f"forcing: {_settings(scalar['forcing'])}"
    if "source" in scalar:
        yield f"source: {scalar['source']}"
    if radiation := scalar.get("radiation"):
        count = len(radiation["weights"])
        terms = "a grey gas" if count == 1 else f"{count} terms"
        yield f"radiation: strength = {radiation['strength']:g}, {terms}"
