"""Figures as plain numbers, so that the PNG, the PDF and the CSV cannot differ."""

import csv
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import ArrayLike

from .._averaging import Array

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then Tol's.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _sheet(
    count: int, width: float, height: float, labels: Iterable[str], margin: float = 0.95
) -> tuple[Figure, list[Axes], int]:
    """Panels of a size in inches, below room for a legend, and how many columns that may have.

    Laid out by hand, since Matplotlib's layout engines take longer than all the drawing.
    """
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    lengths = [len(label) for label in set(labels)]
    full_width = columns * (margin + width) + 0.3
    abreast = max(int(full_width / (0.08 * max(lengths, default=0) + 0.7)), 1)
    full_height = rows * (height + 0.75) + 0.22 * math.ceil(len(lengths) / abreast) + 0.15
    figure = Figure((full_width, full_height))
    panels = []
    for index in range(count):
        left = (index % columns) * (margin + width) + margin
        bottom = (rows - 1 - index // columns) * (height + 0.75) + 0.6
        box = (left / full_width, bottom / full_height, width / full_width, height / full_height)
        panels.append(figure.add_axes(box))
    return figure, panels, abreast


def _add_legend(figure: Figure, entries: dict[str, Artist], abreast: int) -> None:
    """The labels are set afterwards, so that no "$" or "_" in a name means anything."""
    legend = figure.legend(
        entries.values(), ["-"] * len(entries), loc="upper center", ncols=abreast, frameon=False
    )
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)


