"""The figures of the spectra that say how energy and variance move, and along which directions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import xarray as xr

from .._averaging import average
from .._scalar import Scalar
from .._window import Window
from .distributions import joint_density
from .drawing import Chart, Curve, Panel, Plot
from .pictures import Picture, Pictures
from .shells import evened, spectra
from .statistics import decades
from .study import LAST_GRID_ONLY, Field, Labelled, Profile, Study
from .style import colour
from .symbols import TIME

LINE_SPECTRA = {"longitudinal": "$E_{11}$", "transverse": "$E_{22}$", "scalar": r"$E_{\theta 1}$"}
STYLES = {"x": "-", "y": "--", "z": ":"}


def _energy_transfer(window: Window, name: str) -> Profile:
    samples = window.recorded("", "transfer_spectrum", "dissipation_spectrum")
    k = samples["wavenumber"]
    samples["flux"] = -samples["transfer_spectrum"].cumsum("wavenumber", skipna=False) * k[1].item()
    for spectrum in ("transfer", "dissipation"):
        samples[spectrum] = samples[f"{spectrum}_spectrum"] * k
    return k.to_numpy() * window.kolmogorov_scale, average(samples, lambda m: m[name] / m.epsilon)


def _variance_transfer(scalar: Scalar, name: str) -> Profile:
    samples = scalar.recorded("", "transfer_spectrum", "flux_spectrum", "flux_cospectrum")
    k = samples["wavenumber"]
    gradient = xr.DataArray(scalar.mean_gradient, dims="axis")
    samples["flux"], samples["transfer"] = (
        samples["flux_spectrum"],
        samples["transfer_spectrum"] * k,
    )
    samples["production"] = (
        -2 * k * (gradient * samples["flux_cospectrum"]).sum("axis", skipna=False)
    )
    return k.to_numpy() * scalar.batchelor_scale, average(samples, lambda m: m[name] / m.chi)


def _transfer_panels(
    study: Study,
    fields: list[Labelled[Field]],
    read: Callable[..., Profile],
    xlabel: str,
    labels: dict[str, str],
    usual: bool,
) -> list[Panel]:
    """The flux is a sum over many shells, and needs no evening out."""
    found = {
        name: study.curves(fields, partial(read, name=name), usual)
        if name == "flux"
        else spectra(study, fields, partial(read, name=name), 1, usual)
        for name in labels
    }
    return [Panel(name, xlabel, labels[name], each, "x") for name, each in found.items() if each]


def transfer(study: Study) -> Iterator[Plot]:
    labels = {
        "transfer": r"$kT/\varepsilon$",
        "flux": r"$\Pi/\varepsilon$",
        "dissipation": r"$kD/\varepsilon$",
    }
    panels = _transfer_panels(
        study, study.sampled_flows, _energy_transfer, r"$k\eta$", labels, True
    )
    caption = (
        "T is a shell's gain from the others, Π the flux to smaller scales, and D the dissipation."
        " An inertial range has Π = ε."
    )
    yield Chart("energy-transfer", "Transfer of energy", caption, panels)
    labels = {
        "transfer": r"$kT_\theta/\chi$",
        "flux": r"$\Pi_\theta/\chi$",
        "production": r"$kP_\theta/\chi$",
    }
    panels = _transfer_panels(
        study, study.sampled_scalars, _variance_transfer, r"$k\eta_B$", labels, False
    )
    caption = (
        "T is a shell's gain by advection, and Π the flux to smaller scales. P is the production by"
        " the mean gradient, which is −2G times the cospectrum with the velocity."
    )
    yield Chart("scalar-transfer", "Transfer of variance", caption, panels)


def _spectrum(
    field: Window | Scalar, subgroup: str, name: str, along: bool | None = None
) -> Profile:
    """For the velocity, `along` chooses the component along the spectrum's axis, or the others."""
    samples = field.recorded(subgroup, name)[name]
    if along is not None:
        own = samples["component"] == "uvw"["xyz".index(name[-1])]
        samples = samples.isel(component=(own == along).to_numpy()).mean("component")
    return samples[samples.dims[-1]].to_numpy(), average(samples)


def _spectra_panel(name: str, xlabel: str, ylabel: str, curves: list[Curve]) -> list[Panel]:
    return [Panel(name, xlabel, ylabel, curves, "xy", decades(curves, 10))] if curves else []


def along_axes(
    study: Study, fields: list[Labelled[Field]], read: Callable[..., Profile], usual: bool = False
) -> list[Curve]:
    """`read` takes a field and an `axis`."""
    return [
        curve
        for axis, style in STYLES.items()
        for curve in study.curves(fields, partial(read, axis=axis), usual, f", along {axis}", style)
    ]


