"""A run between two times: the averages that the report and the validation both use."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ._arguments import number, within
from ._averaging import ROUND_OFF, Array, Average, average, flatness, skewness
from ._errors import InputError, NotRecorded, reading
from ._files import Record, read_file, read_folder
from ._laws import FIT_RANGE, at_separations, fit_kraichnan, logarithmic_slope
from ._rates import with_rates
from ._run import Run, rows_within, samples_of
from ._samples import stack_samples
from ._series import read_series
from ._soundness import failure, reacting

# The columns that every release has written, and that the averages and the verdicts need.
FLOW_COLUMNS = (
    *("dt", "cfl", "energy", "enstrophy", "dissipation", "injected_power", "taylor_reynolds"),
    *("integral_scale", "kolmogorov_scale", "kmax_eta"),
)
SCALAR_COLUMNS = (
    *("mean", "variance", "dissipation", "production", "minimum", "maximum", "batchelor_scale"),
    "kmax_eta_b",
)
# The datasets that a window reads, by group. It reads them all in one pass over the files.
PDF = ("edges", "counts", "below", "above")
MOMENTS = ("moments", "gradient_moments", "mixed_moment", "strain_variance")
FLOW_DATASETS = {"": ("wavenumber", "spectrum", "gradient_moments"), "/dissipation_pdf": PDF}
SCALAR_DATASETS = {
    "": ("wavenumber", "spectrum", *MOMENTS),
    "/theta_pdf": PDF,
    "/dissipation_pdf": PDF,
    **{f"/gradient_{axis}_pdf": PDF for axis in "xyz"},
    **{f"/structure_functions_{axis}": ("separation", "moments", "yaglom") for axis in "xyz"},
    "/cuts": (),  # only the latest are read
}
# As ROUND_OFF, for a scalar in single precision. It is the solver's allowance of 30 roundings.
SINGLE_ROUND_OFF = 30 * 2.0**-23

Formula = Callable[[xr.Dataset], xr.DataArray]


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float = math.nan
    independent_samples: float = math.nan

    def __str__(self) -> str:
        if not math.inf > self.error > 1e-9 * abs(self.mean):
            return f"{self.mean:.4g}"
        decimals = 1 - math.floor(math.log10(self.error))
        if 0 <= decimals <= 8 and max(abs(self.mean), self.error) > 1e-4:
            return f"{self.mean:.{decimals}f} ± {self.error:.{decimals}f}"
        return f"{self.mean:.4g} ± {self.error:.2g}"


def estimate(samples: xr.Dataset, formula: Formula) -> Estimate:
    if not samples.sizes["time"]:
        return Estimate(math.nan)
    result = average(samples, formula)
    return Estimate(float(result.mean), float(result.error), float(result.independent_samples))


def _require_columns(run: Run, series: xr.Dataset) -> None:
    path, names = run.directory / "series.csv", list(FLOW_COLUMNS)
    for name, settings in run.deck.get("scalars", {}).items():
        own = [*SCALAR_COLUMNS, *(["refine"] if settings["refine"] == "auto" else [])]
        own += [f"flux_{axis}" for axis in "xyz" if any(settings.get("buoyancy", ()))]
        names += [f"{name}.{column}" for column in own]
    for name in names:
        if name not in series:
            raise InputError(f"{path}: the column {name} is missing")
    if not series.indexes["time"].is_unique:
        raise InputError(f"{path}: two rows have the same time, as when their digits are rounded")


class Window:
    """With no `start`, the second half of the time since the last scalar started."""

    def __init__(self, run: Run, start: float | None = None, end: float = math.inf) -> None:
        self.run = run
        asked, end = -math.inf if start is None else number("start", start), number("end", end)
        history = read_series(run.directory / "series.csv")
        # The caveat says that rows of the window have been set aside, and is otherwise empty.
        rows, self.caveat = rows_within(run, history, asked, end)
        self.end = min(end, float(rows["time"][-1]))
        with reading(run.directory / "deck.toml"):
            _require_columns(run, history)
            self.history = with_rates(history, run.deck)
            series = self.history.isel(time=within(history["time"].to_numpy(), asked, end))
            self.viscosity = float(run.deck["flow"]["viscosity"])
            self.end_of_run = float(run.deck["time"]["end"])
            self.points = [int(n) for n in np.broadcast_to(run.deck["grid"]["points"], 3)]
            self.length = [float(side) for side in np.broadcast_to(run.deck["grid"]["length"], 3)]
            self.failure = failure(history, run.deck)
            self.scalars = [
                Scalar(self, name)
                for name in run.deck.get("scalars", {})
                if history[f"{name}.variance"].sel(time=slice(rows["time"][-1])).count()
            ]
        began = max([float(series["time"][0])] + [scalar.began for scalar in self.scalars])
        # Samples from before the first row have no ε or χ to be scaled by.
        first = float(history["time"][0])
        self.start = (began + self.end) / 2 if start is None else max(asked, first)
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

    @cached_property
    def records(self) -> list[Record]:
        wanted = {f"velocity{group}": names for group, names in FLOW_DATASETS.items()}
        for scalar in self.scalars:
            wanted |= {scalar.group + group: names for group, names in SCALAR_DATASETS.items()}
        return read_folder(self.run.directory / "statistics", wanted, *self.span)

    def samples(self, group: str, *names: str) -> xr.Dataset:
        """Of datasets that FLOW_DATASETS or SCALAR_DATASETS lists, or of a PDF's `density`."""
        if group not in self._groups:
            chosen = samples_of(self.run, self.records, group, *self.span)
            self._groups[group] = stack_samples(chosen, group)
        data = self._groups[group]
        found = data[list(names)].dropna("time", how="all") if set(names) <= set(data) else None
        if found is None or not found.sizes["time"]:
            raise NotRecorded(f"{self.run.directory}: {group}/{names[0]} was not recorded")
        return found

    def with_columns(self, samples: xr.Dataset, **columns: str) -> xr.Dataset:
        """Adds columns of the series, interpolated to the samples' times."""
        for name, column in columns.items():
            known = self.history[column].dropna("time")
            values = np.interp(samples["time"].to_numpy(), known["time"], known)
            if self.is_uniform(column.rpartition(".")[0]):
                values = values * np.nan  # what it scales would be a ratio of round-off
            samples = samples.assign({name: ("time", values)})
        return samples

    def is_uniform(self, name: str = "") -> bool:
        """Whether the flow, or the scalar of that name, varies only by round-off in the window."""
        if name:
            variance, mean = self.series[f"{name}.variance"], self.series[f"{name}.mean"]
            return not (variance > (ROUND_OFF * mean) ** 2).any()
        floor = self.series["energy"] * (ROUND_OFF / min(self.spacing())) ** 2
        return not (self.series["enstrophy"] > floor).any()

    def spacing(self, refine: int = 1) -> Array:
        return np.divide(self.length, self.points) / refine

    def column_averages(self, prefix: str) -> dict[str, Estimate]:
        """Of one field's columns, leaving out the budgets' running integrals."""
        names = {
            str(column): name
            for column in self.series
            for owner, _, name in [str(column).rpartition(".")]
            if owner == prefix and "_by_" not in name and not name.endswith("_residual")
        }
        table = self.series[list(names)].dropna("time", how="all").to_dataarray()
        if not table.sizes["time"]:
            return dict.fromkeys(names.values(), Estimate(math.nan))
        result = average(table)
        columns = (result.mean.values, result.error.values, result.independent_samples.values)
        return {n: Estimate(*map(float, v)) for n, *v in zip(names.values(), *columns, strict=True)}

    @cached_property
    def averages(self) -> dict[str, Estimate]:
        found = self.column_averages("")
        rates = self.series[["injected_power", "dissipation"]]
        defined = not self.is_uniform()
        found["power_over_dissipation"] = estimate(
            rates, lambda m: (m.injected_power / m.dissipation).where(defined)
        )
        if "buoyancy_power" in self.series:
            found["sources_over_dissipation"] = estimate(
                self.series[["injected_power", "buoyancy_power", "dissipation"]],
                lambda m: ((m.injected_power + m.buoyancy_power) / m.dissipation).where(defined),
            )
        with suppress(NotRecorded):
            moments = self.samples("velocity", "gradient_moments")
            found["derivative_skewness"] = estimate(moments, lambda m: skewness(self._stretch(m)))
            found["derivative_flatness"] = estimate(moments, lambda m: flatness(self._stretch(m)))
        return found

    @cached_property
    def gradient_floor(self) -> float:
        """The mean square of a velocity's derivative that round-off alone could give it."""
        return 2 * float(self.series["energy"].mean()) * float(ROUND_OFF / min(self.spacing())) ** 2

    def _stretch(self, means: xr.Dataset) -> xr.DataArray:
        """The moments of ∂u/∂x, ∂v/∂y and ∂w/∂z together."""
        diagonal = xr.DataArray(np.arange(3), dims="diagonal")
        moments = means["gradient_moments"].isel(component=diagonal, axis=diagonal).mean("diagonal")
        return _above(moments, self.gradient_floor)

    @cached_property
    def kolmogorov_scale(self) -> float:
        dissipation = self.averages["dissipation"].mean
        return float((self.viscosity**3 / dissipation) ** 0.25) if dissipation > 0 else math.nan

    @cached_property
    def eddy_times(self) -> float:
        """The window's length in units of L / u′, where u′ leaves out a mean flow."""
        energy = self.series["energy"]  # which is all that earlier releases wrote
        energy = self.series.get("fluctuation_energy", energy).fillna(energy)
        scale = self.averages["integral_scale"].mean
        if self.is_uniform() or not scale > 0:
            return math.nan
        speed = math.sqrt(2 * abs(float(average(energy).mean)) / 3)
        duration = self.end - float(self.series["time"][0])
        return duration * speed / scale

    def energy_spectrum(self) -> tuple[Array, Average[xr.DataArray]]:
        """k η, and E / (ε ν⁵)^¼."""
        samples = self.samples("velocity", "spectrum").isel(wavenumber=slice(1, None))
        samples = self.with_columns(samples, epsilon="dissipation")
        scaled = average(samples, lambda m: m.spectrum / (m.epsilon * self.viscosity**5) ** 0.25)
        return samples["wavenumber"].to_numpy() * self.kolmogorov_scale, scaled


