"""What drives a run, what it carries and what set its steps, in words."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from .._errors import InputError, reading
from .._rates import flow_extras, scalar_extras
from .._window import Window

Table = dict[str, Any]


def describe(window: Window) -> list[tuple[str, str]]:
    """A name and a text for the flow, each scalar, the constants and each kind of particle."""
    with reading(window.run.directory / "deck.toml"):
        deck = window.run.deck
        parts = [("flow", list(_flow(deck["flow"], window.criteria.budget_terms)))]
        parts += [
            (f"scalar {name}", list(_scalar(deck["scalars"][name], criteria.budget_terms)))
            for name, criteria in window.scalar_criteria.items()
        ]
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


def _terms(table: Table, keys: Iterable[str], extras: list[str]) -> Iterator[str]:
    """The keys that are on. A force or a source in `extras` that has no key here is just named."""
    for key in keys:
        name, value = key.replace("_", " "), table.get(key)
        if isinstance(value, list):
            yield from [f"{name} {_value(value)}"] * any(value)
        elif isinstance(value, dict):
            yield from [f"{name}: {_settings(value)}"] * (value.get("kind") != "none")
        elif value is not None:
            yield f"{name}: {_value(value)}"
        elif key in extras:
            yield name


def _initial(initial: Table) -> str:
    if initial["kind"] != "formula":
        return f"initial field: {initial['kind']}"
    names = {"u": "u", "v": "v", "w": "w", "value": "θ"}
    formulas = [f"{name} = {initial[key]}" for key, name in names.items() if key in initial]
    return f"initial field: {', '.join(formulas)}"


def _flow(flow: Table, terms: tuple[str, ...]) -> Iterator[str]:
    yield f"viscosity {flow['viscosity']:g}"
    yield _initial(flow["initial"])
    yield from _terms(flow, [term for term in terms if term != "viscosity"], flow_extras(terms))


def _scalar(scalar: Table, terms: tuple[str, ...]) -> Iterator[str]:
    yield f"Sc {scalar['schmidt']:g}, {scalar.get('scheme', 'runge-kutta')}"
    yield _initial(scalar["initial"])
    if radiation := scalar.get("radiation"):  # whose table may have hundreds of numbers
        count = len(radiation["weights"])
        gas = "a grey gas" if count == 1 else f"{count} terms"
        scalar = scalar | {"radiation": f"strength = {radiation['strength']:g}, {gas}"}
    yield from _terms(scalar, ["mean_gradient", "buoyancy", *terms], scalar_extras(terms))
