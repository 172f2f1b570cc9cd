from pathlib import Path

import numpy as np

from batchelor import InputError, Run
from batchelor._errors import reading
from batchelor._estimates import Estimate
from batchelor.report.drawing import Chart, Curve, Panel
from batchelor.report.sheets import colour

from .results import Check, Result, describe, near

TOLERANCE = 1e-3
PEAK_DISSIPATION, PEAK_TIME = 0.0128575, 8.97


def assess(run: Run, reference: Path) -> Result:
    """`reference` has columns of time, energy, -dE/dt and enstrophy."""
    series = run.series(end=10)
    time, enstrophy = series["time"].to_numpy(), series["enstrophy"].to_numpy()
    with reading(reference):
        published_time, published = np.loadtxt(reference, usecols=(0, 3), ndmin=2, unpack=True)
    if published_time.max(initial=0) < time[-1] - 1e-9:
        raise InputError(f"{reference}: the curve ends before t = {time[-1]:g}")
    published = np.interp(time, published_time, published)
    difference = abs(enstrophy / published - 1)

    quantity = f"largest relative difference in enstrophy, t ≤ {time[-1]:.4g}"
    checks = [Check(quantity, f"below {TOLERANCE:g}", Estimate(difference.max()), 0, TOLERANCE)]
    if time[-1] > PEAK_TIME:
        peak = series.isel(time=int(enstrophy.argmax()))
        ratio = Estimate(float(peak["dissipation"]) / PEAK_DISSIPATION - 1)
        checks.append(near(f"peak dissipation / {PEAK_DISSIPATION} − 1", 0, TOLERANCE, ratio))
        checks.append(near("time of the peak", PEAK_TIME, 0.02, Estimate(float(peak["time"]))))

    curves = [
        Curve("Batchelor", time, enstrophy, colour=colour(0)),
        Curve("van Rees et al. (2011)", time, published, style="--"),
    ]
    differences = [
        Curve("Batchelor", time, difference, colour=colour(0)),
        Curve("tolerance", time[[0, -1]], TOLERANCE, style=":"),
    ]
    panels = [
        Panel("enstrophy", "$t$", "enstrophy", curves),
        Panel("difference", "$t$", "relative difference", differences, "y"),
    ]
    chart = Chart("taylor-green", "Enstrophy against the published curve", "", panels)
    text = f"{describe(run)} The step is {run.deck['time']['dt']:g}."
    return Result("taylor-green", [text], checks, [chart])
