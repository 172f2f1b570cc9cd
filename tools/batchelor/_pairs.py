"""Why the statistics of a pair of scalars are missing."""

from pathlib import Path
from typing import Any

from ._errors import reading
from ._hdf5 import open_file

ONE_GRID = (
    "a pair is recorded only while both are on one grid, unless output.statistics has"
    " pairs_across_grids"
)


def why_no_pair(names: list[str], deck: dict[str, Any], newest: Path) -> str:
    """Empty if the pair itself is not the cause. `deck` is empty for the output of `analyze`."""
    if len(names) != 2 or names[0] == names[1]:
        return "a pair is pairs/A/B, with the names of two different scalars"
    with reading(newest), open_file(newest) as file:
        shells = {name: len(s.get("wavenumber", ())) for name, s in file.get("scalars", {}).items()}
    refines = {name: scalar.get("refine") for name, scalar in deck.get("scalars", {}).items()}
    known = refines or shells
    for name in names:
        if name not in known:
            return f"there is no scalar {name}; the run has {', '.join(known) or 'none'}"
    a, b = sorted(names)
    causes = [] if names == [a, b] else [f"the names go in ASCII order, so ask for pairs/{a}/{b}"]
    if not refines:
        if shells[a] != shells[b]:
            causes.append(f"{a} and {b} are on different grids, and {ONE_GRID}")
    elif "auto" in (refines[a], refines[b]):
        recorded = "pairs" in deck.get("output", {}).get("statistics", ["pairs"])
        if not causes and recorded and a in shells and b in shells:
            adapting = a if refines[a] == "auto" else b
            causes.append(f"the grid of {adapting} adapts, and {ONE_GRID}")
    elif refines[a] != refines[b]:
        grids = f"different grids, with refine {refines[a]} and {refines[b]}"
        causes.append(f"{a} and {b} are on {grids}, and {ONE_GRID}")
    if waiting := [name for name in (a, b) if name not in shells]:
        causes.append(f"{waiting[0]} has not started")
    return "; ".join(causes)
