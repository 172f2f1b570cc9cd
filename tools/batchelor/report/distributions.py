"""The figures of probability densities, moments and conditional means."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import xarray as xr

from .._averaging import Average, average, flatness, skewness
from .._errors import NotRecorded
from .._estimates import above_round_off
from .._scalar import Scalar
from .._window import Window
from .drawing import Chart, Curve, Panel, Plot
from .pictures import Picture, Pictures
from .study import Profile, Study
from .symbols import TIME, symbol

# A conditional mean is shown where its bin holds at least this share of the fullest one's points,
# or of the largest part of the variance that a bin holds. The second keeps the core of a blob.
LEAST_SHARE, LEAST_VARIANCE = 1e-4, 1e-2


def gaussian() -> Curve:
    x = np.linspace(-5, 5, 101)
    return Curve("Gaussian", x, np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi), style=":")


def where(found: Average[xr.DataArray], shown: xr.DataArray) -> Profile:
    """Of the bins that are shown."""
    chosen = shown.to_numpy()
    parts = vars(found).values()
    return found.mean["bin"].to_numpy()[chosen], Average(*(part[chosen] for part in parts))


def _covering(scalar: Scalar, usual: str, wide: str, *names: str) -> xr.Dataset:
    """The samples on the usual bins of θ, or on the wide ones if the usual ones miss any point."""
    samples = scalar.recorded(usual, "below", "above", *names)
    if (samples["below"] + samples["above"] > 0).any():
        with suppress(NotRecorded):  # as by an earlier release
            return scalar.recorded(wide, "below", "above", *names)
    return samples


def _theta_pdf(scalar: Scalar, *names: str) -> xr.Dataset:
    return _covering(scalar, "/theta_pdf", "/theta_wide_pdf", "density", *names)


def _theta_density(scalar: Scalar) -> Profile:
    density = average(_theta_pdf(scalar)["density"])
    return where(density, density.mean > 0)


def _density(field: Window | Scalar, name: str) -> Profile:
    density = average(field.recorded(f"/{name}_pdf", "density")["density"])
    return where(density, density.mean > 0)


def pdfs(study: Study) -> Iterator[Plot]:
    def of_scalars(name: str) -> list[Curve]:
        return study.curves(study.sampled_scalars, partial(_density, name=name))

    def of_flows(name: str) -> list[Curve]:
        return study.curves(study.sampled_flows, partial(_density, name=name))

    of_theta = study.curves(study.sampled_scalars, _theta_density)
    variables = [("theta", r"$\theta'/\sigma$", of_theta, [gaussian()])]
    for axis in "xyz":
        xlabel = rf"$\partial_{axis}\theta\,/\,(\partial_{axis}\theta)_\mathrm{{rms}}$"
        variables.append((f"gradient_{axis}", xlabel, of_scalars(f"gradient_{axis}"), [gaussian()]))
    for name, letter, curves in [
        ("scalar_dissipation", r"\chi", of_scalars("dissipation")),
        ("dissipation", r"\varepsilon", of_flows("dissipation")),
        ("enstrophy", r"\Omega", of_flows("enstrophy")),
    ]:
        variables.append((name, rf"$\log_{{10}}({letter}/\langle{letter}\rangle)$", curves, []))
    panels = [
        Panel(name, xlabel, "PDF", curves + reference, "y")
        for name, xlabel, curves, reference in variables
        if curves
    ]
    caption = (
        "Each variable is scaled within its own sample. Empty bins are left out. The bins of a"
        " gradient end at 308 times its r.m.s., and those of a dissipation at 10⁵ times its mean."
    )
    yield Chart("pdfs", "Probability densities", caption, panels)


def _physical_density(scalar: Scalar) -> Profile:
    sample = _theta_pdf(scalar, "origin", "scale").isel(time=[-1])
    origin, scale = sample["origin"].item(), sample["scale"].item()
    density = average(sample["density"] / scale)
    return origin + scale * density.mean["bin"].to_numpy(), density


def _shape_history(scalar: Scalar) -> xr.DataArray:
    whole = scalar.within(scalar.window.over(*scalar.window.whole_span))
    moments = whole.moments()["moments"]
    return above_round_off(moments, 1e-24 * float(moments.sel(order=2).max()))


def decay(study: Study) -> Iterator[Plot]:
    decaying = [scalar for scalar in study.scalars if not scalar.field.is_averaged]
    densities = study.curves(
        [s for s in study.sampled_scalars if not s.field.is_averaged], _physical_density
    )
    filled = [x[y > 0] for curve in densities for x, y, _ in [curve.columns()]]
    if (reached := np.concatenate([[], *filled])).size:
        for curve in densities:
            x, y, _ = curve.columns()
            curve.y = np.where((x >= reached.min()) & (x <= reached.max()), y, np.nan)
    shapes = list(study.each(decaying, _shape_history))
    panels = [Panel("density", r"$\theta$", r"$p(\theta)$", densities)]
    dyes = [scalar.field.dye for scalar in decaying]
    if any(dye and dye.is_dilute() for dye in dyes):
        panels[0].log = "xy" if all(dye and dye.clear == 0 for dye in dyes) else "y"
    for name, shape in (("skewness", skewness), ("flatness", flatness)):
        curves = [s.curve(m["time"], np.round(shape(m), 9)) for s, m in shapes]
        panels.append(Panel(name, TIME, symbol(name, True), curves))
    caption = "These scalars are not stationary, so each sample is shown by itself."
    caption += " S is the skewness, and F the flatness."
    yield Chart("decay", "Mixing in time", caption, panels)


def _normalised_moments(field: Window | Scalar, name: str) -> Profile:
    """The even ones. Derivatives along the three axes are taken together."""
    samples = field.recorded("", name)
    moments = samples[name].where(samples.get("chi", samples["epsilon"]).notnull())
    if "component" in moments.dims:
        diagonal = xr.DataArray(np.arange(3), dims="diagonal")
        moments = moments.isel(component=diagonal, axis=diagonal)
    moments = moments.mean([d for d in ("axis", "diagonal") if d in moments.dims])
    moments = moments.isel(order=slice(2, None, 2))
    found = average(moments, lambda m: m / m.sel(order=2, drop=True) ** (m["order"] / 2))
    return moments["order"].to_numpy(), found


def moments(study: Study) -> Iterator[Plot]:
    of_gradient = partial(_normalised_moments, name="gradient_moments")
    found = {
        "theta": (
            r"\theta'",
            study.curves(study.sampled_scalars, partial(_normalised_moments, name="moments")),
        ),
        "gradient": (r"(\partial_x\theta)", study.curves(study.sampled_scalars, of_gradient)),
        "strain": (r"(\partial_x u)", study.curves(study.sampled_flows, of_gradient)),
    }
    panels = []
    for name, (variable, curves) in found.items():
        orders = range(2, int(max((c.columns()[0].max() for c in curves), default=2)) + 1, 2)
        normal = Curve("Gaussian", orders, np.cumprod([p - 1 for p in orders]), style=":")
        ylabel = rf"$\langle{variable}^p\rangle/\langle{variable}^2\rangle^{{p/2}}$"
        panels.append(Panel(name, "order $p$", ylabel, [*curves, normal], "y", xticks=orders))
    caption = (
        "The even moments. High orders rest on rare events, and need fine grids and long runs."
    )
    yield Chart("moments", "Moments", caption, panels)


def _conditional(scalar: Scalar, name: str) -> Profile:
    groups = f"/conditional_{name}", f"/wide_conditional_{name}"
    samples = _covering(scalar, *groups, "sums", "counts", "scale")
    points = samples["counts"].sum("bin", skipna=False)  # which change where a grid adapts
    unit = samples["chi"] / (1 if name == "dissipation" else 2 * samples["scale"])
    shares = xr.Dataset(
        {"sums": samples["sums"] / (points * unit), "counts": samples["counts"] / points}
    )
    counts = average(shares["counts"]).mean
    variance = counts * counts["bin"] ** 2
    shown = (counts > LEAST_SHARE * counts.max()) | (variance > LEAST_VARIANCE * variance.max())
    return where(average(shares, lambda m: m.sums / m.counts), shown)


def conditional_means(study: Study) -> Iterator[Plot]:
    dissipation = study.curves(study.sampled_scalars, partial(_conditional, name="dissipation"))
    diffusion = study.curves(
        study.sampled_scalars, partial(_conditional, name="diffusion"), usual=False
    )
    x = r"$\theta'/\sigma$"
    flat, linear = (Curve("Gaussian", [-3, 3], y, style=":") for y in (1, [3, -3]))
    panels = [
        Panel(
            "dissipation",
            x,
            r"$\langle\chi\,|\,\theta\rangle/\langle\chi\rangle$",
            [*dissipation, flat],
            ylim=(0, None),
        ),
        Panel(
            "diffusion",
            x,
            r"$\langle\kappa\nabla^2\theta\,|\,\theta\rangle\,2\sigma/\langle\chi\rangle$",
            [*diffusion, linear],
        ),
    ]
    caption = (
        "Means over the points that have each value of θ. The dotted lines are a Gaussian field's."
    )
    yield Chart("conditional", "Conditional means", caption, panels)


def _cosines(scalar: Scalar, axis: int) -> Profile:
    density = average(scalar.recorded("/alignment", "density")["density"].sel(principal_axis=axis))
    return density.mean["bin"].to_numpy(), density


def alignment(study: Study) -> Iterator[Plot]:
    even = Curve("no alignment", [0, 1], 1, style=":")
    panels = [
        Panel(
            name,
            rf"$|\cos(\nabla\theta, e_{axis + 1})|$, {name}",
            "PDF",
            [*curves, even],
            ylim=(0, None),
        )
        for axis, name in enumerate(("extensive", "middle", "compressive"))
        for curves in [study.curves(study.sampled_scalars, partial(_cosines, axis=axis))]
    ]
    caption = "The angle between the scalar's gradient and each principal axis of the strain rate."
    yield Chart("alignment", "Alignment with the strain", caption, panels)


def joint_density(window: Window, group: str, name: str, labels: tuple[str, str]) -> Picture:
    """Over the bins that hold any points."""
    density = average(window.samples(group, "density")["density"]).mean
    for dimension, other in (("first_bin", "second_bin"), ("second_bin", "first_bin")):
        if (filled := np.flatnonzero((density > 0).any(other))).size:
            density = density.isel({dimension: slice(filled[0], filled[-1] + 1)})
    values = np.log10(density.where(density > 0).to_numpy().T)
    across, up = density["first_bin"].to_numpy(), density["second_bin"].to_numpy()
    return Picture(
        name, "", labels, across, up, values, to_scale=False, quantity=r"$\log_{10}$ PDF"
    )


def _joint_dissipation(scalar: Scalar, name: str) -> Picture:
    chi, epsilon = (rf"$\log_{{10}}({s}/\langle{s}\rangle)$" for s in (r"\chi", r"\varepsilon"))
    return joint_density(
        scalar.window, f"{scalar.group}/joint_dissipation_pdf", name, (chi, epsilon)
    )


def joint_dissipation(study: Study) -> Iterator[Plot]:
    latest = {(s.field.window.run, s.field.name): s for s in study.sampled_scalars}.values()
    pictures = [
        picture
        for entry in latest
        for _, picture in study.each([entry], partial(_joint_dissipation, name=entry.label), False)
    ]
    caption = "The colour is the logarithm of the joint density of the two dissipations."
    yield Pictures(
        "joint-dissipation", "Dissipation of the scalars and of the energy", caption, pictures
    )
