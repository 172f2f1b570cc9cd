"""Reads series.csv, which a user may have edited or saved again."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import xarray as xr

from ._arguments import within
from ._averaging import Array
from ._errors import InputError, reading

# A real number as the solver writes it.
FULL_NUMBER = re.compile(r"-?(\d\.\d{16}e[+-]\d\d+|nan|inf)")
CURE = "save it with one plain row of names, commas between the columns and a number in every cell"


def read_series(path: Path) -> xr.Dataset:
    with reading(path):
        content = path.read_bytes()
        if content.startswith((b"\xff\xfe", b"\xfe\xff", b"PK\x03\x04", b"\x93NUMPY")):
            raise ValueError(f"it is not UTF-8 text, so another program has saved it; {CURE}")
        *lines, rest = re.split(r"\r\n?|\n", content.decode("utf-8-sig"))
        names = _names(lines[0]) if lines else []
        if names and _is_finished(rest.split(","), names):
            lines.append(rest)
        rows = {n: line for n, line in enumerate(lines[1:], 2) if line.partition("#")[0].strip()}
        if not rows:
            raise InputError(f"{path}: there are no rows yet")
        columns = dict(zip(names, _table(rows, names).T, strict=True))
        time, step = columns.pop("time"), columns.pop("step")
        _require_order(list(rows), step, time)
    _blank_until_started(columns)
    variables = {name: ("time", values) for name, values in columns.items()}
    return xr.Dataset(variables, {"time": time, "step": ("time", step.astype(np.int64))})


def missing_rows(directory: Path, series: xr.Dataset, start: float, end: float) -> str:
    """What a window lacks because the solver could not carry a series on. Empty if nothing."""
    with reading(directory):
        numbers = (path.stem.removeprefix("series-") for path in directory.glob("series-*.csv"))
        kept = [f"series-{n}.csv" for n in sorted(filter(str.isdecimal, numbers), key=int)]
    if not kept:
        return ""
    time, strides = series["time"].to_numpy(), np.diff(series["step"].to_numpy())
    late = series["step"][0] > 0 and not within(time[0], -math.inf, start)
    faults = [f"begins at time {time[0]:g}"] if late else []
    # series_every may differ between jobs, so a gap is a longer stride than both its neighbours.
    before, after = np.append(0, strides)[:-1], np.append(strides, 0)[1:]
    gaps = (strides > np.maximum(before, after)) & (time[1:] > start) & (time[:-1] < end)
    faults += [
        f"has no rows between {time[i]:g} and {time[i + 1]:g}" for i in gaps.nonzero()[0][:3]
    ]
    if not faults:
        return ""
    return (
        f"series.csv {' and '.join(faults)}; the solver has set aside what it could not carry on"
        f" as {', '.join(kept)}, which is not read"
    )


def _names(header: str) -> list[str]:
    names = header.split(",")
    if header.startswith("#"):
        raise ValueError(f'its header begins with "#", as NumPy saves it; {CURE}')
    if not {"step", "time"} <= set(names):
        if re.match(r"\s*[-+.\d]", header):
            cause = "it has no header, as when NumPy saves it"
        elif re.search(r"step[;\s]", header):
            cause = "commas do not separate its columns, so another program has saved it"
        elif '"' in header:
            cause = "its names are in quotes, as a spreadsheet saves them"
        else:
            cause = f"it has no column {'time' if 'step' in names else 'step'}"
        raise ValueError(f"{cause}; {CURE}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"it has {count} columns named {name!r}")
    return names


def _is_finished(cells: list[str], names: list[str]) -> bool:
    """Whether what follows the last newline is a whole row, and not one still being written."""
    if len(cells) != len(names):
        return False
    from_solver = FULL_NUMBER.fullmatch(cells[names.index("time")])
    return not from_solver or bool(FULL_NUMBER.fullmatch(cells[-1]))


def _table(rows: dict[int, str], names: list[str]) -> Array:
    """`rows` are by the numbers of their lines."""
    try:
        table = np.loadtxt(list(rows.values()), delimiter=",", ndmin=2)
        if table.shape[1] != len(names):
            raise ValueError("the rows do not fit the header")
    except ValueError:
        for line, row in rows.items():
            _require_numbers(line, row.partition("#")[0].split(","), names)
        raise
    return table


def _require_numbers(line: int, cells: list[str], names: list[str]) -> None:
    if len(cells) != len(names):
        raise ValueError(f"line {line} has {len(cells)} cells, and the header {len(names)} names")
    for name, cell in zip(names, cells, strict=True):
        try:
            float(cell)
        except ValueError:
            found = repr(cell[:40]) if cell.strip() else "an empty cell"
            raise ValueError(f"line {line} has {found} for {name}; {CURE}") from None


def _require_order(lines: list[int], step: Array, time: Array) -> None:
    with np.errstate(invalid="ignore"):
        faults = {
            "the step is not a whole number": ~((step >= 0) & (step < 2.0**63) & (step % 1 == 0)),
            "the time is not finite": ~np.isfinite(time),
            "the step does not increase": np.diff(step, prepend=-1) <= 0,
            "the time goes back": np.diff(time, prepend=-np.inf) < 0,
        }
    for fault, rows in faults.items():
        if rows.any():
            raise ValueError(f"on line {lines[rows.argmax()]} {fault}, so it has been edited")


def _blank_until_started(columns: dict[str, Array]) -> None:
    """The solver writes zeros for a scalar that has not started, even for its Batchelor scale."""
    waiting = {
        owner: (values == 0) & (columns.get(f"{owner}.variance", 0) == 0)
        for name, values in columns.items()
        for owner, _, quantity in [name.partition(".")]
        if quantity == "batchelor_scale"
    }
    for name, values in columns.items():
        owner, dot, _ = name.partition(".")
        if dot and owner in waiting:
            values[waiting[owner]] = np.nan
