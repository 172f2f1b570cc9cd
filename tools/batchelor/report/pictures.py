"""Figures of values on a plane: still pictures, and movies."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from PIL import Image

from .._averaging import Array
from .drawing import Plot
from .sheets import Sheet, literal
from .style import DIVERGING, ONE_SIDED, house_style

FRAMES_A_SECOND, MOVIE_DPI = 12, 150


@dataclass
class Picture:
    """`values` are indexed [up][across], at points that are evenly spaced. Labels may hold TeX.

    With no `title`, it is headed by its `name` as text. With a `centre` the colours diverge from
    white at that value. Otherwise they span `limits`.
    Those of a dye darken from white, on a linear or a logarithmic scale.
    """

    name: str
    title: str
    labels: tuple[str, str]
    across: Array
    up: Array
    values: Array
    centre: float | None = None
    limits: tuple[float, float] | None = None
    to_scale: bool = True
    dye_scale: Literal["", "linear", "log"] = ""
    quantity: str = ""  # the label of the colours, if the title does not name them
    sides: tuple[float, float] | None = None  # of a box that its cells fill, however few they are

    def is_empty(self) -> bool:
        finite = self.values[np.isfinite(self.values)]
        return not finite.size or not np.ptp(finite) > 1e-12 * abs(finite).max()

    def extent(self) -> tuple[float, float, float, float]:
        if self.sides:
            return 0, self.sides[0], 0, self.sides[1]
        dx, dy = ((v[1] - v[0]) / 2 if len(v) > 1 else 0.5 for v in (self.across, self.up))
        return self.across[0] - dx, self.across[-1] + dx, self.up[0] - dy, self.up[-1] + dy

    def aspect(self) -> float:
        left, right, bottom, top = self.extent()
        return float(np.clip((top - bottom) / (right - left), 0.25, 2)) if self.to_scale else 1

    def draw(self, axes: Axes, formulas: Collection[str] = ()) -> AxesImage:
        finite = self.values[np.isfinite(self.values)]
        low, high = self.limits or ((finite.min(), finite.max()) if finite.size else (0, 1))
        if self.centre is not None and not self.limits:
            reach = abs(finite - self.centre).max(initial=0) or 1
            low, high = self.centre - reach, self.centre + reach
        image = axes.imshow(
            np.clip(self.values, low, high),
            ONE_SIDED if self.dye_scale else "magma" if self.centre is None else DIVERGING,
            (LogNorm if self.dye_scale == "log" else Normalize)(low, high),
            aspect="equal" if self.to_scale else "auto",
            origin="lower",
            extent=self.extent(),
        )
        across, up = (f"${label}$" if label in ("x", "y", "z") else label for label in self.labels)
        axes.set(xlabel=across, ylabel=up, anchor="NW")
        axes.set_title(self.title or literal(self.name, formulas), loc="center")
        axes.grid(False)
        bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
        bar.set_label(self.quantity)
        bar.ax.yaxis.set_offset_position("left")
        return image


@dataclass
class Pictures(Plot):
    pictures: list[Picture]

    def is_empty(self) -> bool:
        return all(picture.is_empty() for picture in self.pictures)

    def _draw(self) -> Figure:
        shown = [picture for picture in self.pictures if not picture.is_empty()] or self.pictures
        aspect = max(picture.aspect() for picture in shown)
        sheet = Sheet(len(shown), aspect, abreast=2)
        for picture, axes in zip(shown, sheet.panels, strict=True):
            picture.draw(axes, self.formulas)
        return sheet.finish()

    def rows(self) -> Iterator[Iterable[object]]:
        yield "panel", "x", "y", "value"
        for picture in self.pictures:
            for point in _points(picture, picture.values):
                yield picture.name, *point


def _points(picture: Picture, *values: Array) -> Iterator[list[str]]:
    columns = (*np.meshgrid(picture.across, picture.up), *values)
    for point in np.reshape(columns, (len(columns), -1)).T.tolist():
        yield [f"{value:.7g}" for value in point]


@dataclass
class Cut(Pictures):
    """Its pictures are all on one plane, so each is a column of the CSV."""

    columns: list[Picture] = field(default_factory=list)  # of the CSV, if they are other than those

    def rows(self) -> Iterator[Iterable[object]]:
        columns = self.columns or self.pictures
        yield *columns[0].labels, *(picture.name for picture in columns)
        yield from _points(columns[0], *(picture.values for picture in columns))

    def table(self) -> Iterator[Iterable[object]]:
        """It is the field itself, and stays all numbers so that it loads as an array."""
        return self.rows()


@dataclass
class Movie(Plot):
    """The frames share one scale of colours."""

    frames: list[Picture]
    formats = ("webp", "gif")

    def is_empty(self) -> bool:
        return len(self.frames) < 3 or all(frame.is_empty() for frame in self.frames)

    def _draw(self) -> Figure:
        sheet = Sheet(1, self.frames[0].aspect())
        self.frames[0].draw(sheet.panels[0])
        return sheet.finish()

    def save(self, directory: Path, formats: Iterable[str] = ()) -> None:
        with house_style():
            first, *rest = self._render()
        for suffix in formats or self.formats:
            path = directory / f"{self.name}.{suffix}"
            first.save(
                path, save_all=True, append_images=rest, duration=1000 // FRAMES_A_SECOND, loop=0
            )

    def _render(self) -> Iterator[Image.Image]:
        """Only the picture and its title are drawn anew, over the axes and the colour bar."""
        figure = self._draw()
        figure.set_dpi(MOVIE_DPI)
        axes, canvas = figure.axes[0], FigureCanvasAgg(figure)
        axes.title.set_text("")
        canvas.draw()  # type: ignore[no-untyped-call]
        background = canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]
        for frame in self.frames:
            canvas.restore_region(background)  # type: ignore[no-untyped-call]
            values = np.clip(frame.values, *axes.images[0].get_clim())
            axes.images[0].set(data=values, extent=frame.extent())
            axes.title.set_text(frame.title)
            for artist in (axes.images[0], axes.title, *axes.spines.values()):
                axes.draw_artist(artist)
            yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
