"""A run between two times: the averages that the report and the validation both use."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from ._averaging import Array, Average, average, flatness, skewness
from ._errors import NotRecorded, reading
from ._laws import FIT_RANGE, at_separations, fit_kraichnan, logarithmic_slope
from ._rates import with_rates
from ._run import Run

Formula = Callable[[xr.Dataset], xr.DataArray]


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float = math.nan
    independent_samples: float = math.nan

    def __str__(self) -> str:
        if not self.error > 1e-9 * abs(self.mean):
            return f"{self.mean:.4g}"
        decimals = 1 - math.floor(math.log10(self.error))
        if 0 <= decimals <= 8 and max(abs(self.mean), self.error) > 1e-4:
            return f"{self.mean:.{decimals}f} ± {self.error:.{decimals}f}"
        return f"{self.mean:.4g} ± {self.error:.2g}"


def estimate(samples: xr.Dataset, formula: Formula) -> Estimate:
    result = average(samples, formula)
    return Estimate(float(result.mean), float(result.error), float(result.independent_samples))


class Window:
    """With no `start`, the second half of the time since the last scalar started."""

    def __init__(self, run: Run, start: float | None = None, end: float = math.inf) -> None:
        self.run = run
        # In this order, since a run that is still going may add a row in between.
        times = run.series(-math.inf if start is None else start, end)["time"]
        self.end = min(end, float(times[-1]))
        with reading(run.directory / "deck.toml"):
            self.history = with_rates(run.series(), run.deck)
            series = self.history.sel(time=times)
            self.viscosity = float(run.deck["flow"]["viscosity"])
            self.scalars = [
                Scalar(self, name)
                for name in run.deck.get("scalars", {})
                if series[f"{name}.variance"].notnull().any()
            ]
        began = max([float(series["time"][0])] + [scalar.began for scalar in self.scalars])
        self.start = (began + self.end) / 2 if start is None else start
        self.series = series if start is not None else series.sel(time=slice(self.start, None))
        if not self.series.sizes["time"]:
            self.series = series.isel(time=[-1])
        self.series = with_rates(self.series, run.deck)  # again, without the rows outside
        # The newest sample of a run that is still going may be later than its newest row.
        self.span = self.start, end
        self._groups: dict[str, xr.Dataset] = {}

    @property
    def takes_long_steps(self) -> bool:
        """Whether a step is a long one, which it is even before the scalar that needs it starts."""
        scalars = self.run.deck.get("scalars", {}).values()
        return any(scalar.get("scheme") == "semi-lagrangian" for scalar in scalars)

    def samples(self, group: str, *names: str) -> xr.Dataset:
        if group not in self._groups:
            self._groups[group] = self.run.statistics(group, *self.span)
        data = self._groups[group]
        found = data[list(names)].dropna("time", how="all") if set(names) <= set(data) else None
        if found is None or not found.sizes["time"]:
            raise NotRecorded(f"{self.run.directory}: {group}/{names[0]} was not recorded")
        return found

    def with_columns(self, samples: xr.Dataset, **columns: str) -> xr.Dataset:
        """Adds columns of the series, interpolated to the samples' times."""
        for name, column in columns.items():
            known = self.history[column].dropna("time")
            values = np.interp(samples["time"], known["time"], known)
            samples = samples.assign({name: ("time", values)})
        return samples

    def column_averages(self, prefix: str) -> dict[str, Estimate]:
        """Of one field's columns, leaving out the budgets' running integrals."""
        names = {
            str(column): name
            for column in self.series
            for owner, _, name in [str(column).rpartition(".")]
            if owner == prefix and "_by_" not in name and not name.endswith("_residual")
        }
        table = self.series[list(names)].dropna("time", how="all").to_dataarray()
        result = average(table)
        columns = (result.mean.values, result.error.values, result.independent_samples.values)
        return {n: Estimate(*map(float, v)) for n, *v in zip(names.values(), *columns, strict=True)}

    @cached_property
    def averages(self) -> dict[str, Estimate]:
        found = self.column_averages("")
        rates = self.series[["injected_power", "dissipation"]]
        found["power_over_dissipation"] = estimate(
            rates, lambda m: m.injected_power / m.dissipation
        )
        if "buoyancy_power" in self.series:
            found["sources_over_dissipation"] = estimate(
                self.series[["injected_power", "buoyancy_power", "dissipation"]],
                lambda m: (m.injected_power + m.buoyancy_power) / m.dissipation,
            )
        with suppress(NotRecorded):
            moments = self.samples("velocity", "gradient_moments")
            found["derivative_skewness"] = estimate(moments, lambda m: skewness(_longitudinal(m)))
            found["derivative_flatness"] = estimate(moments, lambda m: flatness(_longitudinal(m)))
        return found

    @cached_property
    def kolmogorov_scale(self) -> float:
        dissipation = self.averages["dissipation"].mean
        return float((self.viscosity**3 / dissipation) ** 0.25) if dissipation > 0 else math.nan

    @cached_property
    def eddy_times(self) -> float:
        """The window's length in units of L / u′."""
        speed = math.sqrt(2 * self.averages["energy"].mean / 3)
        duration = self.end - float(self.series["time"][0])
        return duration * speed / self.averages["integral_scale"].mean

    def energy_spectrum(self) -> tuple[Array, Average[xr.DataArray]]:
        """k η, and E / (ε ν⁵)^¼."""
        samples = self.samples("velocity", "spectrum").isel(wavenumber=slice(1, None))
        samples = self.with_columns(samples, epsilon="dissipation")
        scaled = average(samples, lambda m: m.spectrum / (m.epsilon * self.viscosity**5) ** 0.25)
        return samples["wavenumber"].to_numpy() * self.kolmogorov_scale, scaled


