"""The figures of the spectra, of Yaglom's balance, and of averages against the Schmidt number."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from .._averaging import Average
from .._errors import InputError
from .._laws import KRAICHNAN_CONSTANT, kraichnan
from .._scalar import Scalar
from .._window import Window
from .drawing import Chart, Curve, Panel, Plot
from .shells import spectra
from .study import Labelled, Study
from .style import colour
from .symbols import symbol

AGAINST_SCHMIDT = (
    "variance",
    "time_scale_ratio",
    "normalised_dissipation",
    "gradient_skewness_along",
    "gradient_flatness",
    "mixed_skewness",
)


def times_power(curves: list[Curve], power: float) -> list[Curve]:
    return [
        replace(curve, y=y * x**power, error=error * x**power)
        for curve in curves
        for x, y, error in [curve.columns()]
    ]


def decades(curves: list[Curve], count: int) -> tuple[float | None, float | None]:
    """Limits that keep round-off, and the nearly empty shells in a grid's corners, out of sight."""
    values = np.concatenate([curve.columns()[1] for curve in curves])
    values = values[np.isfinite(values) & (values > 0)]
    if not values.size:
        return None, None
    return max(values.max() / 10**count, values.min() / 2), 2 * values.max()


def energy_spectrum(study: Study) -> Iterator[Plot]:
    if curves := spectra(study, study.sampled_flows, Window.energy_spectrum):
        k = np.geomspace(0.02, 0.6, 20)
        law = Curve("Kolmogorov, C = 1.6", k, 1.6 * k ** (-5 / 3), style=":")
        ylabel = r"$E/(\varepsilon\nu^5)^{1/4}$"
        compensated = r"$E\,k^{5/3}/\varepsilon^{2/3}$"
        both = [*curves, law]
        panels = [
            Panel("spectrum", r"$k\eta$", ylabel, both, "xy", decades(both, 9)),
            Panel("compensated", r"$k\eta$", compensated, times_power(both, 5 / 3), "x"),
        ]
        caption = "In Kolmogorov units. An inertial range would lie along the dotted line."
        yield Chart("energy-spectrum", "Energy spectrum", caption, panels)


def scalar_spectrum(study: Study) -> Iterator[Plot]:
    scalars = [scalar for scalar in study.sampled_scalars if not scalar.field.is_conductive]
    if curves := spectra(study, scalars, Scalar.spectrum, 1):
        known = np.concatenate([curve.columns()[0] for curve in curves])
        known = known[np.isfinite(known) & (known > 0)]
        k = np.geomspace(known.min(initial=0.05), known.max(initial=1), 200)
        label = f"Kraichnan, C = {KRAICHNAN_CONSTANT}"
        convective = any(scalar.field.has_convective_range for scalar in scalars)
        curves += [Curve(label, k, kraichnan(k, KRAICHNAN_CONSTANT), style="--")] * convective
        plain = times_power(curves, -1)
        x, unit = r"$k\eta_B$", r"\chi\tau_\eta"
        panels = [
            Panel("spectrum", x, rf"$E_\theta/({unit}\eta_B)$", plain, "xy", decades(plain, 9)),
            Panel("compensated", x, rf"$kE_\theta/({unit})$", curves, "x"),
            Panel("tail", x, rf"$kE_\theta/({unit})$", curves, "y", decades(curves, 7)),
        ]
        caption = (
            "In Batchelor units. Shells beyond kmax lie in the corners of the grid and are"
            " incomplete; a rise just before kmax is under-resolution."
        )
        caption += " The dashed line is Kraichnan's form for high Sc." * convective
        yield Chart("scalar-spectrum", "Scalar spectrum", caption, panels)


