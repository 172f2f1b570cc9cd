"""The figures of places in the box: cuts and their movies, profiles, maps and probes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from .._averaging import average
from .._dye import Dye
from .._files import read_file
from .._run import samples_of
from .._samples import CUT, stack_samples
from .._scalar import Scalar
from .._window import Window
from .drawing import Chart, Curve, Panel, Plot
from .pictures import Cut, Movie, Picture, Pictures
from .study import LAST_GRID_ONLY, Profile, Study
from .style import colour
from .symbols import TIME

LARGEST_CUT, LARGEST_FRAME = 1024, 384  # points along a side
MOST_FRAMES, MOST_PROBES, MOST_TIMES = 150, 4, 5000
FAINTEST = 1e-4  # the share of a dye's peak at which a logarithmic scale of colours ends
MISSED = 0.05  # a cut that holds less than this share of a dye's peak has missed it
MEAN_GRADIENT = r" + \mathbf{G}\cdot\mathbf{x}"


def plane_normal(cuts: xr.Dataset, normals: str) -> str:
    """The first of the normals to which a plane was recorded."""
    recorded = {match["normal"] for name in cuts if (match := CUT.fullmatch(str(name)))}
    return next(normal for normal in normals if normal in recorded)


def _normals(scalar: Scalar) -> str:
    """A plane that holds G shows the ramps and cliffs."""
    return "".join(sorted("yxz", key=lambda axis: abs(scalar.mean_gradient["xyz".index(axis)])))


def picture(
    name: str,
    title: str,
    values: xr.DataArray,
    largest: int = LARGEST_CUT,
    centre: float | None = None,
) -> Picture:
    up, across = map(str, values.dims)
    values = values.thin(math.ceil(max(values.shape) / largest))
    x, y = values[across].to_numpy(), values[up].to_numpy()
    return Picture(name, title, (across, up), x, y, values.to_numpy().copy(), centre)


def whereabouts(cuts: xr.Dataset, normal: str, field: str) -> str:
    position = cuts.get(f"position_{normal}")
    plane = f"through the middle of {normal}" if position is None else f"{normal} = {position:.4g}"
    stride = math.ceil(max(cuts[f"{field}_{normal}"].shape) / LARGEST_CUT)
    return (
        f"The plane {plane} at t = {float(cuts['time']):.4g}."
        + f" One point in {stride} is shown." * (stride > 1)
    )


def _logarithm(name: str, chi: xr.DataArray, mean: xr.DataArray) -> Picture:
    with np.errstate(divide="ignore", invalid="ignore"):
        values = xr.DataArray(np.log10(chi / mean))
    shown = picture(name, r"$\log_{10}(\chi/\langle\chi\rangle)$", values)
    return replace(shown, limits=(-2, 1.5))


def _symbol(dye: Dye) -> str:
    return rf"\theta {-dye.clear:+.4g}" if dye.clear else r"\theta"


def _as_dye(shown: Picture, peaks: list[float], is_dilute: bool) -> Picture:
    """Of a dye's excess over the clear fluid. The colours serve for all those peaks."""
    peaks = [peak for peak in peaks if peak > 0] or [1]
    if is_dilute:
        least = FAINTEST * min(max(peaks), 10 * peaks[-1])
        return replace(shown, centre=None, limits=(least, max(peaks)), dye_scale="log")
    return replace(shown, centre=None, limits=(0, max(peaks)), dye_scale="linear")


def cut(name: str, title: str, cuts: xr.Dataset, normal: str, dye: Dye | None = None) -> Cut:
    """Shows the whole field. The CSV has θ and its χ first, which leave out the mean gradient."""
    theta = cuts[f"theta_{normal}"]
    mean = float(cuts.get("mean", theta.mean()))
    own = [
        picture("theta", r"$\theta$", theta, centre=mean),
        _logarithm("log10_dissipation", cuts[f"dissipation_{normal}"], cuts["chi"]),
    ]
    caption = whereabouts(cuts, normal, "theta")
    if dye:
        time = float(cuts["time"])
        excess = picture("theta", f"${_symbol(dye)}$", theta - dye.clear)
        peak = max(dye.peak_at(time), float(excess.values.max()))
        shown = [_as_dye(excess, [peak], dye.is_dilute(time)), own[1]]
        caption += " Clear fluid is white, and the darkest colour is the peak in the whole box."
        if excess.values.max() < MISSED * peak:
            caption += (
                ' The plane misses the cloud, which output.cut_planes = "cloud" would follow.'
            )
        return Cut(name, title, caption, shown, own)
    if not np.any(gradient := cuts.attrs.get("mean_gradient", 0)):
        return Cut(name, title, f"{caption} θ is white at its mean.", own)
    total = cuts[f"total_{normal}"]
    centre = mean + float((total - theta).mean())
    whole = [picture("total", rf"$\theta{MEAN_GRADIENT}$", total, centre=centre)]
    caption += " This is the whole field, with its mean gradient G. It is white at its mean."
    if (chi := cuts.get(f"total_dissipation_{normal}")) is None:
        return Cut(name, title, f"{caption} χ leaves out G.", [*whole, own[1]], own + whole)
    of_gradient = 2 * cuts.attrs["viscosity"] / cuts.attrs["schmidt"] * np.dot(gradient, gradient)
    whole.append(_logarithm("log10_total_dissipation", chi, cuts["chi"] + of_gradient))
    return Cut(name, title, f"{caption} Here χ includes G too.", whole, own + whole)


