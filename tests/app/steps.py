"""Helps the tests of the step to write small decks and to read their results."""

import json

from physics import deck
from program import OUT, run, series

SCHEMES = ["runge-kutta", "semi-lagrangian", "spectral"]
ONLY_SERIES = ["checkpoint.enabled=false", "output.statistics_interval=none"]
REST = {"viscosity": 0.001, "initial": {"kind": "rest"}}
STIRRED = {
    "viscosity": 0.1,
    "initial": {"kind": "random"},
    "forcing": {"kind": "constant-power", "power": 0.1},
}


def formula(value):
    return {"kind": "formula", "value": value}


def moving(viscosity, **components):
    return {"viscosity": viscosity, "initial": {"kind": "formula", **components}}


def with_scalar(scheme, flow, points, end, length=None, **keys):
    """A deck with the one scalar c, on a fixed grid. A spectral one gets a flow's grid as fine."""
    keys = {"refine": 1} | keys
    if scheme == "spectral":
        refine = keys.pop("refine")
        keys.pop("precision", None)
        points = [n * refine if n > 4 else n for n in points] if refine > 1 else points
    grid = {"points": points} | ({"length": length} if length else {})
    scalars = {"c": {"schmidt": 1, "scheme": scheme} | keys}
    return deck(grid=grid, flow=flow, scalars=scalars, time={"end": end})


def last_row(text, *flags, ranks=1):
    """The run writes no checkpoint and no statistics, unless the flags ask for them."""
    run(text, "--overwrite", *ONLY_SERIES, *flags, ranks=ranks)
    return {name: column[-1] for name, column in series().items()}


def step_limits():
    return json.loads((OUT / "timing.json").read_text())["step_limits"]
