"""The time at which a run released a scalar, its tracers or a kind of particle."""

import json
import math

from ._arguments import shown
from ._chain import origin_of
from ._errors import InputError, reading
from ._run import Run


def _table_of(run: Run, name: object) -> tuple[str, dict[str, float]]:
    tables = {"tracers": ("tracers", run.deck["tracers"])} if "tracers" in run.deck else {}
    for group in ("particles", "scalars"):
        tables |= {own: (f"{group}.{own}", table) for own, table in run.deck.get(group, {}).items()}
    if not isinstance(name, str) or name not in tables:
        others = f"only {', '.join(tables)}" if tables else "or anything else"
        raise InputError(f"{run.directory}: it does not release {shown(name)}, {others}")
    return tables[name]


def release_time(run: Run, name: str) -> float:
    """The rows and the samples cannot tell it, since a release usually falls between two."""
    with reading(run.directory / "deck.toml"):
        key, table = _table_of(run, name)
        start, dt = float(table["start_time"]), run.deck["time"].get("dt")
    first = 0.0
    if (path := run.directory / "origin.json").exists():
        earlier, _, first = origin_of(run)
        with reading(path):
            changes = json.loads(path.read_text("utf-8"))["changes"]
            change = changes.get(f"{key}.start_time")
            before = float(change["before"].replace("absent", "inf")) if change else start
        # A scalar that had started always goes on, but paths begin again if they are to differ.
        renewing = (f"{key}.initial.", f"{key}.count", "grid.length")
        is_renewed = start > first or any(own.startswith(renewing) for own in changes)
        if before <= first and (key.startswith("scalars.") or not is_renewed):
            is_there = (earlier / "deck.toml").exists()
            return release_time(Run(earlier), name) if is_there else before
    if dt and start > first:  # a fixed step does not end on the start
        return float(first + dt * math.ceil((start - first) / dt - 1e-6))
    return max(start, first)
