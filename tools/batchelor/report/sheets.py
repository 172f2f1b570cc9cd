"""The sizes, the type and the colours that all figures share."""

import logging
import math
from collections.abc import Iterable
from contextlib import AbstractContextManager

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.figure import Figure

# In inches: one column of a journal, and two. A figure is drawn at the size at which it is printed.
COLUMN, PAGE = 3.4, 7.0
POINTS, DPI = 8, 200
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then Tol's.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
# It has an odd number of colours, so that the middle one is white.
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#08306b", "#4393c3", "#ffffff", "#d6604d", "#67001f"], 255
)
# For a concentration. Clear fluid is white, and the colours darken evenly.
ONE_SIDED = LinearSegmentedColormap.from_list(
    "one-sided", ["#ffffff", "#c7e9b4", "#41b6c4", "#225ea8", "#081d58"]
)

# It would remark on the dates in Matplotlib's own fonts, once for each PDF.
logging.getLogger("fontTools").setLevel(logging.ERROR)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def paler(shade: str, strength: float) -> str:
    red, green, blue = (1 - min(strength, 1) * (1 - part) for part in to_rgb(shade))
    return to_hex((red, green, blue))


def house_style() -> AbstractContextManager[None]:
    """Journals ask for TrueType, which is what a PDF's font type 42 means."""
    return mpl.rc_context(
        {"font.size": POINTS, "axes.titlesize": POINTS, "axes.titlepad": 3, "axes.linewidth": 0.6,
         "axes.labelpad": 2, "axes.formatter.limits": (-3, 4), "pdf.fonttype": 42,
         "legend.columnspacing": 1.2, "legend.borderaxespad": 0.1, "legend.labelspacing": 0.25}
    )  # fmt: skip


def sheet(
    count: int,
    labels: Iterable[str] = (),
    aspect: float = 0.8,
    margins: tuple[float, float] = (0.6, 0.1),
    abreast: int = 3,
) -> tuple[Figure, list[Axes], int]:
    """Panels below room for a legend, and how many columns that may have.

    `margins` are to the left and the right of each panel, and `abreast` is the most in a row. They
    are laid out by hand, since Matplotlib's layout engines take longer than all the drawing.
    """
    columns = 2 if count == 4 else min(count, abreast)
    rows = math.ceil(count / columns)
    full_width = COLUMN if columns == 1 else PAGE
    cell = full_width / columns
    width = cell - sum(margins)
    height, below, above = aspect * width, 0.42, 0.2
    lengths = [len(label) for label in set(labels)]
    entries = max(int(full_width / (0.066 * max(lengths, default=0) + 0.5)), 1)
    full_height = rows * (height + below + above) + 0.16 * math.ceil(len(lengths) / entries) + 0.03
    figure = Figure((full_width, full_height))
    panels = []
    for index in range(count):
        left = (index % columns) * cell + margins[0]
        bottom = (rows - 1 - index // columns) * (height + below + above) + below
        box = (left / full_width, bottom / full_height, width / full_width, height / full_height)
        panels.append(figure.add_axes(box))
    return figure, panels, entries


def add_legend(figure: Figure, entries: dict[str, Artist], abreast: int) -> None:
    """The labels are set afterwards, so that no "$" or "_" in a name means anything."""
    legend = figure.legend(
        entries.values(), ["-"] * len(entries), loc="upper center", ncols=abreast, frameon=False
    )
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)
