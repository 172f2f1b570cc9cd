"""One group of the statistics files, stacked in time and given named dimensions."""

import re
import tomllib
from typing import Any

import h5py
import numpy as np
import xarray as xr

from ._averaging import ROUND_OFF, SINGLE_ROUND_OFF, Array
from ._errors import reading
from ._files import Record
from ._grids import align
from ._hdf5 import open_file

# By the name of a dataset, innermost last. Where fields differ, the shorter one takes the tail.
DIMENSIONS = {
    name: dimensions.split()
    for dimensions, names in {
        "wavenumber": "spectrum cospectrum dissipation_spectrum transfer_spectrum flux_spectrum",
        "axis wavenumber": "flux_cospectrum",
        **{f"component wavenumber_{axis}": f"line_spectrum_{axis}" for axis in "xyz"},
        "vertical_wavenumber horizontal_wavenumber": "axisymmetric_spectrum horizontal_spectrum",
        "vertical_wavenumber": "vertical_spectrum",
        "separation order": "moments absolute_moments longitudinal transverse"
        " absolute_longitudinal absolute_transverse",
        "component axis order": "gradient_moments absolute_gradient_moments",
        "axis": "gradient_skewness gradient_flatness mixed_moment mixed_skewness strain_variance"
        " spacing",
        **{f"component {axis}": f"mean_{axis} variance_{axis}" for axis in "xyz"},
        "principal_axis bin": "counts",
        "bin": "sums means",
        "variable": "scales origins",
        "principal_axis": "mean_squared_cosine",
        "block_z block_y block_x": "resolution_map",
    }.items()
    for name in names.split()
}
COORDINATES = ("wavenumber", "horizontal_wavenumber", "vertical_wavenumber", "separation", "edges")
CUT = re.compile(
    r"(?P<field>theta|dissipation|[uvw]|(?:vorticity|gradient)_[xyz])_(?P<normal>[xyz])\d*"
)


def read_attributes(group: h5py.Group) -> dict[str, Any]:
    return {k: v.decode() if isinstance(v, bytes) else v for k, v in group.attrs.items()}


def stack_samples(records: list[Record], group: str) -> xr.Dataset:
    """A dataset that only some of the files have is NaN in the others. The last has the group."""
    last = records[-1].path
    with reading(last), open_file(last) as file:
        attributes = read_attributes(file) | read_attributes(file[group])
        del attributes["time"], attributes["step"]
        if group.startswith("scalars/") and group.count("/") == 2 and group.endswith("/cuts"):
            attributes |= read_attributes(file[group].parent)
    with reading(last.parent):
        return _stack(records, group, attributes)


def _stack(records: list[Record], group: str, attributes: dict[str, Any]) -> xr.Dataset:
    samples = [dict(record.groups.get(group, {})) for record in records]
    times, steps = [record.time for record in records], [record.step for record in records]
    align(samples, times, f"{records[0].path.parent}: {group}")
    examples = {name: array for sample in samples for name, array in sample.items()}
    data = xr.Dataset(coords={"time": times, "step": ("time", steps)}, attrs=attributes)
    for name, example in examples.items():
        if name not in COORDINATES:
            missing = np.full(example.shape, np.nan)
            stack = np.stack([sample.get(name, missing) for sample in samples])
            data[name] = (["time", *_dimensions(name, example.ndim, examples)], stack)
    data = data.assign_coords(_coordinates(data, examples))
    data = _with_whole_cuts(data) if "mean_gradient" in attributes else data
    data = _with_round_off(data) if "gradient_moments" in data else data
    return _with_density(data, examples["edges"]) if "edges" in examples else data


def _dimensions(name: str, rank: int, beside: dict[str, Array]) -> list[str]:
    if cut := CUT.fullmatch(name):
        return [axis for axis in "zyx" if axis != cut["normal"]]
    if name == "counts" and "outside" in beside:
        return ["first_bin", "second_bin"]
    if "separation" in beside and "order" not in DIMENSIONS.get(name, ()):
        return ["separation", "bin"][:rank]
    names = DIMENSIONS.get(name, [f"{name}_{index}" for index in range(rank)])
    return names[len(names) - rank :]


