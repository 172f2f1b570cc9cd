"""Lays a figure out round its measured labels, so that none is clipped or covers anything.

The legend has a band of its own above the panels. Each panel has a cell, whose margins are as wide
as its labels need, and a label that is longer than its side is broken into lines. Matplotlib's
layout engines do neither the first nor the last, and take longer than all the drawing.
"""

import math
import re
from collections.abc import Collection, Mapping
from functools import cache
from itertools import pairwise
from string import ascii_lowercase

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import Bbox

from .._averaging import Array
from .style import colour as colour

# In inches: one column of a journal, and two. A figure is drawn at the size at which it is printed.
COLUMN, PAGE = 3.4, 7.0
GAP = 0.04  # in inches, round a cell's contents
NARROWEST_CELL = 18  # in heights of the type
# A formula or one character, between which a line may be broken.
PIECE = re.compile(r"\\\$|\$(?:\\.|[^$\\])*\$|.", re.DOTALL)


def literal(text: str, formulas: Collection[str] = ()) -> str:
    """So that no "$" in a name means anything, except within the user's own `formulas`."""
    kept = [re.escape(formula) for formula in sorted(formulas, key=len, reverse=True)]
    return re.sub("|".join([*kept, r"\$"]), lambda m: r"\$" if m[0] == "$" else m[0], text)


@cache
def _ruler(dpi: float) -> RendererAgg:
    """One for all the figures, since Matplotlib remembers a label's size for each renderer."""
    return RendererAgg(1, 1, dpi)  # type: ignore[no-untyped-call]


class Sheet:
    """Draw in its `panels`, and then call `finish`.

    `aspect` is a panel's height over its width, and `abreast` is the most panels in a row. A panel
    is at least as high as that many `lines` of type.
    """

    def __init__(self, count: int, aspect: float = 0.8, abreast: int = 3, lines: float = 3) -> None:
        self.em = mpl.rcParams["font.size"] / 72
        abreast = max(min(abreast, int(PAGE / (NARROWEST_CELL * self.em))), 1)
        self.columns = min(2 if count == 4 else count, abreast)
        self.rows, self.aspect = math.ceil(count / self.columns), aspect
        self.least_height = lines * 1.3 * self.em
        self.width = COLUMN if self.columns == 1 else PAGE
        self.figure = Figure()
        self.ruler = _ruler(self.figure.dpi)
        self.panels = [self.figure.add_axes((0, 0, 1, 1)) for _ in range(count)]

    def finish(self, legend: Mapping[str, Artist] | None = None) -> Figure:
        """Adds the legend and the panels' letters, and gives everything its room."""
        margins = np.array([4.2, 3.2, 0.9, 0.8]) * self.em  # left, below, right and above
        self._place(margins, 0)
        band = self._add_legend(legend) if legend else 0
        for axes in self.panels:
            for part in (axes, *axes.child_axes):
                _freeze(part.xaxis)
                _freeze(part.yaxis)
            self._clear_offsets(axes)
        labels = {text: text.get_text() for axes in self.panels for text in _labels(axes)}
        for _ in range(6):  # narrower panels may break more labels, which then need more room
            needed = np.max([self._fit(axes, labels) for axes in self.panels], axis=0) + GAP
            needed[3] = max(needed[3], 1.8 * self.em * (len(self.panels) > 1))
            if (needed <= margins + GAP / 2).all():
                break
            margins = np.maximum(margins, needed)
            self._place(margins, band)
        self._place(margins, band)
        for index, axes in enumerate(self.panels):
            self._add_letter(index)
            axes.apply_aspect()
            for part in (axes, *axes.child_axes):
                _thin(part.xaxis)
                _thin(part.yaxis)
        return self.figure

    def _clear_offsets(self, axes: Axes) -> None:
        """A power of ten at the end of an axis has its own line, inside the label or the title."""

        def room(axis: Axis) -> float:
            text = axis.get_offset_text()
            height = 72 * _box(text).height / self.figure.dpi
            return axis.OFFSETTEXTPAD + height if text.get_text() else 0

        for bar in axes.child_axes:  # a colour bar's power lies over the label of its highest tick
            bar.yaxis.OFFSETTEXTPAD = math.ceil(0.6 * 72 * self.em)
        above = max(room(part.yaxis) for part in (axes, *axes.child_axes))
        axes.xaxis.labelpad += room(axes.xaxis)
        axes.set_title(
            axes.get_title(), loc="center", pad=mpl.rcParams["axes.titlepad"] + above, va="bottom"
        )

    def _place(self, margins: Array, band: float) -> None:
        left, below, right, above = margins
        cell = self.width / self.columns
        width = max(cell - left - right, cell / 5)
        height = max(self.aspect * width, self.least_height)
        row = below + height + above
        size = np.array([self.width, self.rows * row + band])
        self.figure.set_size_inches(*size)
        for index, axes in enumerate(self.panels):
            down, across = divmod(index, self.columns)
            corner = across * cell + left, (self.rows - 1 - down) * row + below
            axes.set_position(Bbox.from_bounds(*(corner / size), *((width, height) / size)))

    def _add_letter(self, index: int) -> None:
        """In the corner of its cell. After (z) come (aa), (bb) and so on. A lone panel has none."""
        if len(self.panels) > 1:
            x = index % self.columns / self.columns + GAP / self.width
            y = self.panels[index].get_position(original=True).y1
            y += mpl.rcParams["axes.titlepad"] / 72 / self.figure.get_figheight()
            self.figure.text(
                x, y, f"({ascii_lowercase[index % 26] * (index // 26 + 1)})", va="bottom"
            )

    def _add_legend(self, entries: Mapping[str, Artist]) -> float:
        """In as many columns as fit. Returns the height that it takes."""
        probe = self.figure.text(0, 0, "", size=mpl.rcParams["legend.fontsize"])
        em = probe.get_fontproperties().get_size_in_points() / 72
        handle = em * (mpl.rcParams["legend.handlelength"] + mpl.rcParams["legend.handletextpad"])
        spacing = em * mpl.rcParams["legend.columnspacing"]
        room = self.width - 2 * (GAP + em * mpl.rcParams["legend.borderpad"])
        labels, widths = [], []
        for label in entries:
            _wrap(probe, label, (room - handle) * self.figure.dpi)
            labels.append((probe.get_text(), probe.get_fontsize()))
            widths.append(_length(probe) / self.figure.dpi + handle + spacing)
            probe.set_fontsize(72 * em)
        probe.remove()
        rows = 1
        while rows < len(widths):
            columns = np.array_split(widths, math.ceil(len(widths) / rows))
            if sum(map(max, columns)) - spacing <= room:
                break
            rows += 1
        # The labels are set afterwards, since one that begins with "_" would be left out.
        legend = self.figure.legend(
            entries.values(),
            ["-"] * len(entries),
            loc="upper center",
            ncols=math.ceil(len(entries) / rows),
            borderaxespad=GAP / 2 / em,
        )
        for text, (label, size) in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, fontsize=size)
        return legend.get_window_extent(self.ruler).height / self.figure.dpi + GAP

    def _fit(self, axes: Axes, labels: Mapping[Text, str]) -> Array:
        """Breaks its labels to fit its sides. Returns the margins that it then needs."""
        box = axes.get_position(original=True).transformed(self.figure.transFigure)
        rooms = box.width, box.height, box.width
        for text, room in zip(_labels(axes), rooms, strict=True):
            _wrap(text, labels[text], room)
        whole = axes.get_tightbbox(self.ruler, bbox_extra_artists=axes.child_axes) or box
        return np.array(np.subtract(whole.extents, box.extents) * [-1, -1, 1, 1] / self.figure.dpi)


