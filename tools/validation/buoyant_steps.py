"""Buoyant scalars in long steps, against Runge-Kutta on the same grid from one developed state."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from batchelor import Run
from batchelor._errors import reading
from batchelor._estimates import Estimate

from .jobs import COMPARED
from .results import Check, Result, machine, minutes_of, near, reported, side_by_side, table
from .running import ERRORS, complete_run

# For each column of the series, its label and the relative difference that is allowed.
QUANTITIES = {
    "dissipation": ("ε", 0.005),
    "salt.flux_z": ("the salt flux", 0.01),
    "salt.dissipation": ("χ of the salt", 0.01),
    "heat.flux_z": ("the heat flux", 0.01),
    "heat.dissipation": ("χ of the heat", 0.01),
}


def _steps(run: Run) -> int:
    step = run.series()["step"]
    return int(step[-1] - step[0])


def _velocity_error(run: Run) -> float:
    with reading(run.directory / ERRORS):
        return float(json.loads((run.directory / ERRORS).read_text("utf-8"))["velocity"])


def _column(exact: Run, long: Run, shorter: Run) -> Iterator[Check]:
    series = exact.series()
    ratios = long.series().isel(time=-1, drop=True) / series.isel(time=-1, drop=True)
    rate = math.sqrt(float(series["dissipation"].mean()) / exact.deck["flow"]["viscosity"])
    duration = float(series["time"][-1] - series["time"][0])
    yield reported("Kolmogorov times", Estimate(round(duration * rate, 1)))
    yield reported("steps by Runge-Kutta", Estimate(_steps(exact)))
    yield reported("long steps", Estimate(_steps(long)))
    sooner = minutes_of(exact.directory) / minutes_of(long.directory)
    yield reported("times sooner", Estimate(round(sooner, 1)))
    for column, (label, tolerance) in QUANTITIES.items():
        name = f"relative difference in {label}"
        if column in ratios:
            yield near(name, 0, tolerance, Estimate(round(float(ratios[column]) - 1, 5)))
        else:
            yield reported(name, Estimate(math.nan))
    errors = _velocity_error(long), _velocity_error(shorter)
    yield reported("r.m.s. difference in the velocity", Estimate(errors[0]))
    # The shorter steps tell nothing if the deck's limit on them has not acted.
    shortening = math.log(_steps(shorter) / _steps(long)) or math.nan
    order = math.log(errors[0] / errors[1]) / shortening
    yield reported("order in time, by shorter long steps", Estimate(round(order, 2)))


def assess(directory: Path) -> Result:
    runs = [
        [complete_run(directory / f"{state}-{name}") for name in ("runge-kutta", "long", "shorter")]
        for state in COMPARED
    ]
    rows = list(zip(*(_column(*three) for three in runs), strict=True))
    header = ["quantity", "stratified turbulence at Pr 50", "the ocean's fingers"]
    text = table([*header, "expected", "agrees"], map(side_by_side, rows))
    checks = [check for row in rows for check in row]
    return Result(
        "buoyant-steps",
        [" ".join(dict.fromkeys(machine(three[0]) for three in runs)), text],
        [],
        [],
        checks,
    )
