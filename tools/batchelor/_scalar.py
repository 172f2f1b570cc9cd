"""The averages of one scalar over a window of a run."""

import math
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property

import numpy as np
import xarray as xr

from ._averaging import ROUND_OFF, SINGLE_ROUND_OFF, Array, Average, average, flatness, skewness
from ._chain import follow
from ._dye import Dye, as_dye, since_release, time_to_mix
from ._errors import NotRecorded, reading
from ._estimates import Estimate, Formula, above_round_off, estimate
from ._laws import FIT_RANGE, at_separations, fit_kraichnan, logarithmic_slope
from ._mixing import series_averages
from ._rates import balances, mean_sources, scalar_extras
from ._soundness import reacting
from ._window import Window

MOMENTS = ("moments", "gradient_moments", "mixed_moment", "strain_variance")
# From here on Batchelor's scale is at most half of Kolmogorov's, and a range opens between them.
LEAST_CONVECTIVE_SCHMIDT = 4


class Scalar:
    def __init__(self, window: Window, name: str) -> None:
        settings = window.run.deck["scalars"][name]
        self.window = window
        self.name = name
        self.group = f"scalars/{name}"
        self.schmidt = float(settings["schmidt"])
        self.max_refine = settings.get("max_refine")
        is_auto = settings["refine"] == "auto"
        reached = window.history[f"{name}.refine"].max() if is_auto else settings["refine"]
        self.refine = int(self.max_refine or reached)
        # A grid that was merely free to adapt, and stayed the flow's, is judged as a fixed one.
        self.adapts = is_auto and (self.max_refine is not None or self.refine > 1)
        self.takes_long_steps = settings.get("scheme") == "semi-lagrangian"
        self.is_spectral = settings.get("scheme") == "spectral"
        # Such a scalar has no viscous-convective range, so Kraichnan's form does not apply.
        self.is_conductive = self.is_spectral and self.schmidt < 1
        self.criteria = window.scalar_criteria[name]
        self.extras = scalar_extras(self.criteria.budget_terms)
        self.reacts = name in reacting(window.run.deck)
        self.mean_sources = mean_sources(window.history, name)
        self.is_single = settings.get("precision") == "single"
        self.tolerance = float(settings["refine_tolerance"]) if is_auto else math.nan
        self.mean_gradient: Array = np.array(settings["mean_gradient"], dtype=float)
        self.trend = window.variance_trends[name]
        # Nothing pushes it both ways, so it may be a concentration.
        self.is_released = not self.mean_gradient.any() and "forcing" not in self.extras
        has_other_terms = self.reacts or "source" in settings or set(self.extras) - {"bounds"}
        self.only_mixes = self.is_released and not has_other_terms

    @cached_property
    def _whole_history(self) -> xr.Dataset:
        """Its release may lie in a run that this one continues."""
        return follow(self.window.run, self.window.history, set()).history

    @cached_property
    def dye(self) -> Dye | None:
        return as_dye(self._whole_history, self.name) if self.is_released else None

    @cached_property
    def since_release(self) -> xr.Dataset:
        return since_release(self._whole_history, self.name, self.window.run.deck)

    def within(self, window: Window) -> "Scalar":
        other = copy(self)
        other.window = window
        vars(other).pop("averages", None)
        return other

    @property
    def is_driven(self) -> bool:
        return self.window.drives(self.name)

    @property
    def is_averaged(self) -> bool:
        return self.window.averages_scalar(self.name)

    @property
    def has_convective_range(self) -> bool:
        """Whether it has the viscous-convective range that Kraichnan's form describes."""
        axes = self.window.series["varying_axes"]
        turbulent = not self.window.is_uniform() and not (axes < 3).any()
        return self.schmidt >= LEAST_CONVECTIVE_SCHMIDT and turbulent and self.is_driven

    @property
    def batchelor_scale(self) -> float:
        return self.window.kolmogorov_scale / math.sqrt(self.schmidt)

    @property
    def gradient_axis(self) -> tuple[str, float] | None:
        """The axis that G lies along and its sign there, if there is one."""
        (along,) = np.nonzero(self.mean_gradient)
        return ("xyz"[along[0]], np.sign(self.mean_gradient[along[0]])) if len(along) == 1 else None

    @cached_property
    def averages(self) -> dict[str, Estimate]:
        found = self.window.column_averages(self.name)
        columns = [f"{self.name}.production", f"{self.name}.dissipation"]
        rates = self.window.series[columns].dropna("time")
        defined = not self.window.is_uniform(self.name)
        found["production_over_dissipation"] = estimate(
            rates, lambda m: (m[columns[0]] / m[columns[1]]).where(defined)
        )
        found |= balances(self.window.series, self.name, defined, bool(self.extras))
        found |= self._with_flow(defined)
        if self.is_released:
            found["mixing_time"] = self._mixing_time(defined)
        transport = series_averages(self.window.run.deck, self.window.series, self.name)
        found |= {name.rpartition(".")[2]: value for name, value in transport.items()}
        with suppress(NotRecorded):
            moments = self.moments()
            found |= {name: estimate(moments, formula) for name, formula in self.formulas()}
        if self.has_convective_range:
            with suppress(NotRecorded):
                found["kraichnan_constant"] = self._kraichnan_constant()
        return found

    def _mixing_time(self, defined: bool) -> Estimate:
        """The two definitions agree if the variance falls exponentially."""
        if self.only_mixes:
            return Estimate(time_to_mix(self.since_release))
        variance, chi = f"{self.name}.variance", f"{self.name}.dissipation"
        rows = self.window.series[[variance, chi]].dropna("time")
        return estimate(rows, lambda m: (m[variance] / m[chi]).where(defined))

    def _with_flow(self, defined: bool) -> dict[str, Estimate]:
        series = self.window.series
        own = {name: series[f"{self.name}.{name}"] for name in ("dissipation", "variance")}
        scales = series[["integral_scale"]].assign(own | {"energy": series["fluctuation_energy"]})

        def normalised(m: xr.Dataset) -> xr.DataArray:
            rate = (2 * m["energy"] / 3) ** 0.5 / m["integral_scale"]
            return (m["dissipation"] / (m["variance"] * rate)).where(defined)

        return {
            "peclet": estimate(
                series[["taylor_reynolds"]], lambda m: self.schmidt * m.taylor_reynolds
            ),
            "normalised_dissipation": estimate(scales.dropna("time"), normalised),
        }

    def unexplained_loss(self) -> float:
        """The variance that the scheme lost in the window, over what diffusion destroyed there.

        That includes what its bounds removed. It is NaN without budgets,
        or if nothing was dissipated.
        """
        columns = [f"{self.name}.variance_residual", f"{self.name}.variance_by_diffusion"]
        if not set(columns) <= set(self.window.series):
            return math.nan
        columns += sorted({f"{self.name}.variance_by_bounds"} & set(self.window.series))
        books = self.window.series[columns].dropna("time")
        if books.sizes["time"] < 2 or self.window.is_uniform(self.name):
            return math.nan
        residual, diffusion, *bounds = (
            float(books[column][-1] - books[column][0]) for column in columns
        )
        return (residual + sum(bounds)) / diffusion if diffusion < 0 else math.nan

    def moments(self) -> xr.Dataset:
        return self.window.samples(self.group, *MOMENTS)

    def recorded(self, subgroup: str, *names: str) -> xr.Dataset:
        """Its samples, with their `epsilon` and `chi`."""
        samples = self.window.samples(self.group + subgroup, *names)
        return self.window.with_columns(
            samples, epsilon="dissipation", chi=f"{self.name}.dissipation"
        )

    def mean_at(self, time: float) -> float:
        mean = self.window.history[f"{self.name}.mean"].dropna("time")
        return float(np.interp(time, mean["time"], mean))

    def latest_cuts(self) -> xr.Dataset:
        cuts = self.window.latest(f"{self.group}/cuts")
        cuts = self.window.with_columns(cuts, chi=f"{self.name}.dissipation").isel(time=0)
        return cuts.assign(mean=self.mean_at(float(cuts["time"])))

    def _floors(self) -> tuple[float, float]:
        """The mean squares of θ′ and of a derivative that round-off alone could give them."""
        series = self.window.series
        variance = float(series[f"{self.name}.variance"].mean())
        square = float((series[f"{self.name}.mean"] ** 2).mean())
        floor = ROUND_OFF**2 * (square + variance)
        floor += SINGLE_ROUND_OFF**2 * variance if self.is_single else 0
        return floor, floor / float(min(self.window.spacing(self.refine))) ** 2

    def formulas(self) -> Iterator[tuple[str, Formula]]:
        """Functions of the averaged `moments()`. A ratio of round-off is NaN."""
        floor, gradient_floor = self._floors()

        def gradient(means: xr.Dataset, axes: str = "xyz") -> xr.DataArray:
            return above_round_off(
                means.gradient_moments.sel(axis=list(axes)).mean("axis"), gradient_floor
            )

        def skewness_along(axes: str, sign: float = 1) -> Formula:
            return lambda m: sign * skewness(gradient(m, axes))

        def mixed_skewness(means: xr.Dataset) -> xr.DataArray:
            m = means.mean("axis")
            strain = m["strain_variance"].where(m["strain_variance"] > self.window.gradient_floor)
            return m["mixed_moment"] / (strain**0.5 * gradient(means).sel(order=2, drop=True))

        yield "skewness", lambda m: skewness(above_round_off(m.moments, floor))
        yield "flatness", lambda m: flatness(above_round_off(m.moments, floor))
        for axis in "xyz":
            yield f"gradient_skewness_{axis}", skewness_along(axis)
        if self.gradient_axis:
            axis, sign = self.gradient_axis
            yield "gradient_skewness_along", skewness_along(axis, sign)
            yield "gradient_skewness_across", skewness_along("xyz".replace(axis, ""))
        yield "gradient_flatness", lambda m: flatness(gradient(m))
        yield "mixed_skewness", mixed_skewness

    def spectrum(self) -> tuple[Array, Average[xr.DataArray]]:
        """k η_B, and k E_θ / (χ τ_η)."""
        samples = self._spectra()
        k = samples["wavenumber"].to_numpy()
        return k * self.batchelor_scale, average(samples, self._compensated)

    def conductive_spectrum(self) -> tuple[Array, Average[xr.DataArray]]:
        """k η_C, and E_θ k^(5/3) ε^(1/3) / χ. Corrsin's scale is η_C = (κ³/ε)^¼."""
        samples = self._spectra()
        k = samples["wavenumber"].to_numpy() * self.window.kolmogorov_scale / self.schmidt**0.75
        return k, average(
            samples, lambda m: m.spectrum * m.wavenumber ** (5 / 3) * m.epsilon ** (1 / 3) / m.chi
        )

    def _spectra(self) -> xr.Dataset:
        return self.recorded("", "spectrum").isel(wavenumber=slice(1, None))

    def _compensated(self, means: xr.Dataset) -> xr.DataArray:
        kolmogorov_time = (self.window.viscosity / means["epsilon"]) ** 0.5
        return means["spectrum"] * means["wavenumber"] / (means["chi"] * kolmogorov_time)

    def _kraichnan_constant(self) -> Estimate:
        samples = self._spectra()
        k = samples["wavenumber"].to_numpy() * self.batchelor_scale
        samples = samples.isel(wavenumber=(FIT_RANGE[0] <= k) & (k <= FIT_RANGE[1]))
        if samples.sizes["wavenumber"] < 4:
            return Estimate(math.nan)

        def constant(means: xr.Dataset) -> xr.DataArray:
            scale = (self.window.viscosity**3 / means["epsilon"]) ** 0.25 / self.schmidt**0.5
            arguments = (scale * means["wavenumber"], self._compensated(means))
            fitted = xr.apply_ufunc(fit_kraichnan, *arguments, input_core_dims=[["wavenumber"]] * 2)
            return xr.DataArray(fitted)

        return estimate(samples, constant)

    def yaglom(self) -> Average[xr.Dataset]:
        """-<δu δθ²> and 2κ d<δθ²>/dr over (2/3) χ r, and their sum, as means over the axes."""
        lines = []
        for axis in "xyz":
            group = f"{self.group}/structure_functions_{axis}"
            data = self.window.samples(group, "yaglom", "moments").sel(order=2, drop=True)
            spacings = data["moments"].notnull().to_numpy().argmax(1)
            lines += [data.isel(time=spacings == s).dropna("separation") for s in set(spacings)]
        # The axes may differ in spacing and length, and a grid that adapts from time to time.
        own = [line["separation"].to_numpy() for line in lines]
        shared = max(own, key=lambda r: r[0])
        shared = shared[shared <= min(r[-1] for r in own) * (1 + 1e-9)]
        diffusivity = self.window.viscosity / self.schmidt

        def terms_of(line: xr.Dataset) -> xr.Dataset:
            r, second = line["separation"], line["moments"]
            slope = logarithmic_slope(second).fillna(0)  # of a uniform field
            terms = {
                "advection": -line["yaglom"] / r,
                "diffusion": 2 * diffusivity * slope * second / r**2,
            }
            return xr.Dataset({name: at_separations(term, shared) for name, term in terms.items()})

        # Each time comes once for each axis. xarray's groupby takes a millisecond for each.
        terms = xr.concat(map(terms_of, lines), "time")
        times, owners = np.unique(terms["time"], return_inverse=True)
        sums = xr.Dataset(coords={"time": times, "separation": shared})
        for name, term in terms.items():
            total = np.zeros((len(times), len(shared)))
            np.add.at(total, owners, term.transpose("time", "separation").to_numpy())
            sums[name] = (("time", "separation"), total)
        sums["total"] = sums["advection"] + sums["diffusion"]
        samples = self.window.with_columns(sums, chi=f"{self.name}.dissipation")
        return average(samples, lambda m: m.drop_vars("chi") / (2 * m["chi"]))

    def yaglom_over_directions(self) -> Average[xr.Dataset]:
        """Its three terms over (2/3) χ r, and their sum."""
        samples = self.recorded("/yaglom", "mixed_moment", "diffusion", "production")

        def terms(m: xr.Dataset) -> xr.Dataset:
            found = xr.Dataset(
                {"advection": -m.mixed_moment, "diffusion": m.diffusion, "production": m.production}
            )
            found["total"] = found["advection"] + found["diffusion"] + found["production"]
            return found / (2 / 3 * m["chi"] * m["separation"])

        return average(samples, terms)


def scalars_of(window: Window) -> list[Scalar]:
    """Those that have started by the window's end."""
    with reading(window.run.directory / "deck.toml"):
        return [Scalar(window, name) for name in window.scalar_names]
