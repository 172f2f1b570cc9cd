"""Draws the SVG figures of docs/figures. Run it with tools/ on PYTHONPATH."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from batchelor.report.style import house_style

from .. import ROOT
from . import departure_point, scales, tiles, time_to_solution

# With a fixed salt and no date, a figure that has not changed keeps its bytes.
STYLE: dict[Any, Any] = {"font.size": 12, "axes.titlepad": 6, "svg.hashsalt": "batchelor"}


def _shrunk(svg: str) -> str:
    """Without indents, and with its paths to a hundredth of a point."""

    def shorter(path: re.Match[str]) -> str:
        return " " + " ".join(re.sub(r"(\.\d\d)\d+", r"\1", path[0]).split())

    return re.sub(r"(?m)^ +", "", re.sub(r' d="[^"]*"', shorter, svg))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m manual.drawings", description=__doc__)
    parser.add_argument(
        "--program", type=Path, default=ROOT / "build/batchelor", help="the built executable"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "docs/figures", help="a directory")
    parser.add_argument("--format", choices=["svg", "png"], default="svg")
    arguments = parser.parse_args()
    drawings: dict[str, Callable[[], Figure]] = {
        "scales": scales.draw,
        "departure-point": departure_point.draw,
        "tiles": tiles.draw,
        "time-to-solution": lambda: time_to_solution.draw(arguments.program.resolve()),
    }
    with house_style(), mpl.rc_context(STYLE):
        for name, draw in drawings.items():
            path = arguments.output / f"{name}.{arguments.format}"
            figure = draw()
            metadata = {"Date": None, "Description": figure.get_label() or None}
            figure.savefig(path, facecolor="white", bbox_inches="tight", metadata=metadata)
            if arguments.format == "svg":
                path.write_text(_shrunk(path.read_text()))
            print(f"wrote {path}")


if __name__ == "__main__":
    main()
