"""What long steps lose where a scalar's grid is too coarse, and what bounds then change."""

from pathlib import Path

import xarray as xr

from .buoyant import after
from .results import Result, describe, table

REFINES, FINEST = (2, 3, 4), 6


def _over_finest(settled: xr.Dataset, refine: int) -> float:
    chi, finest = (settled[f"stirred{n}.dissipation"].integrate("time") for n in (refine, FINEST))
    return float(chi / finest)


def _blob_cells(series: xr.Dataset, refine: int) -> list[str]:
    free, bounded = (series[f"{name}{refine}.dissipation"] for name in ("free", "bounded"))
    undershoot = -series[f"free{refine}.minimum"] / series[f"free{refine}.maximum"]
    return [f"{float(undershoot.max()):.2%}", f"{float(abs(bounded / free - 1).max()):.2%}"]


def assess(directory: Path) -> Result:
    window = after(directory / "coarse-grids", 0.5)
    settled, series = window.series, window.run.series()
    header = ["kmax·η_B", "error in χ", "the blob's deepest undershoot", "the bounds' effect on χ"]
    rows = (
        [
            f"{float(settled[f'stirred{refine}.kmax_eta_b'].mean()):.1f}",
            f"{_over_finest(settled, refine) - 1:+.2%}",
            *_blob_cells(series, refine),
        ]
        for refine in REFINES
    )
    return Result("coarse-grids", [describe(window.run), table(header, rows)], [], [])
