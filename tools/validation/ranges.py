"""The constants of the ranges in which a spectrum follows a power law."""

import math

import numpy as np
import xarray as xr

from batchelor import average
from batchelor._estimates import Estimate, estimate
from batchelor._scalar import Scalar
from batchelor._window import Window
from batchelor.report.drawing import Chart, Curve, Panel
from batchelor.report.study import Profile, Study

from .results import Check, near, reported

# Sreenivasan's (1995, 1996) constants of one-dimensional spectra, converted to spectra of shells.
KOLMOGOROV_CONSTANT = 0.53 * 55 / 18
OBUKHOV_CORRSIN_CONSTANT = 0.4 * 5 / 3
INERTIAL_RANGE_END = 0.07  # in k η; the bottleneck lifts the spectrum beyond it
# In k η_B. At its end Kraichnan's form has fallen 3% below k⁻¹.
BATCHELOR_RANGE = (0.01, 0.05)


def _between(samples: xr.Dataset, low: float, high: float) -> xr.Dataset:
    return samples.sel(wavenumber=slice(low, high))


def _compensated(means: xr.Dataset) -> xr.DataArray:
    """E k^(5/3) / ε^(2/3) for the flow, and E_θ k^(5/3) ε^(1/3) / χ for a scalar."""
    flux = means.get("chi", means["epsilon"])
    return means["spectrum"] * means["wavenumber"] ** (5 / 3) * means["epsilon"] ** (1 / 3) / flux


def _inertial_range(window: Window) -> tuple[float, float]:
    forced = window.run.deck["flow"]["forcing"]["max_wavenumber"]
    return forced, INERTIAL_RANGE_END / window.kolmogorov_scale


def inertial_constant(field: Window | Scalar) -> Estimate:
    """The compensated spectrum's mean over the shells between the forcing and the bottleneck."""
    window = field.window if isinstance(field, Scalar) else field
    samples = _between(field.recorded("", "spectrum"), *_inertial_range(window))
    if not samples.sizes["wavenumber"]:
        return Estimate(math.nan)
    return estimate(samples, lambda means: _compensated(means).mean("wavenumber"))


def batchelor_exponent(scalar: Scalar, moved: tuple[int, int] = (0, 0)) -> Estimate:
    """The slope of ln E_θ against ln k in `BATCHELOR_RANGE`, its ends moved by so many shells."""
    low, high = np.array(BATCHELOR_RANGE) / scalar.batchelor_scale + moved
    samples = _between(scalar.recorded("", "spectrum"), low, high)
    if samples.sizes["wavenumber"] < 4:
        return Estimate(math.nan)
    x = xr.DataArray(np.log(samples["wavenumber"]))
    weights = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
    return estimate(samples, lambda means: (weights * np.log(means["spectrum"])).sum("wavenumber"))


def exponent_check(scalar: Scalar) -> Check:
    """It has no verdict if one shell more or less, at either end, would reverse that."""
    low, high = BATCHELOR_RANGE
    quantity = f"Sc {scalar.schmidt:g}: exponent of the spectrum, {low} ≤ kη_B ≤ {high}"
    check, *others = (
        near(quantity, -1, 0.1, batchelor_exponent(scalar, moved))
        for moved in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
    )
    if all(other.agrees == check.agrees for other in others):
        return check
    return reported(quantity, check.obtained, "-1")


def constant_from_variance(lower: Scalar, higher: Scalar) -> Estimate:
    """A range C χ τ_η / k that lengthens with Sc adds C ln(Sc) / 2 to σ² / (χ τ_η)."""
    window = lower.window
    columns = [f"{s.name}.{name}" for s in (lower, higher) for name in ("variance", "dissipation")]

    def constant(means: xr.Dataset) -> xr.DataArray:
        first, second = (
            means[f"{s.name}.variance"] / means[f"{s.name}.dissipation"] for s in (lower, higher)
        )
        kolmogorov_time = (window.viscosity / means["dissipation"]) ** 0.5
        return 2 * (second - first) / (kolmogorov_time * math.log(higher.schmidt / lower.schmidt))

    return estimate(window.series[["dissipation", *columns]], constant)


def inertial_chart(study: Study) -> Chart:
    window = study.flows[0].field
    ends = np.array(_inertial_range(window)) * window.kolmogorov_scale

    def profile(field: Window | Scalar) -> Profile:
        samples = _between(field.recorded("", "spectrum"), 1, 2 / window.kolmogorov_scale)
        k = samples["wavenumber"].to_numpy() * window.kolmogorov_scale
        return k, average(samples, _compensated)

    def panel(name: str, ylabel: str, curves: list[Curve], constant: float) -> Panel:
        published = Curve("published, over the shells compared", ends, constant, style=":")
        return Panel(name, r"$k\eta$", ylabel, [*curves, published], "x", (0, None))

    flow, scalars = study.curves(study.flows, profile), study.curves(study.scalars, profile)
    flow[0].label = "the flow"
    panels = [
        panel("energy", r"$E\,k^{5/3}/\varepsilon^{2/3}$", flow, KOLMOGOROV_CONSTANT),
        panel(
            "scalar",
            r"$E_\theta\,k^{5/3}\varepsilon^{1/3}/\chi$",
            scalars,
            OBUKHOV_CORRSIN_CONSTANT,
        ),
    ]
    return Chart(
        "inertial-range", "The compensated spectra of the flow and the scalars", "", panels
    )
