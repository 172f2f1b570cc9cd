"""Runs the executable, which BATCHELOR names, for the tests of the Python tools."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = str(Path(os.environ.get("BATCHELOR", ROOT / "build" / "batchelor")).resolve())

# No two axes are alike, and "_late" is a name that Matplotlib would leave out of a legend.
STIRRED = """
    grid = { points = [10, 12, 16], length = [6, 7, 8] }
    time = { end = 1.5, dt = 0.05 }
    output = { series_every = 1, statistics_interval = 0.25 }
    checkpoint.interval = 1
    [flow]
    viscosity = 0.2
    initial = { kind = "random", peak_wavenumber = 1.5 }
    forcing = { kind = "constant-power", power = 0.2 }
    [scalars]
    dye = { schmidt = 2, refine = 2, mean_gradient = [0, -1, 0], initial = { kind = "blob" } }
    _late = { schmidt = 8, refine = 1, mean_gradient = [0, 0, 1], start_time = 0.49 }
"""

# θ = exp(-3κt) sin(x + y + z), with κ = 0.1.
STILL = """
    grid.points = 8
    flow = { viscosity = 0.1, initial = { kind = "rest" } }
    scalars.dye = { schmidt = 1, refine = 4, initial = { kind = "sine", mode = [1, 1, 1] } }
    time = { end = 0.04, dt = 0.01 }
    output = { series_every = 1, statistics_interval = 0.01 }
"""


def batchelor(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [EXECUTABLE, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result


def simulate(deck: str, directory: Path, *overrides: str) -> Path:
    """Returns the output directory. Its warnings are left beside it, in NAME.log."""
    path = directory.with_suffix(".toml")
    path.write_text(deck)
    flags = [word for override in overrides for word in ("--set", override)]
    result = batchelor("run", path, "--device", "cpu", "--output", directory, *flags)
    directory.with_suffix(".log").write_text(result.stderr)
    return directory


def edit_series(directory: Path, drop: str = "$^", **changes: tuple[int, float]) -> None:
    """Drops the columns that match a pattern, and sets one row of some others."""
    path = directory / "series.csv"
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    for name, (row, value) in changes.items():
        rows[row][header.index(name)] = f"{value:.16e}"
    kept = [index for index, name in enumerate(header) if not re.search(drop, name)]
    path.write_text("".join(",".join(row[i] for i in kept) + "\n" for row in [header, *rows]))


def as_first_release(directory: Path) -> Path:
    """Without the columns that were added later, and without its criteria."""
    (directory / "criteria.json").unlink()
    edit_series(directory, "grid_error|varying_axes|enstrophy_tail|fluctuation_energy")
    return directory