def _labels(axes: Axes) -> tuple[Text, Text, Text]:
    return axes.xaxis.label, axes.yaxis.label, axes.title


def _box(text: Text) -> Bbox:
    return text.get_window_extent(_ruler(text.figure.dpi))


def _length(text: Text) -> float:
    """In pixels, along its lines."""
    box = _box(text)
    return (box.height if text.get_rotation() == 90 else box.width) if text.get_text() else 0


def _wrap(text: Text, content: str, room: float) -> None:
    """Breaks lines at spaces, or else within words. Only a formula is ever set in smaller type."""

    def fits(line: str) -> bool:
        text.set_text(line)
        return _length(text) <= room

    if fits(content):
        return
    lines: list[list[str]] = [[]]
    for piece in PIECE.findall(content):
        line = lines[-1]
        line.append(piece)
        if len(line) > 1 and piece != " " and not fits("".join(line)):
            cut = max((i + 1 for i, p in enumerate(line) if i and p == " "), default=len(line) - 1)
            lines[-1:] = line[:cut], line[cut:]
    if not fits("\n".join("".join(line).strip() for line in lines)):
        text.set_fontsize(0.97 * float(text.get_fontsize()) * room / _length(text))


def _with_powers(numbers: str) -> str:
    """Writes 5e-09 as a paper does."""
    if not re.fullmatch(r"[-−+.\de]*e[-−+.\de]+", numbers):
        return numbers
    tex = re.sub(
        r"e([-+]?\d+)", lambda m: rf"{{\times}}10^{{{int(m[1])}}}", numbers.replace("−", "-")
    )
    return "$" + tex.removeprefix(r"1{\times}") + "$"


def _freeze(axis: Axis) -> None:
    """Keeps the ticks that are in view, so that their labels stay as they were measured."""
    is_x = axis is axis.axes.xaxis
    low, high = sorted(axis.get_transform().transform(axis.get_view_interval()))
    ticks = np.asarray(axis.get_majorticklocs(), float)
    formatter = axis.get_major_formatter()
    labels = np.array(formatter.format_ticks(ticks.tolist()), object)
    shown = abs(axis.get_transform().transform(ticks) - (low + high) / 2) <= (high - low) * 0.500001
    fixed, offset = FixedFormatter([*map(_with_powers, labels[shown])]), formatter.get_offset()
    fixed.set_offset_string(_with_powers(re.sub(r"^1(?=e)", "", offset)))
    axis.get_offset_text().set(text=fixed.get_offset(), va="top" if is_x else "bottom")
    axis.set_major_locator(FixedLocator(ticks[shown].tolist()))
    axis.set_major_formatter(fixed)


def _thin(axis: Axis) -> None:
    """Where the labels of neighbouring ticks would touch, it leaves some ticks without one."""
    texts = axis.get_ticklabels()
    boxes = [_box(text) for text in texts]
    boxes = [box.padded(0.15 * box.height * (axis is axis.axes.xaxis), -1) for box in boxes]
    if any(first.overlaps(second) for first, second in pairwise(boxes)):
        labels, last = [], None
        for text, box in zip(texts, boxes, strict=True):
            labels.append("" if last and last.overlaps(box) else text.get_text())
            last = box if labels[-1] else last
        fixed = FixedFormatter(labels)
        fixed.set_offset_string(axis.get_major_formatter().get_offset())
        axis.set_major_formatter(fixed)
