"""What the cases with buoyant scalars share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import xarray as xr

from batchelor._estimates import Estimate, Formula, estimate
from batchelor._scalar import scalars_of
from batchelor._window import Window

from .results import Check, minutes_of, reported, shape, side_by_side, table, unit_of_cost
from .running import complete_run


def after(directory: Path, share: float) -> Window:
    """Leaves out that share of a run, in which it forgets how it began."""
    run = complete_run(directory)
    first, last = map(float, run.series()["time"][[0, -1]])
    return Window(run, first + share * (last - first))


def mean_of(window: Window, formula: Formula, *columns: str) -> Estimate:
    return estimate(window.series[list(columns)], formula)


def over(estimated: Estimate, value: float) -> Estimate:
    return replace(
        estimated,
        mean=estimated.mean / value,
        error=estimated.error / abs(value),
        least_error=estimated.least_error / abs(value),
    )


def salt_averages(window: Window) -> dict[str, Estimate]:
    return next(scalar for scalar in scalars_of(window) if scalar.name == "salt").averages


def resolution(window: Window) -> Iterator[Check]:
    """How well the grids hold the run, and how well long steps exchange its energy."""
    yield reported("kmax·η", Estimate(round(window.averages["kmax_eta"].mean, 2)))
    salt = salt_averages(window)["kmax_eta_b"].mean
    yield reported("kmax·η_B of the salt", Estimate(round(salt, 2)))
    left_out = window.averages["unresolved_work_over_dissipation"].mean
    yield reported("buoyancy's work left out, over ε", Estimate(round(left_out, 4)))
    gained = window.series.isel(time=-1) - window.series.isel(time=0)
    splitting = gained.get("energy_by_splitting", xr.DataArray(0)) / -gained["energy_by_viscosity"]
    yield reported("`energy_by_splitting` over ε", Estimate(round(float(splitting), 4)))


def columns(
    windows: dict[str, Window], checks: Iterable[Iterable[Check]]
) -> tuple[str, list[Check]]:
    """A table with a column for each run, and the checks in it."""
    runs = [window.run for window in windows.values()]
    rows = list(zip(*checks, strict=True))
    about = {
        "flow's grid": [shape(run) for run in runs],
        "salt's grid": [shape(run, run.deck["scalars"]["salt"]["refine"]) for run in runs],
        "averaged over t": [f"{w.start:.5g} to {w.end:.5g}" for w in windows.values()],
        unit_of_cost(runs[0].directory): [f"{minutes_of(run.directory):.2f}" for run in runs],
    }
    lines = [*([name, *cells, "", ""] for name, cells in about.items()), *map(side_by_side, rows)]
    header = ["quantity", *windows, "expected", "agrees"]
    return table(header, lines), [check for row in rows for check in row]