def _coordinates(data: xr.Dataset, arrays: dict[str, Array]) -> dict[str, Any]:
    known: dict[str, Any] = {"axis": list("xyz"), "component": list("uvw")} | arrays
    known["variable"] = ["first", "second"]
    for name in ("order", "principal_axis"):
        known[name] = np.arange(data.sizes.get(name, 0))
    for index, (axis, length) in enumerate(zip("xyz", data.attrs["length"], strict=True)):
        points, modes = (data.sizes.get(name, 0) for name in (axis, f"wavenumber_{axis}"))
        known[axis] = np.linspace(0, length, points, endpoint=False)
        if "spacing" in arrays:  # the stride of a cut need not divide its points
            known[axis] = np.arange(points) * arrays["spacing"][index]
        known[f"wavenumber_{axis}"] = np.arange(modes) * 2 * np.pi / length
    return {name: values for name, values in known.items() if name in data.dims}


def _with_whole_cuts(data: xr.Dataset) -> xr.Dataset:
    """Beside each cut `theta_x` adds `total_x`, which is θ + G·x, and its `total_dissipation_x`."""
    slopes = {axis: g for axis, g in zip("xyz", data.attrs["mean_gradient"], strict=True) if g}
    diffusivity = data.attrs["viscosity"] / data.attrs["schmidt"]
    for cut in [CUT.fullmatch(str(name)) for name in data]:
        if not cut or cut["field"] != "theta":
            continue
        total, suffix = data[cut[0]], cut[0].removeprefix("theta")
        for axis, slope in slopes.items():
            middle = data.attrs["length"]["xyz".index(axis)] / 2  # where the first release cut
            place = data.get(f"position{suffix}" if axis == cut["normal"] else axis, middle)
            total = total + slope * place
        data = data.assign({f"total{suffix}": total})
        if all(f"gradient_{axis}{suffix}" in data for axis in slopes):
            chi = data[f"dissipation{suffix}"]
            for axis, slope in slopes.items():
                chi = chi + 2 * diffusivity * slope * (slope + 2 * data[f"gradient_{axis}{suffix}"])
            data = data.assign({f"total_dissipation{suffix}": chi.clip(min=0) if slopes else chi})
    return data


def _with_round_off(data: xr.Dataset) -> xr.Dataset:
    """Marks the derivatives that are round-off in every sample, if there are any.

    The mark is a coordinate, so that it still reaches `flatness` after selecting and averaging.
    """
    if "mean" in data and "moments" in data:
        varies = data["moments"].sel(order=2) > (ROUND_OFF * data["mean"]) ** 2
        if not varies.any():
            return data.assign_coords(round_off=True)
    squares = data["gradient_moments"].sel(order=2, drop=True)
    flow = tomllib.loads(data.attrs.get("deck", "")).get("flow", {})
    is_single = "component" in squares.dims and flow.get("precision") == "single"
    rounding = SINGLE_ROUND_OFF if is_single else ROUND_OFF
    varies = squares > rounding**2 * squares.sum([name for name in squares.dims if name != "time"])
    if "gradient_flatness" in data:  # the solver's own finding, which allows for single precision
        varies &= data["gradient_flatness"].notnull()
    marks = ~varies.any("time")
    return data.assign_coords(round_off=marks.variable) if marks.any() else data


def _with_density(data: xr.Dataset, edges: Array) -> xr.Dataset:
    centres, widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    if "outside" in data:  # a joint PDF, whose bins are all alike
        data = data.assign_coords(first_bin=centres, second_bin=centres, width=widths[0])
        points = data["counts"].sum(["first_bin", "second_bin"], skipna=False) + data["outside"]
        return data.assign(density=data["counts"] / (points * widths[0] ** 2))
    data = data.assign_coords(bin=centres, width=("bin", widths))
    points = data["counts"].sum("bin", skipna=False) + data.get("below", 0) + data.get("above", 0)
    return data.assign(density=data["counts"] / (points * data["width"]))
