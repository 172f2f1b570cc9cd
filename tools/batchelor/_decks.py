"""What the decks of an ensemble's members may differ in, and which of their keys are seeds."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Keys = dict[str, Any]  # a deck, by dotted keys

# These say how long a run goes on, and where and how it is computed, but not what is computed.
INCIDENTAL = re.compile(
    r"(checkpoint|parallel)\..*|output\.directory|time\.(end|max_steps|wall_limit|wall_reserve)"
)
# Where a deck leaves these out, the program settles them from other keys, such as a swept one.
SETTLED = re.compile(
    r"scalars\.[^.]+\.(scheme|\w*refine\w*)|time\.(cfl|deformation|substeps)|output\..*"
)
# It settles these from the size of the box, and from a slab's axis.
SHAPES = re.compile(r"scalars\.[^.]+\.initial\.(centre|radius|thickness|edge)")
RANDOM_KINDS = ("random", "double-delta", "stochastic")
# Seeds that differ in the deck lie this far apart in a member, so that no two members share one.
MOST_SEEDS = 1_000_000


def dotted(table: Mapping[str, Any], prefix: str = "") -> Keys:
    keys: Keys = {}
    for name, value in table.items():
        keys |= (
            dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
        )
    return keys


def is_under(name: str, key: str | None) -> bool:
    """Whether it is that key, or lies in the table of that name."""
    return key is not None and f"{name}.".startswith(f"{key}.")


def is_seed(name: str) -> bool:
    return name.endswith((".initial.seed", ".forcing.seed"))


def first_difference(one: Keys, other: Keys, may_differ: Callable[[str], object]) -> str:
    """In words, or empty if there is none."""
    for name in one | other:
        if one.get(name) != other.get(name) and not INCIDENTAL.fullmatch(name):
            first, second = (deck.get(name, "absent") for deck in (one, other))
            if not may_differ(name):
                return f"{name} ({first} and {second})"
    return ""


def follows_from(key: str, name: str, given: Keys) -> bool:
    """Whether the program may fill `name` in differently for two values of the swept key."""
    table, _, last = key.rpartition(".")
    if last == "kind":  # each kind has keys of its own
        key = table
    sets_shapes = is_under("grid.length", key) or last == "axis"
    may_follow = SETTLED.fullmatch(name) or (sets_shapes and SHAPES.fullmatch(name))
    is_settled = may_follow and given.get(name, "auto") == "auto"
    return bool(is_under(name, key) or is_settled or {key, name} == {"time.dt", "time.cfl"})


def is_users_choice(name: str, one: Keys, other: Keys) -> bool:
    """The program fills these in by the schemes alone, so with equal schemes the user gave them."""
    schemes = (own for own in one if own.endswith(".scheme"))
    is_by_scheme = re.fullmatch(r"scalars\.[^.]+\.refine|time\.(cfl|deformation)", name)
    is_in_both = name in one and name in other
    return bool(is_by_scheme) and is_in_both and all(one[s] == other.get(s) for s in schemes)


def _random_tables(deck: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    def named(group: str) -> dict[str, Any]:
        return {f"{group}.{name}": table for name, table in deck.get(group, {}).items()}

    for owner, table in ({"flow": deck["flow"]} | named("scalars")).items():
        for part in ("initial", "forcing"):
            if table.get(part, {}).get("kind") in RANDOM_KINDS:
                yield f"{owner}.{part}", table[part]
    tracers = {"tracers": deck["tracers"]} if "tracers" in deck else {}
    for owner, table in (tracers | named("particles")).items():
        initial = table.get("initial", {"kind": "random"})
        if initial["kind"] != "file":
            yield f"{owner}.initial", initial


def seed_overrides(deck: Mapping[str, Any], seed: int) -> list[str]:
    """Gives the member of that number its own seed wherever the deck has one, even by default.

    Two scalars with one seed get the same random numbers. So seeds that are equal in the deck stay
    equal, and those that differ stay different.
    """
    tables = dict(_random_tables(deck))
    distinct = sorted({table.get("seed", 1) for table in tables.values()})
    overrides = []
    for name, table in tables.items():
        own = seed + MOST_SEEDS * distinct.index(table.get("seed", 1))
        overrides += [f"{name}.kind={table['kind']}", f"{name}.seed={own}"]
    return overrides