def _label_logarithmic(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_minor_locator(NullLocator())
    if high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")


@dataclass
class Curve:
    label: str
    x: ArrayLike
    y: ArrayLike
    error: ArrayLike = math.nan
    colour: str = "black"
    style: str = "-"  # a Matplotlib format; one with the marker "o" gets error bars, not a band

    def columns(self) -> list[Array]:
        arrays = (np.atleast_1d(np.asarray(a, float)) for a in (self.x, self.y, self.error))
        return list(np.broadcast_arrays(*arrays))


@dataclass
class Panel:
    """`name` is for the CSV. The axes' labels may hold TeX, but the curves' are always text."""

    name: str
    xlabel: str
    ylabel: str
    curves: list[Curve]
    log: Literal["", "x", "y", "xy"] = ""
    ylim: tuple[float | None, float | None] = (None, None)
    xticks: Iterable[float] = ()
    title: str = ""  # text

    def draw(self, axes: Axes) -> dict[str, Artist]:
        """Returns the entries for a legend."""
        lines = {c.label: line for c in self.curves if (line := self._draw_curve(axes, c))}
        axes.set(xlabel=self.xlabel, ylabel=self.ylabel)
        axes.set_title(self.title, fontsize=9, pad=3, loc="right", parse_math=False)
        if not lines:
            axes.text(0.5, 0.5, "zero or undefined", ha="center", transform=axes.transAxes)
            return {}
        axes.set(**{f"{name}scale": "log" for name in self.log})
        axes.set_ylim(*self.ylim)
        for name in self.log:
            _label_logarithmic(axes.xaxis if name == "x" else axes.yaxis)
        if ticks := sorted(set(self.xticks)):
            axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
        axes.grid(alpha=0.25)
        return lines

    def _draw_curve(self, axes: Axes, curve: Curve) -> Artist | None:
        x, y, error = curve.columns()
        valid = np.isfinite(x) & np.isfinite(y)
        valid &= ((x > 0) | ("x" not in self.log)) & ((y > 0) | ("y" not in self.log))
        if not valid.any():
            return None
        y = np.where(valid, y, np.nan)
        style = curve.style if valid.sum() > 1 else "o"
        (line,) = axes.plot(x, y, style, color=curve.colour, linewidth=1.3, markersize=4)
        if "o" in style:
            axes.errorbar(x, y, error, fmt="none", color=curve.colour, capsize=2, linewidth=1)
        elif np.isfinite(error).any():
            low = np.maximum(y - error, y / 4) if "y" in self.log else y - error
            axes.fill_between(x, low, y + error, color=curve.colour, alpha=0.2, linewidth=0)
        return line


@dataclass
class Plot:
    """A figure, saved as `name`.png, .pdf and .csv. The title and the caption are text."""

    name: str
    title: str
    caption: str

    def draw(self) -> Figure:
        raise NotImplementedError

    def rows(self) -> Iterator[Iterable[object]]:
        raise NotImplementedError

    def save(self, directory: Path, formats: Iterable[str] = ("png", "pdf", "csv")) -> None:
        figure = self.draw()
        for suffix in formats:
            path = directory / f"{self.name}.{suffix}"
            if suffix == "csv":
                with path.open("w", newline="", encoding="utf-8") as file:
                    csv.writer(file, lineterminator="\n").writerows(self.rows())
            else:
                figure.savefig(path, dpi=130)


@dataclass
class Chart(Plot):
    panels: list[Panel] = field(default_factory=list)

    def draw(self) -> Figure:
        labels = [curve.label for panel in self.panels for curve in panel.curves]
        width = 3.4 if len(self.panels) > 1 else 5
        figure, panels, abreast = _sheet(len(self.panels), width, 2.8, labels)
        entries: dict[str, Artist] = {}
        for panel, axes in zip(self.panels, panels, strict=True):
            entries |= panel.draw(axes)
        if entries:
            _add_legend(figure, entries, abreast)
        return figure

    def rows(self) -> Iterator[Iterable[object]]:
        yield "panel", "curve", "x", "y", "error"
        for panel in self.panels:
            for curve in panel.curves:
                for point in np.transpose(curve.columns()).tolist():
                    yield panel.name, curve.label, *point


@dataclass
class Cut(Plot):
    """θ and log₁₀(χ / <χ>) on a plane, both indexed [up][across]."""

    axis_names: tuple[str, str]
    across: Array
    up: Array
    theta: Array
    log_dissipation: Array

    def draw(self) -> Figure:
        spans = [
            (v[0] - (v[1] - v[0]) / 2, v[-1] + (v[1] - v[0]) / 2) for v in (self.across, self.up)
        ]
        aspect = np.clip(np.ptp(spans[1]) / np.ptp(spans[0]), 0.25, 2)
        figure, panels, _ = _sheet(2, 5.2, 4.6 * aspect, [], margin=0.7)
        centre = self.theta.mean()
        reach = abs(self.theta - centre).max() or 1
        images = [
            (self.theta, r"$\theta$", "RdBu_r", centre - reach, centre + reach),
            (self.log_dissipation, r"$\log_{10}(\chi/\langle\chi\rangle)$", "magma", -2, 1.5),
        ]
        for axes, (values, title, colours, low, high) in zip(panels, images, strict=True):
            shown = np.clip(values, low, high)
            extent = (*spans[0], *spans[1])
            image = axes.imshow(shown, colours, vmin=low, vmax=high, origin="lower", extent=extent)
            axes.set(title=title, xlabel=self.axis_names[0], ylabel=self.axis_names[1])
            axes.set_anchor("W")
            figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
        return figure

    def rows(self) -> Iterator[Iterable[object]]:
        yield *self.axis_names, "theta", "log10_dissipation"
        columns = (*np.meshgrid(self.across, self.up), self.theta, self.log_dissipation)
        for point in np.reshape(columns, (4, -1)).T.tolist():
            yield [f"{value:.7g}" for value in point]


@dataclass
class Bars(Plot):
    """`values[label][category]` is the least, the mean and the greatest."""

    xlabel: str
    values: dict[str, dict[str, tuple[float, float, float]]]

    def draw(self) -> Figure:
        categories = list(dict.fromkeys(name for bars in self.values.values() for name in bars))
        height = len(categories) * (0.12 + 0.16 * len(self.values))
        figure, (axes,), abreast = _sheet(1, 6, height, self.values, margin=1.4)
        entries: dict[str, Artist] = {}
        thickness = 0.8 / len(self.values)
        for index, (label, bars) in enumerate(self.values.items()):
            least, mean, greatest = np.reshape(list(bars.values()), (-1, 3)).T
            y = [categories.index(name) - 0.4 + (index + 0.5) * thickness for name in bars]
            spread = np.maximum([mean - least, greatest - mean], 0)
            entries[label] = axes.barh(y, mean, thickness, xerr=spread, color=colour(index))[0]
        axes.set_yticks(range(len(categories)), categories, parse_math=False)
        axes.invert_yaxis()
        axes.set_xlabel(self.xlabel)
        _add_legend(figure, entries, abreast)
        return figure

    def rows(self) -> Iterator[Iterable[object]]:
        yield "run", "phase", "min", "mean", "max"
        for label, bars in self.values.items():
            for category, values in bars.items():
                yield label, category, *values
