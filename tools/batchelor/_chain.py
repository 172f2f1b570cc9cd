"""The series of the runs that a run continues by `--from`, joined to its own."""

import json
from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from ._errors import InputError, reading
from ._rates import with_rates
from ._run import Run
from ._series import read_series


@dataclass(frozen=True)
class Chain:
    history: xr.Dataset
    links: tuple[tuple[Path, float], ...] = ()  # each earlier run and its last time, latest first
    gap: str = ""  # why the chain stops short of its beginning, if it does


def follow(run: Run, history: xr.Dataset, apart: set[Path]) -> Chain:
    """It stops at the runs in `apart`, which are shown by themselves."""
    parts, links, gap, later = [history], [], "", run
    seen = {*apart, run.directory.resolve()}
    while (later.directory / "origin.json").exists():
        try:
            directory, step, time = origin_of(later)
            if directory in seen:
                break
            seen.add(directory)
            later = Run(directory)
            rows = _rows_before(later, run, step, time)
        except InputError as error:
            gap = f"{run.directory}: its history cannot be joined to an earlier run's: {error}"
            break
        parts.insert(0, rows.isel(time=rows["time"].to_numpy() < float(parts[0]["time"][0])))
        links.append((directory, time))
    if len(parts) == 1:
        return Chain(history, gap=gap)
    # A column that an earlier run lacks is NaN in its rows.
    return Chain(xr.concat(parts, "time")[list(history)], tuple(links), gap)


def origin_of(run: Run) -> tuple[Path, int, float]:
    """Runs that were moved together are still found, if they lie side by side."""
    path = run.directory / "origin.json"
    with reading(path):
        origin = json.loads(path.read_text("utf-8"))
        recorded = Path(origin["file"]).parent.parent
        beside = run.directory.resolve().parent / recorded.name
        directory = recorded if recorded.is_dir() or not beside.is_dir() else beside
        return directory.resolve(), int(origin["step"]), float(origin["time"])


def _rows_before(earlier: Run, run: Run, step: int, time: float) -> xr.Dataset:
    series = read_series(earlier.directory / "series.csv")
    steps, times = series["step"].to_numpy(), series["time"].to_numpy()
    before, after = times[steps <= step], times[steps >= step]
    if not before.size or before[-1] > time * (1 + 1e-9) or (after < time * (1 - 1e-9)).any():
        raise InputError(f"{earlier.directory} no longer holds the run that was continued")
    with reading(earlier.directory / "deck.toml"):
        series = with_rates(series, earlier.deck)
        now = run.deck.get("scalars", {})
        others = tuple(
            f"{name}."
            for name, scalar in earlier.deck.get("scalars", {}).items()
            if scalar["schmidt"] != now.get(name, {}).get("schmidt")
        )
    kept = [name for name in series if not str(name).startswith(others)]
    return series[kept].isel(time=steps <= step)