def _above(moments: xr.DataArray, floor: float) -> xr.DataArray:
    """NaN where the mean square is no more than round-off could make it."""
    return moments.where(moments.sel(order=2, drop=True) > floor)


def _front_spacing(initial: dict[str, Any], lengths: list[float]) -> float:
    """The spacing that resolves an initial condition's fronts, by the solver's rule."""
    match initial["kind"]:
        case "slab":
            return float(initial["edge"])
        case "blob":
            return 0.8 * float(initial["radius"])
        case "double-delta":
            peak = max(initial["peak_wavenumber"], 2 * math.pi / max(lengths))
            return 0.7 * float(initial["smoothing"] / peak)
    return math.inf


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
        self.reacts = name in reacting(window.run.deck)
        self.is_single = settings.get("precision") == "single"
        self.tolerance = float(settings["refine_tolerance"]) if self.adapts else math.nan
        self.front_spacing = _front_spacing(settings["initial"], window.length)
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
        defined = not self.window.is_uniform(self.name)
        found["production_over_dissipation"] = estimate(
            rates, lambda m: (m[columns[0]] / m[columns[1]]).where(defined)
        )
        if (source := f"{self.name}.reactive_production") in self.window.series:
            rates = self.window.series[[source, columns[1]]].dropna("time")
            if rates.sizes["time"]:  # a scalar that reacts has no mean gradient
                found["sources_over_dissipation"] = estimate(
                    rates, lambda m: (m[source] / m[columns[1]]).where(defined)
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
        if books.sizes["time"] < 2 or self.window.is_uniform(self.name):
            return math.nan
        residual, diffusion = (float(books[column][-1] - books[column][0]) for column in columns)
        return residual / diffusion if diffusion < 0 else math.nan

    def grid_error(self) -> xr.DataArray:
        """At every row of the run.

        Earlier releases wrote it only for a grid that adapts. Under Runge-Kutta their sink gives it
        too, but with no allowance for round-off.
        """
        history, name = self.window.history, self.name
        error = history.get(f"{name}.grid_error")
        sink = history.get(f"{name}.sink_over_dissipation")
        if sink is not None and not self.takes_long_steps and not self.adapts:
            noise = (30 * SINGLE_ROUND_OFF if self.is_single else ROUND_OFF) * history[
                f"{name}.mean"
            ]
            older = (sink - 1).where(history[f"{name}.variance"] > noise**2)
            error = older if error is None else error.fillna(older)
        if error is None:
            directory = self.window.run.directory
            raise NotRecorded(f"{directory}: the grid error of {name} was not recorded")
        return error

    def moments(self) -> xr.Dataset:
        return self.window.samples(self.group, *MOMENTS)

    def latest_cuts(self) -> xr.Dataset:
        """At the window's last sample, or else the last before it."""
        window, group = self.window, f"{self.group}/cuts"
        last = samples_of(window.run, window.records, group, -math.inf, window.span[1])[-1]
        cuts = stack_samples([read_file(last.path, {group: None})], group)
        return window.with_columns(cuts, chi=f"{self.name}.dissipation").isel(time=0)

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
            return _above(means.gradient_moments.sel(axis=list(axes)).mean("axis"), gradient_floor)

        def skewness_along(axes: str, sign: float = 1) -> Formula:
            return lambda m: sign * skewness(gradient(m, axes))

        def mixed_skewness(means: xr.Dataset) -> xr.DataArray:
            m = means.mean("axis")
            strain = m["strain_variance"].where(m["strain_variance"] > self.window.gradient_floor)
            return m["mixed_moment"] / (strain**0.5 * gradient(means).sel(order=2, drop=True))

        yield "skewness", lambda m: skewness(_above(m.moments, floor))
        yield "flatness", lambda m: flatness(_above(m.moments, floor))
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
