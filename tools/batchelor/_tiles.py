"""Shows a scalar that is stored in tiles as one array, of which only the indexed part is read."""

from pathlib import Path

import h5py
import numpy as np
import xarray as xr
from xarray.core import indexing

from ._averaging import Array
from ._hdf5 import open_file


def is_in_tiles(group: h5py.Group) -> bool:
    return "fine_tiles" in group.attrs


class TiledTheta(xr.backends.BackendArray):
    def __init__(self, group: h5py.Group) -> None:
        self.group, self.side = group, int(group.attrs["tile_side"])
        self.base = float(group.attrs["base"])
        self.counts = group["means"].shape
        self.shape = tuple(self.side * count for count in self.counts)
        self.dtype = np.dtype(float) if self.base else group["means"].dtype
        listed = group["tile_indices"][:, 0] if "tiles" in group else np.zeros((0, 3))
        self.fine = listed[:, ::-1].astype(int)  # z, y and x of each, in the order of the stack

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        support = indexing.IndexingSupport.BASIC
        return np.asarray(indexing.explicit_indexing_adapter(key, self.shape, support, self.read))

    def read(self, key: tuple[int | slice, ...]) -> Array:
        chosen = [np.arange(count)[part] for count, part in zip(self.shape, key, strict=True)]
        shape = [np.size(points) for points in chosen if np.ndim(points)]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        tiles, within = zip(*(np.divmod(np.atleast_1d(p), self.side) for p in chosen), strict=True)
        met = [np.unique(along) for along in tiles]
        rows, columns = (slice(along[0], along[-1] + 1) for along in met[1:])
        across = np.ix_(tiles[1] - rows.start, tiles[2] - columns.start)
        values = np.empty([len(along) for along in tiles], self.dtype)
        for layer in met[0]:
            values[tiles[0] == layer] = self.group["means"][layer, rows, columns][across]
        is_met = np.all([np.isin(self.fine[:, d], met[d]) for d in range(3)], axis=0)
        for number in np.flatnonzero(is_met):
            ranges = [
                slice(*np.searchsorted(along, [index, index + 1]))
                for along, index in zip(tiles, self.fine[number], strict=True)
            ]
            tile = self.group["tiles"][number * self.side : (number + 1) * self.side]
            points = [along[part] for along, part in zip(within, ranges, strict=True)]
            values[tuple(ranges)] = tile[np.ix_(*points)]
        return (values + self.dtype.type(self.base)).reshape(shape)


def open_tiles(path: Path, group: str) -> xr.Dataset:
    """`theta` is as for a dense scalar, and `is_fine` has a value for each tile."""
    file = open_file(path)
    theta = TiledTheta(file[group])
    axes = zip("zyx", theta.shape, file.attrs["length"][::-1], strict=True)
    is_fine = np.zeros(theta.counts, bool)
    is_fine[tuple(theta.fine.T)] = True
    data = xr.Dataset(
        {
            "theta": xr.Variable(("z", "y", "x"), indexing.LazilyIndexedArray(theta)),
            "is_fine": (("tile_z", "tile_y", "tile_x"), is_fine),
        },
        {axis: np.arange(count) * (length / count) for axis, count, length in axes},
    )
    data.set_close(file.close)
    return data
