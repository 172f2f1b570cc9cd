"""The figures of scalars in tiles: how many tiles are fine, and where those lie."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from .._scalar import Scalar
from .drawing import Chart, Panel, Plot
from .pictures import Cut
from .planes import cut, picture, plane_normal, whereabouts
from .study import Labelled, Study
from .symbols import AGE

TILE_SIDE = 16


def _in_tiles(study: Study) -> list[Labelled[Scalar]]:
    return [e for e in study.scalars if f"{e.field.name}.fine_fraction" in e.field.window.history]


def fine_fractions(study: Study) -> Iterator[Plot]:
    curves = []
    for entry in _in_tiles(study):
        scalar = entry.field
        share = scalar.window.history[f"{scalar.name}.fine_fraction"].dropna("time")
        curves.append(
            entry.curve(share["time"] - scalar.since_release["time"][0], share.where(share > 0))
        )
    caption = "A fine tile holds all its points. The share is 1 for a dense array."
    panel = Panel("fine_fraction", AGE, "share of the tiles that are fine", curves, "y")
    yield Chart("fine-fraction", "Fine tiles", caption, [panel])


def _whole_tiles(marks: xr.DataArray, scalar: Scalar) -> xr.DataArray:
    """Marks all the points of each tile in which any is marked."""
    values = marks.to_numpy()
    for dimension, name in enumerate(marks.dims):
        axis = "xyz".index(str(name))
        spacing = scalar.window.length[axis] / (scalar.window.points[axis] * scalar.refine)
        tiles = np.rint(marks[name].to_numpy() / spacing) // TILE_SIDE
        _, firsts, owners = np.unique(tiles, return_index=True, return_inverse=True)
        values = np.logical_or.reduceat(values, firsts, dimension).take(owners, dimension)
    return marks.copy(data=values)


def tiles_on_cuts(study: Study) -> Iterator[Plot]:
    """The dissipation is exactly zero in a uniform tile, which tells the two kinds apart."""
    for entry, cuts in study.each(_in_tiles(study), Scalar.latest_cuts, usual=False):
        scalar, normal = entry.field, plane_normal(cuts, "yxz")
        is_fine = _whole_tiles(cuts[f"dissipation_{normal}"] != 0, scalar)
        if is_fine.all() or not is_fine.any():
            continue
        shown = picture("is_fine", "1 in a fine tile", is_fine.astype(float))
        pictures = [
            cut("", "", cuts, normal, scalar.dye).pictures[0],
            replace(shown, limits=(0, 1), dye_scale="linear"),
        ]
        name = study.file_name("tiles", scalar.window, scalar.name)
        yield Cut(name, f"Tiles of {entry.label}", whereabouts(cuts, normal, "theta"), pictures)
