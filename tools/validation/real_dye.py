"""A blob of real dye in tiles, and a smaller one that shows what their tolerance changes."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from batchelor import Run
from batchelor._errors import reading
from batchelor._estimates import Estimate
from batchelor.report.drawing import Chart, Curve, Panel
from batchelor.report.sheets import colour

from .results import Check, Result, describe, minutes_of, reported, shape, table, unit_of_cost
from .running import complete_run

DENSE = "dense"
AGE = r"$(t - t_0)/\tau_\eta$"
RELIABLE = 10  # levels are compared from this many times the least reliable change up


def _below(quantity: str, bar: float, value: float) -> Check:
    return Check(quantity, f"below {bar:g}", Estimate(value), 0, bar)


def _since_release(run: Run, name: str) -> xr.Dataset:
    """With the `age` in Kolmogorov times, which are those of the mean dissipation since then."""
    start = run.deck["scalars"][name]["start_time"]
    series = run.series().sel(time=slice(start, None))
    rate = math.sqrt(float(series["dissipation"].mean()) / run.deck["flow"]["viscosity"])
    return series.assign(age=(series["time"] - start) * rate)


def _tolerances(run: Run) -> tuple[str, Iterator[Check]]:
    series = _since_release(run, DENSE)
    exact = run.statistics(f"scalars/{DENSE}/concentration_pdf")["share_above"].isel(time=-1)
    found = {}
    for name, scalar in run.deck["scalars"].items():
        if name == DENSE:
            continue
        shares = run.statistics(f"scalars/{name}/concentration_pdf")["share_above"].isel(time=-1)
        least = float(run.statistics(f"scalars/{name}")["least_reliable_change"][-1])
        compared = (exact["level"] > RELIABLE * least) & (exact > 0.01 * exact.max())
        found[scalar["tile_tolerance"]] = [
            float(series[f"{name}.fine_fraction"][-1]),
            *(
                float(abs(series[f"{name}.{column}"] / series[f"{DENSE}.{column}"] - 1).max())
                for column in ("variance", "dissipation", "maximum")
            ),
            float(abs(shares / exact - 1).where(compared).max()),
        ]
    header = ["tolerance", "fine at the end", "variance", "χ", "peak", "volume above a level"]
    rows = (
        [f"{tolerance:g}", f"{fine:.1%}", *(f"{error:.1e}" for error in errors)]
        for tolerance, (fine, *errors) in found.items()
    )
    dense = run.deck["scalars"][DENSE]
    text = (
        f"The smaller blob has Sc {dense['schmidt']:g}, on {shape(run, dense['refine'])}."
        f" {describe(run)} The table has the largest relative differences from a dense array over"
        f" {float(series['age'][-1]):.0f} Kolmogorov times. Its last column compares the volumes"
        f" above each level at the end. It leaves out levels below {RELIABLE} times the least"
        " reliable change, and those that less than a hundredth of the dyed fluid exceeds."
        f"\n\n{table(header, rows)}"
    )
    return text, (
        _below(f"difference in {name} at a tolerance of 0.0001", 1e-3, found[1e-4][column])
        for column, name in ((1, "variance"), (2, "χ"))
    )


def _chart(run: Run, series: xr.Dataset) -> Chart:
    age, variance = series["age"], series["dye.variance"]
    decay = [
        Curve("peak", age, series["dye.maximum"], colour=colour(0)),
        Curve("variance", age, variance / variance[0], colour=colour(1)),
    ]
    pdfs = run.statistics("scalars/dye/concentration_pdf")["density"]
    least = run.statistics("scalars/dye")["least_reliable_change"]
    densities = []
    for n in range(pdfs.sizes["time"]):
        pdf = pdfs[n].where((pdfs["bin"] > least[n]) & (pdfs[n] > 0))
        label = f"age {np.interp(pdf['time'], series['time'], age):.0f}"
        densities.append(Curve(label, pdf["bin"], pdf, colour=colour(n + 3)))
    fine = [Curve("fine tiles", age, series["dye.fine_fraction"], colour=colour(2))]
    panels = [
        Panel("decay", AGE, "share of the first value", decay, "y"),
        Panel("pdf", r"$\theta$", r"$p(\theta)$", densities, "xy"),
        Panel("fine", AGE, "share of the tiles that are fine", fine, "y"),
    ]
    return Chart("real-dye", "The decay of a blob, its PDFs and its fine tiles", "", panels)


def assess(directory: Path) -> Result:
    run = complete_run(directory / "real-dye")
    series, dye = _since_release(run, "dye"), run.deck["scalars"]["dye"]
    with reading(run.directory):
        timing = json.loads((run.directory / "timing.json").read_text("utf-8"))
    first, last = series.isel(time=0), series.isel(time=-1)
    summary = (
        f"The dye has Sc {dye['schmidt']:g}, on {shape(run, dye['refine'])}. {describe(run)} It is"
        f" followed for {float(last['age']):.0f} Kolmogorov times. With the flow's spin-up that"
        f" took {minutes_of(run.directory):.1f} {unit_of_cost(run.directory)}, and at most"
        f" {timing['hardware']['peak_bytes'] / 2**30:.1f} GiB on a rank."
    )
    drift = float(abs(series["dye.mean"] / first["dye.mean"] - 1).max())
    text, of_tolerance = _tolerances(complete_run(directory / "tile-tolerance"))
    checks = [
        reported("mean R_λ", Estimate(float(series["taylor_reynolds"].mean()))),
        Check(
            "least kmax·η_B",
            "2 or more",
            Estimate(float(series["dye.kmax_eta_b"].min())),
            2,
            math.inf,
        ),
        _below("change in the mass", 1e-6, drift),
        reported("last peak", Estimate(float(last["dye.maximum"]))),
        reported(
            "last variance, over the first",
            Estimate(float(last["dye.variance"] / first["dye.variance"])),
        ),
        reported("last share of fine tiles", Estimate(float(last["dye.fine_fraction"]))),
        *of_tolerance,
    ]
    return Result("real-dye", [summary, text], checks, [_chart(run, series)])