def line_spectra(study: Study) -> Iterator[Plot]:
    def read(field: Window | Scalar, axis: str, along: bool | None = None) -> Profile:
        return _spectrum(field, "", f"line_spectrum_{axis}", along)

    found = {
        "longitudinal": along_axes(study, study.sampled_flows, partial(read, along=True)),
        "transverse": along_axes(study, study.sampled_flows, partial(read, along=False)),
        "scalar": along_axes(study, study.sampled_scalars, read),
    }
    panels = [
        p
        for name, curves in found.items()
        for p in _spectra_panel(name, "$k_1$", LINE_SPECTRA[name], curves)
    ]
    caption = "The longitudinal, the transverse and the scalar's, with k₁ along the axis."
    caption += " Each integrates to its variance. In isotropic turbulence the three axes agree."
    yield Chart("line-spectra", "One-dimensional spectra", caption, panels)


def axisymmetric_spectra(study: Study) -> Iterator[Plot]:
    def both(fields: list[Labelled[Field]]) -> list[Curve]:
        read = partial(_spectrum, subgroup="/axisymmetric_spectra")
        rings = spectra(study, fields, partial(read, name="horizontal_spectrum"), 0, False, "xy")
        planes = study.curves(
            fields, partial(read, name="vertical_spectrum"), False, ", vertical", "--"
        )
        return [replace(curve, label=f"{curve.label}, horizontal") for curve in rings] + planes

    of_flows, of_scalars = both(study.sampled_flows), both(study.sampled_scalars)
    panels = _spectra_panel("energy", "$k_h$ or $k_z$", "$E$", of_flows)
    panels += _spectra_panel("scalar", "$k_h$ or $k_z$", r"$E_\theta$", of_scalars)
    caption = "Summed over rings about the z axis (solid), and over horizontal planes (dashed)."
    caption += LAST_GRID_ONLY
    yield Chart("axisymmetric-spectra", "Horizontal and vertical spectra", caption, panels)


def _pairs(study: Study) -> Iterator[tuple[Labelled[Window], str, str]]:
    """A pair with a scalar that decays or grows is shown at the last sample, and not averaged."""
    for flow in study.flows:
        window = flow.field
        for a, b in combinations(sorted(window.scalar_names), 2):
            label = f"{flow.label + ': ' if len(study.flows) > 1 else ''}{a} and {b}"
            group = f"pairs/{a}/{b}"
            sampled = window.times_of(group, "cospectrum") or window.times_of(f"{group}/joint_pdf")
            times = [] if window.averages_scalar(a) and window.averages_scalar(b) else sampled[-1:]
            shown = window.over(times[0], times[0]) if times else window
            label += f", t = {times[0]:.3g}" if times else ""
            yield Labelled(shown, label, ""), a, b


def _cospectrum(window: Window, group: str) -> Profile:
    samples = window.samples(group, "cospectrum")["cospectrum"]
    return samples["wavenumber"].to_numpy(), average(samples * samples["wavenumber"])


def _correlation(window: Window, group: str) -> xr.DataArray:
    whole = window if window.start < window.end else window.over(*window.whole_span)
    return whole.samples(group, "correlation")["correlation"]


def pairs(study: Study) -> Iterator[Plot]:
    cospectra, correlations = [], []
    pictures: list[Picture] = []
    for index, (pair, a, b) in enumerate(_pairs(study)):
        group, entry = f"pairs/{a}/{b}", [Labelled(pair.field, pair.label, colour(index))]
        for curve in study.curves(entry, partial(_cospectrum, group=group), usual=False):
            cospectra.append(evened(curve, Scalar(pair.field, a), 1))
        for _, found in study.each(entry, partial(_correlation, group=group), usual=False):
            correlations.append(entry[0].curve(found["time"], found))
        labels = (rf"$\theta'/\sigma$ of {a}", rf"$\theta'/\sigma$ of {b}")
        read = partial(joint_density, group=f"{group}/joint_pdf", name=pair.label, labels=labels)
        pictures += [picture for _, picture in study.each(entry, read, usual=False)]
    panels = [
        Panel("cospectrum", "$k$", "$kE_{AB}$", cospectra, "x"),
        Panel(
            "correlation",
            TIME,
            r"$\langle\theta_A'\theta_B'\rangle/(\sigma_A\sigma_B)$",
            correlations,
        ),
    ]
    caption = "The area under k times the cospectrum, against ln k, is the covariance of the pair."
    yield Chart("pairs", "Pairs of scalars", caption, panels)
    caption = (
        "The colour is the logarithm of the density. Independent Gaussians would give circles."
        " The bins end at six standard deviations."
    )
    yield Pictures("joint-pdfs", "Joint densities of pairs of scalars", caption, pictures)
