"""Gives the output of earlier releases what the report expects of a run."""

import json
import math
from typing import Any

import numpy as np
import xarray as xr

from ._averaging import ROUND_OFF, SINGLE_ROUND_OFF
from ._errors import reading
from ._run import Run

Table = dict[str, Any]

# A series that lacks the budgets cannot show which of their terms only take away.
SINKS = ("drag", "radiation")
# A release that stored no limit on the work of buoyancy did not measure that work either.
UNMEASURED = {"most_unresolved_buoyancy_work": math.inf, "buoyancy_settles_at": 0}


def upgraded(run: Run, series: xr.Dataset) -> tuple[xr.Dataset, Table]:
    """The series and the content of criteria.json, with whatever they lack filled in.

    A run that a later release has resumed lacks a column only in its first rows.
    """
    energy, deck = series["energy"], run.deck
    columns = {
        "fluctuation_energy": energy,
        "varying_axes": xr.full_like(energy, 3),
        "enstrophy_tail": xr.full_like(energy, np.nan),
    }
    for name, scalar in deck.get("scalars", {}).items():
        # Under Runge-Kutta the sink gives the grid error too, but with no allowance for round-off.
        sink = series.get(f"{name}.sink_over_dissipation")
        if sink is None or scalar["refine"] == "auto" or scalar.get("scheme") == "semi-lagrangian":
            continue
        rounding = 30 * SINGLE_ROUND_OFF if scalar.get("precision") == "single" else ROUND_OFF
        varies = series[f"{name}.variance"] > (rounding * series[f"{name}.mean"]) ** 2
        columns[f"{name}.grid_error"] = (sink - 1).where(varies)
    series = series.assign({n: series.get(n, value).fillna(value) for n, value in columns.items()})
    if (path := run.directory / "criteria.json").exists():
        with reading(path):
            stored = json.loads(path.read_text("utf-8"))
            return series, stored | {"flow": UNMEASURED | stored["flow"]}
    scalars = {name: _scalar(deck["grid"], each) for name, each in deck.get("scalars", {}).items()}
    return series, {"flow": UNMEASURED | _flow(deck["flow"]), "scalars": scalars}


# These are the criteria of the releases that stored none, so they do not follow the solver's. Of
# the budgets' terms they have only those that the deck turns on by name.
def _flow(flow: Table) -> Table:
    return {
        "budget_terms": [k for k in ("forcing", "rotation", "body_force", "drag") if k in flow],
        "least_kmax_eta": 1,
        "usual_kmax_eta": 1.3,
        "most_enstrophy_tail": 1e-3,
        "kmax_over_nyquist": (math.sqrt(8) if flow.get("dealias") == "phase-shift" else 2) / 3,
    }


def _scalar(grid: Table, scalar: Table) -> Table:
    scheme, initial = scalar.get("scheme", ""), scalar["initial"]
    front = initial.get("edge", 0.8 * initial.get("radius", math.inf))  # of a slab or a blob
    if initial["kind"] == "double-delta":
        peak = max(initial["peak_wavenumber"], 2 * math.pi / np.max(grid["length"]))
        front = 0.7 * initial["smoothing"] / peak
    forced = scalar.get("forcing", {}).get("kind", "none") != "none"
    return {
        "budget_terms": ["forcing"] * forced + [k for k in ("source", "radiation") if k in scalar],
        "least_kmax_eta_b": 1 if scheme == "spectral" else 1.5,
        "usual_kmax_eta_b": 2,
        "most_grid_error": {"spectral": 0.001, "semi-lagrangian": 0.012}.get(scheme, 0.02),
        "usual_grid_error": 0.005,
        "most_refine": {"spectral": 1, "semi-lagrangian": 64}.get(scheme, 2**63 - 1),
        "refine_for_initial": math.ceil(np.divide(grid["length"], grid["points"]).max() / front),
    }