def cuts(study: Study) -> Iterator[Plot]:
    for entry, planes in study.each(study.scalars, Scalar.latest_cuts):
        scalar = entry.field
        name = study.file_name("cut", scalar.window, scalar.name)
        normal = plane_normal(planes, _normals(scalar))
        yield cut(name, f"Cut of {entry.label}", planes, normal, scalar.dye)
    for flow, planes in study.each(
        study.flows, lambda f: f.latest("velocity/cuts").isel(time=0), usual=False
    ):
        normal = plane_normal(planes, "yxz")
        speed = xr.DataArray(sum(planes[f"{name}_{normal}"] ** 2 for name in "uvw") ** 0.5)
        vorticity = planes[f"vorticity_{normal}_{normal}"]
        pictures = [
            picture("speed", r"$|\mathbf{u}|$", speed),
            picture("vorticity", rf"$\omega_{normal}$", vorticity, centre=0),
        ]
        name, caption = study.file_name("flow-cut", flow.field), whereabouts(planes, normal, "u")
        yield Cut(name, f"Cut of the flow in {flow.label}", caption, pictures)


def _follows_cloud(field: Window | Scalar) -> bool:
    if isinstance(field, Window) or field.mean_gradient.any():
        return False
    return bool(field.window.run.deck.get("output", {}).get("cut_planes") == "cloud")


def _frames(field: Window | Scalar, normals: str) -> list[Picture]:
    """One file is held at a time."""
    window, owner = (
        (field.window, field.group) if isinstance(field, Scalar) else (field, "velocity")
    )
    group = f"{owner}/cuts"
    records = samples_of(window.run, window.records, group, -math.inf, window.span[1])
    frames: list[Picture] = []
    name, place = "", None
    dye = field.dye if isinstance(field, Scalar) else None
    for record in reversed(records[:: math.ceil(len(records) / MOST_FRAMES)]):
        planes = stack_samples([read_file(record.path, {group: None})], group).isel(time=0)
        normal = name[-1] if name else plane_normal(planes, normals)
        if not name:
            name = (
                f"total_{normal}" if isinstance(field, Scalar) else f"vorticity_{normal}_{normal}"
            )
            place = None if _follows_cloud(field) else planes.get(f"position_{normal}")
        if name not in planes or (
            place is not None and planes.get(f"position_{normal}", place) != place
        ):
            break  # an earlier job cut the box elsewhere
        mean, centre, symbol = 0.0, 0.0, rf"\omega_{normal}"
        if dye:
            mean, symbol = dye.clear, _symbol(dye)
        elif isinstance(field, Scalar):
            mean = field.mean_at(record.time)
            centre = float((planes[name] - planes[f"theta_{normal}"]).mean())
            symbol = r"\theta'" + MEAN_GRADIENT * bool(field.mean_gradient.any())
        title = f"${symbol}$ at $t$ = {record.time:.4g}"
        frames.insert(0, picture(name, title, planes[name] - mean, LARGEST_FRAME, centre))
    if dye:
        peaks = [*(float(frame.values.max()) for frame in frames), dye.peak_at(records[-1].time)]
        return [_as_dye(frame, peaks, dye.is_dilute()) for frame in frames]
    middle = frames[-1].centre or 0
    reach = max(float(np.quantile(abs(frame.values - middle), 0.999)) for frame in frames) or 1
    return [replace(frame, limits=(middle - reach, middle + reach)) for frame in frames]


