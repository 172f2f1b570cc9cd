"""Puts described arrays into the order, and onto the points, that the solver expects.

The solver follows the same rules, in src/io/arrays/array_layout.cpp.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from ._described import Described, axis_named, describe
from ._encoding import Numbers
from ._errors import InputError

# Positions and lengths agree if they differ by less than this fraction of the box.
BOX_TOLERANCE = 2e-4

Lengths = dict[str, float]  # of the box, along those axes for which they are known

_COMPONENTS = {"axis", "c", "component", "coordinate", "direction", "xyz"}
_TRACERS = {"id", "identity", "particle", "particles", "tracer", "tracers"}


@dataclass(frozen=True)
class Placed:
    """A field indexed [z][y][x], whose coordinates ascend from the point nearest the origin."""

    name: str
    values: Numbers
    lengths: Lengths
    shifts: dict[str, float]  # the position of that point, in cells, where it is not 0
    repeats: str  # the axes whose end point was given too, and has been dropped


def box_lengths(length: object, name: str = "length") -> Lengths:
    if length is None:
        return {}
    fault = InputError(f"{name} must be one positive number, or three for x, y and z")
    try:
        sides = np.broadcast_to(np.asarray(length, float), 3)
    except (TypeError, ValueError) as error:
        raise fault from error
    if not (np.isfinite(sides) & (sides > 0)).all():
        raise fault
    return dict(zip("xyz", map(float, sides), strict=True))


def common_lengths(first: Lengths, second: Lengths, name: str) -> Lengths:
    """`second` holds the lengths of the array that has this name."""
    for axis in sorted(first.keys() & second.keys()):
        if abs(first[axis] - second[axis]) > BOX_TOLERANCE * first[axis]:
            raise InputError(
                f"{name} belongs to a box of length {second[axis]:.7g} along {axis}, but this box "
                f"has length {first[axis]:.7g}"
            )
    return second | first


def velocity_components(
    velocity: object,
    read: Callable[[str, object], Described] = describe,
    unnamed_last: bool = False,
) -> list[Described]:
    """Takes three arrays, a mapping of u, v and w, or one array with a dimension of components.

    If that dimension has no name it must come first, or with `unnamed_last` either first or last.
    """
    wrong = "the velocity must be three arrays of one shape"
    if isinstance(velocity, Mapping | xr.Dataset):
        if not all(name in velocity for name in "uvw"):
            raise InputError(f"{wrong}, named u, v and w")
        velocity = [velocity[name] for name in "uvw"]
    if isinstance(velocity, Sequence) and not isinstance(velocity, str | bytes):
        if len(velocity) != 3:
            raise InputError(wrong)
        return [read(f"velocity/{n}", part) for n, part in zip("uvw", velocity, strict=True)]
    whole = read("velocity", velocity).squeezed(4)
    shape = whole.values.shape
    threes = [d for d, one in enumerate(whole.dimensions) if shape[d] == 3 and not one.axis]
    threes = [d for d in threes if whole.dimensions[d].name.lower() not in ("t", "time")]
    known = [d for d in threes if whole.dimensions[d].name or d == 0 or (unnamed_last and d == 3)]
    if len(shape) != 4 or not known:
        cure = "; convert_initial_condition takes one whose components come last" if threes else ""
        raise InputError(f"{wrong}, u, v and w, but is one array of shape {shape}{cure}")
    indices = _component_order(whole.dimensions[known[0]].labels)
    return [
        replace(whole.take(known[0], index), name=f"velocity/{name}")
        for name, index in zip("uvw", indices, strict=True)
    ]


def tracer_table(tracers: object) -> Numbers:
    table = describe("tracers", tracers).squeezed(2)
    values, names = table.values, [dimension.name.lower() for dimension in table.dimensions]
    transposed = values.ndim == 2 and (
        names[0] in _COMPONENTS
        or names[1] in _TRACERS
        or (len(values) == 3 and set(_axes_of(table.dimensions[0].labels)) == set("xyz"))
    )
    values = values.T if transposed else values
    if values.shape[1:] != (3,) or not values.size:
        raise InputError("tracers must have one or more rows of x, y and z")
    return values[:, _component_order(table.dimensions[0 if transposed else 1].labels)]


def place(array: Described, box: Lengths, endpoint: bool = False) -> Placed:
    """`endpoint` says that axes without coordinates repeat their first point at the end."""
    array = array.squeezed(3)
    name = array.name
    if array.values.ndim != 3:
        raise InputError(f"{name} must have three dimensions, not {array.values.ndim}")
    if not array.values.size:
        raise InputError(f"{name} has no points")
    order = _dimensions_along_zyx(array)
    values = array.values.transpose(order)
    lengths = common_lengths(box, box_lengths(array.length, f"the length of {name}"), name)
    shifts, repeats = {}, ""
    for number, axis in enumerate("zyx"):
        count = values.shape[number]
        positions = _positions_along(array, order[number], axis)
        start, repeated = 0.0, endpoint
        if positions is not None and count > 1:
            if positions[-1] < positions[0]:
                values, positions = np.flip(values, number), positions[::-1]
            subject = f"the {axis} coordinates of {name}"
            lengths[axis], start, repeated = _measure(
                subject, positions, lengths.get(axis), endpoint
            )
        if repeated:
            values = _without_end_point(name, values, number)
            repeats += axis
        if whole := round(start):
            values = np.roll(values, whole, number)
        if start != whole:
            shifts[axis] = start - whole
    return Placed(name, values, lengths, shifts, repeats)


def _axes_of(labels: Sequence[str]) -> list[str | None]:
    """The axis of each label, as of "w", "pos_z", or "pz" beside "px" and "py"."""
    words = [label.lower() for label in labels]
    velocities = dict(zip("uvw", "xyz", strict=True))
    differing = [letters for letters in zip(*words, strict=False) if len(set(letters)) > 1]
    if len(differing) == 1 and sorted(differing[0]) == list("xyz"):
        return list(differing[0])
    return [velocities.get(word) or axis_named(word) for word in words]


def _component_order(labels: Sequence[str]) -> list[int]:
    """The indices of the components along x, y and z, given labels such as "w", "v", "u"."""
    axes = _axes_of(labels)
    if set(axes) == set("xyz"):
        return [axes.index(axis) for axis in "xyz"]
    if any(axis not in (None, usual) for axis, usual in zip(axes, "xyz", strict=False)):
        raise InputError(f"the components {tuple(labels)} must be x, y and z, in any order")
    return [0, 1, 2]


def _dimensions_along_zyx(array: Described) -> list[int]:
    """Dimensions that name no axis keep their places, unless the other two leave only one."""
    names = [dimension.name for dimension in array.dimensions]
    # The axes of a cube may share one scale, whose name then tells nothing.
    axes = [one.axis if names.count(one.name) == 1 else None for one in array.dimensions]
    named = [axis for axis in axes if axis]
    if {"t", "time"} & {name.lower() for name in names}:
        why = "of which one is time"
    elif len(set(named)) < len(named):
        why = "of which two lie along the same axis"
    elif all(axis in (None, usual) for axis, usual in zip(axes, "zyx", strict=True)):
        return [0, 1, 2]
    elif len(named) < 2:
        why = "which are not [z][y][x] and do not tell their order"
    else:
        return [axes.index(axis if axis in named else None) for axis in "zyx"]
    raise InputError(
        f"{array.name} has the dimensions {tuple(names)}, {why}. Name them x, y and z, in any order"
    )


def _positions_along(array: Described, dimension: int, axis: str) -> Numbers | None:
    if (own := array.dimensions[dimension].positions) is not None:
        return own
    for beside in array.nearby.get(axis, []):
        if beside.ndim > 1:
            line: Numbers = np.moveaxis(beside, dimension, -1)[0, 0]
            if len(line) > 1 and line[0] == line[-1]:
                raise InputError(
                    f"the mesh {axis} does not vary along the dimension of {array.name} that it "
                    "should. Store both as [z][y][x], or name the dimensions"
                )
            return line
        if len(beside) == array.values.shape[dimension]:
            return beside
    return None


def _measure(
    subject: str, positions: Numbers, length: float | None, endpoint: bool
) -> tuple[float, float, bool]:
    """Returns the box's length, the first position in cells, and whether the last repeats it."""
    count, first, last = len(positions), float(positions[0]), float(positions[-1])
    span = last - first
    spacing = span / (count - 1)
    rounding = 2.0**-22 * max(abs(first), abs(last))
    tolerance = min(0.1 * spacing, BOX_TOLERANCE * count * spacing + rounding)
    if not span or abs(positions - np.linspace(first, last, count)).max() > tolerance:
        raise InputError(
            f"{subject} are not evenly spaced. Interpolate the field to a uniform grid"
        )
    # If no length is given, points that span exactly the default box are taken to close it.
    repeated = abs(span - (length or 2 * np.pi)) <= tolerance or (endpoint and not length)
    own = span if repeated else span + spacing
    if length and abs(own - length) > tolerance:
        raise InputError(
            f"{subject} run from {first:.7g} to {last:.7g}, so they belong to a box of length "
            f"{own:.7g}, but this box has length {length:.7g}"
        )
    length = length or own
    spacing = length / (count - repeated)
    start = first / spacing
    # Grids are usually shifted by whole or half cells, which rounding must not spoil.
    nearest = round(2 * start) / 2
    return length, nearest if abs(start - nearest) * spacing <= tolerance else start, repeated


def _without_end_point(name: str, values: Numbers, number: int) -> Numbers:
    planes = np.moveaxis(values, number, 0)
    lowest, highest = float(values.min()), float(values.max())
    slack = 1e-3 * (highest - lowest) + 2.0**-22 * max(-lowest, highest) + 1e-14
    if len(planes) < 2 or abs(planes[-1].astype(float) - planes[0]).max() > slack:
        raise InputError(
            f"{name} includes the end point along {'zyx'[number]}, but its last plane is not its "
            "first, so it is not periodic in that box"
        )
    return np.moveaxis(planes[:-1], 0, number)
