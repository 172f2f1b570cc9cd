"""Figures as plain numbers, so that the PNG, the PDF and the CSV cannot differ."""

import csv
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import ClassVar, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import ArrayLike

from .._averaging import Array
from .._run import Run
from .sheets import Sheet, literal
from .style import colour, house_style
from .symbols import IN_TURNOVERS

WINDOW_LABEL, JOIN_LABEL = "averaging window", "continued by --from"


def _label_logarithmic(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_minor_locator(NullLocator())
    if high < 60 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")


@dataclass
class Curve:
    """Black is for references, such as a law or a limit."""

    label: str
    x: ArrayLike
    y: ArrayLike
    error: ArrayLike = math.nan
    colour: str = "black"
    style: str = "-"  # a Matplotlib format; one with the marker "o" gets error bars, not a band
    run: Run | None = None  # against time, the run whose eddy turnovers measure x
    widths: ArrayLike | None = None  # in a spectrum, the range of x that each point stands for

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
    windows: Iterable[tuple[float, float]] = ()  # these two mark times on a history
    joins: Iterable[float] = ()
    turnovers: Sequence[float] = ()  # for each curve, if the axis of time counts eddy turnovers

    def is_empty(self) -> bool:
        """Whether all that is not a reference is zero or undefined."""
        data = (curve.columns()[1] for curve in self.curves if curve.colour != "black")
        return not any(
            (np.isfinite(y) & (y > 0 if "y" in self.log else y != 0)).any() for y in data
        )

    def units(self) -> Iterator[tuple[Curve, float]]:
        """Each curve, with the unit in which its x is drawn."""
        return zip(self.curves, self.turnovers or repeat(1), strict=False)

    def draw(self, axes: Axes, formulas: Collection[str] = ()) -> dict[str, Artist]:
        """Returns the entries for a legend."""
        lines: dict[str, Artist] = {
            literal(curve.label, formulas): line
            for curve, unit in self.units()
            if (line := self._draw_curve(axes, curve, unit))
        }
        axes.set_xlabel(IN_TURNOVERS[self.xlabel] if self.turnovers else self.xlabel)
        axes.set_ylabel(self.ylabel)
        axes.set_title(literal(self.title, formulas), loc="center")
        if not lines:
            return {}
        axes.set(**{f"{name}scale": "log" for name in self.log})
        axes.set_ylim(*self.ylim)
        for name in self.log:
            _label_logarithmic(axes.xaxis if name == "x" else axes.yaxis)
        if ticks := sorted(set(self.xticks)):
            axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
        for window in self.windows:
            lines[WINDOW_LABEL] = axes.axvspan(*window, color="#e8e4d0", alpha=0.6, lw=0, zorder=0)
        for time in self.joins:
            lines[JOIN_LABEL] = axes.axvline(time, color="0.6", linewidth=0.7, zorder=1)
        return lines

    def _draw_curve(self, axes: Axes, curve: Curve, unit: float) -> Artist | None:
        x, y, error = curve.columns()
        valid = np.isfinite(x) & np.isfinite(y)
        valid &= ((x > 0) | ("x" not in self.log)) & ((y > 0) | ("y" not in self.log))
        if not valid.any():
            return None
        x, y = x / unit, np.where(valid, y, np.nan)
        style = curve.style if valid.sum() > 1 else "o"
        shade = mpl.rcParams["text.color"] if curve.colour == "black" else curve.colour
        (line,) = axes.plot(x, y, style, color=shade)
        if "o" in style:
            axes.errorbar(x, y, error, fmt="none", color=shade, capsize=2, linewidth=0.7)
        elif np.isfinite(error).any():
            low = np.maximum(y - error, y / 4) if "y" in self.log else y - error
            axes.fill_between(x, low, y + error, color=shade, alpha=0.2, linewidth=0)
        return line


@dataclass
class Plot:
    """A figure, saved as `name`.png, .pdf and .csv. The title and the caption are text."""

    name: str
    title: str
    caption: str
    verdicts: str = field(default="", kw_only=True)  # on the fields of the report
    formulas: Collection[str] = field(default=(), kw_only=True)  # the user's labels that hold TeX

    formats: ClassVar[tuple[str, ...]] = ("png", "pdf", "csv")  # the page shows the first

    def is_empty(self) -> bool:
        return False

    def draw(self) -> Figure:
        with house_style():
            return self._draw()

    def _draw(self) -> Figure:
        raise NotImplementedError

    def rows(self) -> Iterator[Iterable[object]]:
        raise NotImplementedError

    def table(self) -> Iterator[Iterable[object]]:
        """The rows and a last column, whose first cell has the verdicts."""
        notes = chain(["verdicts", self.verdicts], repeat(""))
        return ([*row, note] for row, note in zip(self.rows(), notes, strict=False))

    def save(self, directory: Path, formats: Iterable[str] = ()) -> None:
        figure = self.draw()
        for suffix in formats or self.formats:
            path = directory / f"{self.name}.{suffix}"
            if suffix == "csv":
                with path.open("w", newline="", encoding="utf-8") as file:
                    csv.writer(file, lineterminator="\n").writerows(self.table())
            else:
                with house_style():
                    figure.savefig(path)


@dataclass
class Chart(Plot):
    panels: list[Panel] = field(default_factory=list)

    def is_empty(self) -> bool:
        return all(panel.is_empty() for panel in self.panels)

    def _draw(self) -> Figure:
        """Empty panels are left out, but their numbers are still in the CSV."""
        shown = [panel for panel in self.panels if not panel.is_empty()] or self.panels[:1]
        sheet = Sheet(len(shown), 0.7 if len(shown) in (2, 4) else 0.85)
        entries: dict[str, Artist] = {}
        for panel, axes in zip(shown, sheet.panels, strict=True):
            entries |= panel.draw(axes, self.formulas)
        data = {
            literal(c.label, self.formulas) for p in shown for c in p.curves if c.colour != "black"
        }
        return sheet.finish(dict(sorted(entries.items(), key=lambda entry: entry[0] not in data)))

    def rows(self) -> Iterator[Iterable[object]]:
        """Time stays in the deck's unit, so that a script need not know which one is drawn."""
        has_turnovers = any(panel.turnovers for panel in self.panels)
        has_widths = any(c.widths is not None for panel in self.panels for c in panel.curves)
        further = ["turnovers"] * has_turnovers + ["width"] * has_widths
        yield "panel", "curve", "x", "y", "error", *further
        for panel in self.panels:
            for curve, unit in panel.units():
                columns = curve.columns()
                blank = np.full(len(columns[0]), np.nan)
                columns += [columns[0] / unit if panel.turnovers else blank] * has_turnovers
                columns += [blank if curve.widths is None else np.array(curve.widths)] * has_widths
                for point in np.transpose(columns).tolist():
                    yield panel.name, curve.label, *point


@dataclass
class Bars(Plot):
    """`values[label][category]` is the least, the mean and the greatest."""

    xlabel: str
    values: dict[str, dict[str, tuple[float, float, float]]]

    def _draw(self) -> Figure:
        categories = list(dict.fromkeys(name for bars in self.values.values() for name in bars))
        aspect = len(categories) * (0.04 + 0.045 * len(self.values))
        sheet = Sheet(1, aspect)
        (axes,) = sheet.panels
        entries: dict[str, Artist] = {}
        thickness = 0.8 / len(self.values)
        for index, (label, bars) in enumerate(self.values.items()):
            least, mean, greatest = np.reshape(list(bars.values()), (-1, 3)).T
            y = [categories.index(name) - 0.4 + (index + 0.5) * thickness for name in bars]
            spread = np.maximum([mean - least, greatest - mean], 0)
            drawn = axes.barh(y, mean, thickness, xerr=spread, color=colour(index))
            entries[literal(label, self.formulas)] = drawn[0]
        axes.set_yticks(range(len(categories)), map(literal, categories))
        axes.grid(False)
        axes.invert_yaxis()
        axes.set_xlabel(self.xlabel)
        return sheet.finish(entries)

    def rows(self) -> Iterator[Iterable[object]]:
        yield "run", "phase", "min", "mean", "max"
        for label, bars in self.values.items():
            for category, values in bars.items():
                yield label, category, *values
