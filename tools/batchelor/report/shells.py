"""Evens a spectrum out for the number of modes in each of its shells.

A low shell holds few modes, and by chance more or fewer than its volume suggests, so the stored
sums zigzag. Each shell is therefore drawn at the mean |k| of its modes, and its sum is divided by
the width that a smooth density of modes would need to hold as many. The sum of the values times
those widths is still the stored integral.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from .._averaging import ROUND_OFF, SINGLE_ROUND_OFF, Array
from .._errors import NotRecorded
from .._scalar import Scalar
from .._window import Window
from .drawing import Curve
from .study import Field, Labelled, Profile, Study

# Of one octant. In a cube that is 100 shells, beyond which the counts stray by about 1% or less.
MOST_MODES = 10**6


@lru_cache
def lattice(steps: tuple[float, ...], count: int) -> tuple[Array, Array]:
    """The mean |k| and the width of that many shells, in units of Δk. An empty one has NaN.

    `steps` are the distances from mode to mode along one, two or three axes, in rising order.
    """
    reach = min(count, int(min((MOST_MODES * math.prod(steps[:d])) ** (1 / d) for d in (1, 2, 3))))
    squares: Array = np.zeros(1)
    copies: Array = np.ones(1)
    for step in steps:
        along = np.arange(0, reach, step)
        squares = np.add.outer(squares, along**2).ravel()
        copies = np.multiply.outer(copies, np.where(along > 0, 2, 1)).ravel()
    k = np.sqrt(squares)
    shells = (k * (1 + 5e-15) + 0.5).astype(int)  # a mode on an edge is in the outer shell
    modes, sums = (np.bincount(shells, each, reach)[1:reach] for each in (copies, copies * k))
    modes = np.where(modes > 0, modes, np.nan)
    mean = sums / modes
    # Far below the first mode along a short side, the modes fill only a plane or a line.
    surfaces = 2 + 0 * mean, 2 * math.pi * mean, 4 * math.pi * mean**2
    density = np.max([surfaces[d] / math.prod(steps[: d + 1]) for d in range(len(steps))], axis=0)
    centres, widths = np.arange(count, dtype=float), np.ones(count)
    centres[1:reach], widths[1:reach] = mean, modes / density
    return centres, widths


def _varying(field: Window | Scalar) -> str:
    """The axes along which it has modes, or none if they are not known."""
    window = field.window if isinstance(field, Scalar) else field
    if not (window.series["varying_axes"] < 3).all():
        return "xyz"
    try:
        moments = field.recorded("", "gradient_moments")["gradient_moments"].sel(order=2)
    except NotRecorded:
        return ""
    squares = moments.sum([name for name in moments.dims if name != "axis"]).to_numpy()
    is_single = (
        field.is_single
        if isinstance(field, Scalar)
        else window.run.deck["flow"].get("precision") == "single"
    )
    floor = (SINGLE_ROUND_OFF if is_single else ROUND_OFF) ** 2 * squares.sum()
    return "".join(axis for axis, square in zip("xyz", squares, strict=True) if square > floor)


def evened(curve: Curve, field: Window | Scalar, power: float = 0, axes: str = "xyz") -> Curve:
    """`curve` is k to that `power` times a spectrum, from shell 0 or 1. Rings have two `axes`."""
    x, y, error = curve.columns()
    length = (field.window if isinstance(field, Scalar) else field).length
    varying = [axis for axis in _varying(field) if axis in axes]
    steps = sorted(max(length) / length["xyz".index(axis)] for axis in varying)
    if not steps or len(x) < 2 or not x[1] > 0:
        return curve
    first, spacing = int(x[0] > 0), x[1] - x[0]
    centres, widths = (part[first:] for part in lattice(tuple(steps), first + len(x)))
    shift = np.divide(centres * spacing, x, out=np.ones(len(x)), where=x > 0)
    filled, factor = np.isfinite(widths), shift**power / widths
    x, y, error, widths = (a[filled] for a in (x * shift, y * factor, error * factor, widths))
    return replace(curve, x=x, y=y, error=error, widths=widths * spacing)


def spectra(
    study: Study,
    fields: list[Labelled[Field]],
    read: Callable[[Field], Profile],
    power: float = 0,
    usual: bool = True,
    axes: str = "xyz",
) -> list[Curve]:
    """As `Study.curves`, but evened out."""
    return [
        evened(Curve(entry.label, x, y.mean, y.error, entry.colour), entry.field, power, axes)
        for entry, (x, y) in study.each(fields, read, usual)
    ]
