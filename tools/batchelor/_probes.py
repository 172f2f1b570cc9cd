"""The columns of probes.csv, arranged by probe."""

import numpy as np
import xarray as xr


def by_probe(columns: xr.Dataset) -> xr.Dataset:
    """A column's name is FIELD_at_X_Y_Z. A probe is NaN at the times when the deck lacked it."""
    names = [str(name).rpartition("_at_") for name in columns if "_at_" in str(name)]
    places = list(dict.fromkeys(place for _, _, place in names))
    absent = np.full(columns.sizes["time"], np.nan)

    def field(name: str) -> xr.DataArray:
        values = [columns.variables.get(f"{name}_at_{place}", absent) for place in places]
        return xr.DataArray(np.stack(values, axis=1), dims=["time", "probe"])

    positions = np.array([place.split("_") for place in places], float).reshape(-1, 3)
    coordinates = {axis: ("probe", positions[:, d]) for d, axis in enumerate("xyz")}
    data = xr.Dataset(coords={**columns.coords, **coordinates, "axis": list("xyz")})
    data["velocity"] = xr.concat(map(field, "uvw"), "axis").transpose("time", "probe", "axis")
    scalars = dict.fromkeys(name for name, _, _ in names if name.endswith(".theta"))
    return data.assign({name: field(name) for name in scalars})