def movies(study: Study) -> Iterator[Plot]:
    caption = f"Up to {MOST_FRAMES} cuts, from the run's start, on one scale of colours."
    for entry, frames in study.each(
        study.scalars, lambda scalar: _frames(scalar, _normals(scalar))
    ):
        name = study.file_name("movie", entry.field.window, entry.field.name)
        moving = " Each is the plane that then holds the most dye." * _follows_cloud(entry.field)
        yield Movie(name, f"Movie of {entry.label}", caption + moving, frames)
    for flow, frames in study.each(study.flows, partial(_frames, normals="yxz"), usual=False):
        name = study.file_name("flow-movie", flow.field)
        yield Movie(name, f"Movie of the vorticity in {flow.label}", caption, frames)


def _profile(field: Window | Scalar, axis: str, component: str = "") -> Profile:
    samples = field.recorded("/profiles", f"mean_{axis}", f"variance_{axis}")
    mean, variance = samples[f"mean_{axis}"], samples[f"variance_{axis}"]
    mean = mean.where(~(abs(mean) < 1e-12 * float(variance.max()) ** 0.5), 0)  # round-off
    return mean[axis].to_numpy(), average(mean.sel(component=component) if component else mean)


def profiles(study: Study) -> Iterator[Plot]:
    of_flows, of_scalars = [], []
    for axis in "xyz":
        curves = [
            curve
            for component, style in zip("uvw", ("-", "--", ":"), strict=True)
            for curve in study.curves(
                study.sampled_flows,
                partial(_profile, axis=axis, component=component),
                False,
                f", {component}",
                style,
            )
        ]
        of_flows.append(Panel(f"velocity_{axis}", f"${axis}$", r"$\overline{u}_i$", curves))
        curves = study.curves(study.sampled_scalars, partial(_profile, axis=axis), usual=False)
        of_scalars.append(Panel(f"theta_{axis}", f"${axis}$", r"$\overline{\theta}$", curves))
    caption = "Means over the planes normal to each axis. θ leaves out the mean gradient."
    caption += LAST_GRID_ONLY
    yield Chart("profiles", "Mean profiles", caption, of_flows + of_scalars)


def _ripples(scalar: Scalar, label: str) -> Picture:
    ripples = scalar.recorded("", "resolution_map")["resolution_map"].isel(time=-1)
    largest = ripples.max("block_y", skipna=False).to_numpy()
    x, z = (
        (np.arange(n) + 0.5) * scalar.window.length[d] / n
        for d, n in ((0, largest.shape[1]), (2, largest.shape[0]))
    )
    sides = scalar.window.length[0], scalar.window.length[2]
    return Picture(label, "", ("x", "z"), x, z, largest, quantity=r"ripple / $\sigma$", sides=sides)


def resolution_maps(study: Study) -> Iterator[Plot]:
    pictures = [
        picture
        for entry in study.scalars
        for _, picture in study.each([entry], partial(_ripples, label=entry.label))
    ]
    caption = (
        "The largest ripple at the scale of the grid, along y, in units of the scalar's deviation."
        " It is from the window's last sample."
    )
    yield Pictures("resolution-map", "Where the grid is strained", caption, pictures)


def probes(study: Study) -> Iterator[Plot]:
    panels: dict[str, Panel] = {}
    index = 0
    for flow, data in study.each(
        [f for f in study.flows if (f.field.run.directory / "probes.csv").exists()],
        lambda f: f.run.probes(),
    ):
        data = data.isel(probe=slice(MOST_PROBES)).thin(
            time=math.ceil(data.sizes["time"] / MOST_TIMES)
        )
        fields = {
            name: data["velocity"].sel(axis=axis) for name, axis in zip("uvw", "xyz", strict=True)
        }
        fields |= {str(name): data[name] for name in data if name != "velocity"}
        for probe in range(data.sizes["probe"]):
            place = ", ".join(f"{float(data[axis][probe]):.3g}" for axis in "xyz")
            label = f"{flow.label + ': ' if len(study.flows) > 1 else ''}at ({place})"
            for name, values in fields.items():
                ylabel = name.replace(".theta", r": $\theta$") if "." in name else f"${name}$"
                panel = panels.setdefault(name, Panel(name, TIME, ylabel, []))
                panel.curves.append(
                    Curve(
                        label,
                        data["time"],
                        values[:, probe],
                        colour=colour(index),
                        run=flow.field.run,
                    )
                )
            index += 1
    caption = f"The velocity and the scalars at the first {MOST_PROBES} probes, or fewer."
    yield Chart("probes", "Probes", caption, list(panels.values()))