def conductive_spectrum(study: Study) -> Iterator[Plot]:
    scalars = [scalar for scalar in study.sampled_scalars if scalar.field.is_conductive]
    if curves := spectra(study, scalars, Scalar.conductive_spectrum, 5 / 3):
        known = np.concatenate([curve.columns()[0] for curve in curves])
        known = known[np.isfinite(known) & (known > 0)]
        k = np.geomspace(max(known.min(), 1) if known.size else 1, known.max(initial=2), 20)
        # Conduction gives E_θ = χ E / (3 κ³ k⁴), and an inertial range has E = C ε^(2/3) k^(-5/3).
        law = Curve("slope -17/3, C = 1.6", k, 1.6 / 3 * k**-4, style=":")
        both = [*curves, law]
        plain = times_power(both, -5 / 3)
        x, unit = r"$k\eta_C$", r"\chi\varepsilon^{-1/3}"
        ylabel = rf"$E_\theta/({unit}\eta_C^{{5/3}})$"
        compensated = rf"$E_\theta\,k^{{5/3}}/({unit})$"
        panels = [
            Panel("spectrum", x, ylabel, plain, "xy", decades(plain, 12)),
            Panel("compensated", x, compensated, both, "xy", decades(both, 10)),
        ]
        caption = (
            "In the units of Corrsin's scale, η_C = (κ³/ε)^¼, beyond which conduction smooths the"
            " scalar. An inertial-conductive range would follow the dotted line. It needs an"
            " inertial range in the flow, and a mean gradient that outweighs the fluctuating one"
            " lifts the spectrum above it."
        )
        yield Chart("conductive-spectrum", "Scalar spectrum at Sc < 1", caption, panels)


def _balance(
    study: Study,
    balances: list[tuple[Labelled[Scalar], Average[xr.Dataset]]],
    name: str,
    title: str,
    caption: str,
) -> Iterator[Plot]:
    if not balances:
        return
    unit = r"\,/\,\frac{2}{3}\chi r$"
    labels = {
        "advection": r"$-\langle\delta u\,\delta\theta^2\rangle" + unit,
        "diffusion": r"$2\kappa\,\partial_r\langle\delta\theta^2\rangle" + unit,
        "production": r"production$" + unit,
        "total": "sum of the terms",
    }
    panels = []
    for term in balances[0][1].mean.data_vars:
        curves = [
            Curve(entry.label, r, balance.mean[term], balance.error[term], entry.colour)
            for entry, balance in balances
            for r in [balance.mean["separation"] / entry.field.batchelor_scale]
        ]
        separations = np.concatenate([curve.columns()[0] for curve in curves])
        law = Curve("Yaglom's relation", [separations.min(), separations.max()], 1, style=":")
        panels.append(Panel(str(term), r"$r/\eta_B$", labels[str(term)], [*curves, law], "x"))
    if any(scalar.field.extras for scalar in study.scalars):
        caption += " Any other source or sink of variance adds a term, which is not shown."
    yield Chart(name, title, caption, panels)


def yaglom(study: Study) -> Iterator[Plot]:
    caption = (
        "Means over the three axes. If the scalar is stationary and its small scales are isotropic,"
        " the sum is 1 at separations well below the large scales."
    )
    balances = list(study.each(study.sampled_scalars, Scalar.yaglom))
    return _balance(study, balances, "yaglom", "Yaglom's balance along the axes", caption)


def yaglom_over_directions(study: Study) -> Iterator[Plot]:
    caption = (
        "Means over all directions, with the production by the mean gradient at scales below r. If"
        " the scalar is stationary the sum is 1 at every separation, even without isotropy."
    )
    balances = list(study.each(study.sampled_scalars, Scalar.yaglom_over_directions, usual=False))
    return _balance(study, balances, "yaglom-all-directions", "Yaglom's balance", caption)


def against_schmidt(study: Study, wanted: Sequence[str]) -> Iterator[Plot]:
    """By default a few averages, and only if the Schmidt numbers differ."""
    available = {name: None for scalar in study.scalars for name in scalar.field.averages}
    for name in wanted:
        if name not in available:
            choices = ", ".join(available) or "none, since no scalar has started"
            raise InputError(f"no scalar has an average named {name}; there are: {choices}")
    numbers = {scalar.field.schmidt for scalar in study.scalars}
    if not wanted and len(numbers) < 2:
        return
    panels = []
    for name in wanted or [name for name in AGAINST_SCHMIDT if name in available]:
        curves = []
        for index, flow in enumerate(study.flows):
            scalars = [entry.field for entry in study.scalars if entry.field.window is flow.field]
            points = sorted(
                (scalar.schmidt, scalar.averages[name].mean, scalar.averages[name].error)
                for scalar in scalars
                if name in scalar.averages and (wanted or scalar.is_averaged)
            )
            x, y, error = np.reshape(points, (-1, 3)).T
            curves.append(Curve(flow.label, x, y, error, colour(index), "o-"))
        panels.append(Panel(name, "$Sc$", symbol(name, True), curves, "x", xticks=numbers))
    caption = "Averages over the window, with one standard error."
    caption += " S is a skewness, and F a flatness."
    yield Chart("against-schmidt", "Against the Schmidt number", caption, panels)