def _longitudinal(means: xr.Dataset) -> xr.DataArray:
    """The moments of ∂u/∂x, ∂v/∂y and ∂w/∂z together."""
    diagonal = xr.DataArray(np.arange(3), dims="diagonal")
    return means["gradient_moments"].isel(component=diagonal, axis=diagonal).mean("diagonal")


class Scalar:
    def __init__(self, window: Window, name: str) -> None:
        settings = window.run.deck["scalars"][name]
        self.window = window
        self.name = name
        self.group = f"scalars/{name}"
        self.schmidt = float(settings["schmidt"])
        self.settings = settings
        self.adapts = settings["refine"] == "auto"
        self.takes_long_steps = settings.get("scheme") == "semi-lagrangian"
        self.refine = int(settings["max_refine" if self.adapts else "refine"])
        self.reacts = any(
            name
            in [*reaction.get("reactants", []), reaction.get("product"), reaction.get("scalar")]
            for reaction in window.run.deck.get("reactions", {}).values()
        )
        self.mean_gradient: Array = np.array(settings["mean_gradient"], dtype=float)
        self.began = float(window.history[f"{name}.variance"].dropna("time")["time"][0])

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
        found["production_over_dissipation"] = estimate(
            rates, lambda m: m[columns[0]] / m[columns[1]]
        )
        if (source := f"{self.name}.reactive_production") in self.window.series:
            rates = self.window.series[[source, columns[1]]].dropna("time")
            if rates.sizes["time"]:  # a scalar that reacts has no mean gradient
                found["sources_over_dissipation"] = estimate(
                    rates, lambda m: m[source] / m[columns[1]]
                )
        with suppress(NotRecorded):
            moments = self.moments()
            found |= {name: estimate(moments, formula) for name, formula in self.formulas()}
        with suppress(NotRecorded):
            found["kraichnan_constant"] = self._kraichnan_constant()
        return found

    def unexplained_loss(self) -> float:
        """The variance that the scheme lost in the window, over what diffusion destroyed there.

        It is NaN without budgets, or if nothing was dissipated.
        """
        columns = [f"{self.name}.variance_residual", f"{self.name}.variance_by_diffusion"]
        if not set(columns) <= set(self.window.series):
            return math.nan
        books = self.window.series[columns].dropna("time")
        if books.sizes["time"] < 2:
            return math.nan
        residual, diffusion = (float(books[column][-1] - books[column][0]) for column in columns)
        return residual / diffusion if diffusion < 0 else math.nan

    def grid_error(self) -> xr.DataArray:
        """At every row of the run, if the grid adapts."""
        run, column = self.window.run, f"{self.name}.grid_error"
        if column not in self.window.history:
            raise NotRecorded(f"{run.directory}: no budgets were kept; see output.budgets")
        return self.window.history[column]

    def moments(self) -> xr.Dataset:
        names = ("moments", "gradient_moments", "mixed_moment", "strain_variance")
        return self.window.samples(self.group, *names)

    def formulas(self) -> Iterator[tuple[str, Formula]]:
        """Functions of the averaged `moments()`."""

        def skewness_along(axes: str, sign: float = 1) -> Formula:
            return lambda m: sign * skewness(m.gradient_moments.sel(axis=list(axes)).mean("axis"))

        def mixed_skewness(means: xr.Dataset) -> xr.DataArray:
            m = means.mean("axis")
            squared_gradient = m["gradient_moments"].sel(order=2, drop=True)
            return m["mixed_moment"] / (m["strain_variance"] ** 0.5 * squared_gradient)

        yield "skewness", lambda m: skewness(m.moments)
        yield "flatness", lambda m: flatness(m.moments)
        for axis in "xyz":
            yield f"gradient_skewness_{axis}", skewness_along(axis)
        if self.gradient_axis:
            axis, sign = self.gradient_axis
            yield "gradient_skewness_along", skewness_along(axis, sign)
            yield "gradient_skewness_across", skewness_along("xyz".replace(axis, ""))
        yield "gradient_flatness", lambda m: flatness(m.gradient_moments.mean("axis"))
        yield "mixed_skewness", mixed_skewness

    def spectrum(self) -> tuple[Array, Average[xr.DataArray]]:
        """k η_B, and k E_θ / (χ τ_η)."""
        samples = self._spectra()
        k = samples["wavenumber"].to_numpy()
        return k * self.batchelor_scale, average(samples, self._compensated)

    def _spectra(self) -> xr.Dataset:
        samples = self.window.samples(self.group, "spectrum").isel(wavenumber=slice(1, None))
        return self.window.with_columns(
            samples, epsilon="dissipation", chi=f"{self.name}.dissipation"
        )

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

        sums = xr.concat(map(terms_of, lines), "time").groupby("time").sum(skipna=False)
        sums["total"] = sums["advection"] + sums["diffusion"]
        samples = self.window.with_columns(sums, chi=f"{self.name}.dissipation")
        return average(samples, lambda m: m.drop_vars("chi") / (2 * m["chi"]))
