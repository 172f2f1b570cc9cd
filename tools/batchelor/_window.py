"""A run between two times: the averages that the report and the validation both use."""

import math
from contextlib import suppress
from copy import copy
from functools import cached_property
from itertools import combinations

import numpy as np
import xarray as xr

from ._arguments import number, within
from ._averaging import ROUND_OFF, SINGLE_ROUND_OFF, Array, Average, average, flatness, skewness
from ._criteria import FlowCriteria, ScalarCriteria
from ._dye import as_dye, is_spent
from ._errors import InputError, NotRecorded, reading
from ._estimates import Estimate, above_round_off, estimate
from ._files import Record, read_file, read_folder
from ._mixing import SORTED, buoyant_scalars, series_averages, sorted_averages
from ._rates import balances, feeds, flow_extras, scalar_extras, with_rates
from ._run import Run, rows_within, samples_of, with_spans
from ._samples import stack_samples
from ._series import read_series
from ._soundness import failure, reacting
from ._stationarity import trend
from ._upgrade import upgraded

# The columns that every release has written, and that the averages and the verdicts need.
FLOW_COLUMNS = (
    *("dt", "cfl", "energy", "enstrophy", "dissipation", "injected_power", "taylor_reynolds"),
    *("integral_scale", "kolmogorov_scale", "kmax_eta"),
)
SCALAR_COLUMNS = (
    *("mean", "variance", "dissipation", "production", "minimum", "maximum", "batchelor_scale"),
    "kmax_eta_b",
)
# A window reads every group of its fields in one pass over the files, but only parts of these.
READ_IN_PART = {
    "axisymmetric_spectra": (
        *("horizontal_wavenumber", "vertical_wavenumber"),
        *("horizontal_spectrum", "vertical_spectrum"),
    ),
    "cuts": (),  # these are read one at a time
}
TIED_TO_A_GRID = ("/profiles", "/axisymmetric_spectra")  # two grids' samples cannot be averaged
INSTANTS = 6  # at which a field that is not stationary is shown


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


def _on_last_grid(records: list[Record], group: str) -> list[Record]:
    def shapes(record: Record) -> dict[str, tuple[int, ...]]:
        return {name: values.shape for name, values in record.groups.get(group, {}).items()}

    return [record for record in records if shapes(record) == shapes(records[-1])]


class Window:
    """With no `start`, the second half of the time since the last scalar started."""

    def __init__(self, run: Run, start: float | None = None, end: float = math.inf) -> None:
        self.run = run
        self.is_chosen = start is not None  # by the user, who then gets its averages in any case
        asked, end = -math.inf if start is None else number("start", start), number("end", end)
        history = read_series(run.directory / "series.csv")
        # The caveat says that rows of the window have been set aside, and is otherwise empty.
        rows, self.caveat = rows_within(run, history, asked, end)
        self.end = min(end, float(rows["time"][-1]))
        with reading(run.directory / "deck.toml"):
            _require_columns(run, history)
            history, criteria = upgraded(run, history)
            names = list(run.deck.get("scalars", {}))
            with reading(run.directory / "criteria.json"):
                self.criteria = FlowCriteria.of(criteria["flow"])
                self.scalar_criteria = {n: ScalarCriteria.of(criteria["scalars"][n]) for n in names}
            self.history = with_rates(history, run.deck)
            series = self.history.isel(time=within(history["time"].to_numpy(), asked, end))
            self.viscosity = float(run.deck["flow"]["viscosity"])
            self.end_of_run = float(run.deck["time"]["end"])
            self.points = [int(n) for n in np.broadcast_to(run.deck["grid"]["points"], 3)]
            self.length = [float(side) for side in np.broadcast_to(run.deck["grid"]["length"], 3)]
            self.extras = flow_extras(self.criteria.budget_terms)
            extras = {n: scalar_extras(c.budget_terms) for n, c in self.scalar_criteria.items()}
            # The fields that a force or a source feeds. The flow's name is "".
            self._supplied = {
                name
                for name, terms in (extras | {"": self.extras}).items()
                if any(feeds(history, term, name) for term in terms)
            }
            self.failure = failure(self.history, run.deck, self._supplied)
        # A scalar's rows are NaN until it starts.
        variances = {name: history[f"{name}.variance"].dropna("time") for name in names}
        starts = {name: float(v["time"][0]) for name, v in variances.items() if v.size}
        self.scalar_names = [name for name, time in starts.items() if time <= rows["time"][-1]]
        began = max([float(series["time"][0])] + [starts[name] for name in self.scalar_names])
        # Samples from before the first row have no ε or χ to be scaled by.
        first = float(history["time"][0])
        self.start = (began + self.end) / 2 if start is None else max(asked, first)
        self.series = series if start is not None else series.sel(time=slice(self.start, None))
        if not self.series.sizes["time"]:
            self.series = series.isel(time=[-1])
        self.series = with_rates(self.series, run.deck)  # again, without the rows outside
        # The newest sample of a run that is still going may be later than its newest row.
        self.span = self.start, end
        self.whole_span = max(asked, first), end
        self._groups: dict[str, xr.Dataset] = {}
        energy = self.history["fluctuation_energy"]
        self.trend = "" if self.is_uniform() else trend(energy, self.start, self.end)
        self.variance_trends = {
            n: "" if self.is_uniform(n) else trend(history[f"{n}.variance"], self.start, self.end)
            for n in self.scalar_names
        }
        only_sourced = [
            n
            for n in self.scalar_names
            if set(extras[n]) - {"bounds"} == {"source"}
            and not any(run.deck["scalars"][n]["mean_gradient"])
        ]
        dyes = {n: dye for n in only_sourced if (dye := as_dye(self.history, n))}
        self._supplied -= {n for n, dye in dyes.items() if is_spent(self.series, n, dye)}
        self.gathering = {n for n, dye in dyes.items() if dye.gathers(self.start, self.end)}
        # Until such a dye has filled the box, not even its fluctuations are stationary.
        self.young_plumes = {n for n in self.gathering if dyes[n].is_dilute(self.start)}

    @property
    def takes_long_steps(self) -> bool:
        """Whether a step is a long one, which it is even before the scalar that needs it starts."""
        scalars = self.run.deck.get("scalars", {}).values()
        return any(scalar.get("scheme") == "semi-lagrangian" for scalar in scalars)

    @cached_property
    def records(self) -> list[Record]:
        owners = ["velocity", *(f"scalars/{name}" for name in self.scalar_names)]
        owners += [f"pairs/{a}/{b}" for a, b in combinations(sorted(self.scalar_names), 2)]
        wanted: dict[str, tuple[str, ...] | None] = {}
        for owner in owners:
            wanted |= {owner: None, f"{owner}/*": None}
            wanted |= {f"{owner}/{group}": names for group, names in READ_IN_PART.items()}
        steady = self.is_averaged and all(map(self.averages_scalar, self.scalar_names))
        # A plume's variance may be steady while its cloud spreads.
        steady &= not any("source" in self.run.deck["scalars"][n] for n in self.scalar_names)
        return read_folder(
            self.run.directory / "statistics", wanted, *(self.span if steady else self.whole_span)
        )

    @cached_property
    def is_driven(self) -> bool:
        """Whether something feeds the flow, so that it can be stationary."""
        forcing = self.run.deck["flow"].get("forcing", {})
        if forcing.get("kind", "none") != "none" or "" in self._supplied:
            return True
        power = self.series.get("buoyancy_power")  # as in convection
        return (
            power is not None and float(power.mean()) > float(self.series["dissipation"].mean()) / 2
        )

    @property
    def is_averaged(self) -> bool:
        """Whether the report shows the flow's averages, and not single samples."""
        return self.is_driven and (self.is_chosen or not self.trend)

    def drives(self, name: str) -> bool:
        """Whether something feeds that scalar's variance, in a flow that can be stationary."""
        return name in self._fed and (self.is_driven or self.is_uniform())

    def averages_scalar(self, name: str) -> bool:
        """Whether the report shows that scalar's averages, and not single samples."""
        is_steady = not (self.variance_trends[name] or self.trend or name in self.young_plumes)
        return self.drives(name) and (self.is_chosen or is_steady)

    @cached_property
    def _fed(self) -> set[str]:
        """The scalars that a gradient or a source feeds, directly or by reactions."""
        deck = self.run.deck
        fed = self._supplied | {n for n, s in deck["scalars"].items() if any(s["mean_gradient"])}
        reactions = [reacting({"reactions": {"": r}}) for r in deck.get("reactions", {}).values()]
        for _ in reactions:
            fed = fed.union(*(names for names in reactions if names & fed))
        return fed

    def over(self, start: float, end: float) -> "Window":
        """The same run between other times, which shares what has been read."""
        other = copy(self)
        other.records, other.is_driven = self.records, self.is_driven
        other.start, other.end, other.span, other._groups = start, end, (start, end), {}
        time = self.history["time"].to_numpy()
        inside = within(time, start, end)
        other.series = self.history.isel(
            time=inside if inside.any() else [abs(time - end).argmin()]
        )
        for name in ("averages", "eddy_times", "gradient_floor", "kolmogorov_scale"):
            vars(other).pop(name, None)
        if start == end:
            own = other.with_columns(xr.Dataset(coords={"time": [end]}), epsilon="dissipation")
            other.kolmogorov_scale = float((self.viscosity**3 / own["epsilon"][0]) ** 0.25)
        return other

    @property
    def throughout(self) -> "Window":
        """Over all the samples that were read, which are the whole run's unless all is steady."""
        return self.over(*self.whole_span)

    def instants(self, group: str) -> list[float]:
        """A few times of that field's samples, spread over the run, for each interval in use."""
        output = self.run.deck.get("output", {})
        own = output.get("statistics_intervals", {})
        intervals = {every for name, every in own.items() if not name.endswith("cuts")}
        if (common := output.get("statistics_interval", "none")) != "none":
            intervals.add(0 if common == "auto" else common)
        times = np.array(self.times_of(group))
        chosen: set[float] = set()
        for every in intervals or {0}:
            periods = np.floor(times * (1 + 1e-9) / every) if every else np.arange(times.size)
            due = times[np.diff(periods, prepend=-1) > 0]
            spread = np.linspace(0, due.size - 1, min(due.size, INSTANTS)).round().astype(int)
            chosen.update(due[spread].tolist())
        return sorted(chosen)

    def times_of(self, group: str, dataset: str = "") -> list[float]:
        """Of the samples that have the group, and that dataset in it if one is named."""
        return [
            record.time
            for record in self.records
            if group in record.groups
            and (not dataset or dataset in record.groups[group])
            and within(record.time, *self.whole_span)
        ]

    def latest(self, group: str) -> xr.Dataset:
        """A group that is too large to average, at the window's last sample or the last before."""
        last = samples_of(self.run, self.records, group, -math.inf, self.span[1])[-1]
        return stack_samples([read_file(last.path, {group: None})], group)

    def recorded(self, subgroup: str, *names: str) -> xr.Dataset:
        """The flow's samples, with their `epsilon`."""
        return self.with_columns(self.samples(f"velocity{subgroup}", *names), epsilon="dissipation")

    def samples(self, group: str, *names: str) -> xr.Dataset:
        """Of those datasets of a group, or of a PDF's `density`."""
        if group not in self._groups:
            chosen = samples_of(self.run, self.records, group, *self.span)
            if group.endswith(TIED_TO_A_GRID):
                chosen = _on_last_grid(chosen, group)
            self._groups[group] = with_spans(stack_samples(chosen, group), lambda: self.history)
        data = self._groups[group]
        found = data[list(names)].dropna("time", how="all") if set(names) <= set(data) else None
        if found is None or not found.sizes["time"]:
            raise NotRecorded(f"{self.run.directory}: {group}/{names[0]} was not recorded")
        return found

    def with_columns(self, samples: xr.Dataset, **columns: str) -> xr.Dataset:
        """Adds dissipations. A time that has no sample of its own takes the series'."""
        times = samples["time"].to_numpy()
        for name, column in columns.items():
            owner = column.rpartition(".")[0]
            known = self.history[column].dropna("time")
            group = f"scalars/{owner}" if owner else "velocity"
            own = {
                r.time: r.groups[group]["dissipation"]
                for r in self.records
                if "dissipation" in r.groups.get(group, ())
            }
            between = np.interp(times, known["time"], known)
            values = np.array([own.get(*pair) for pair in zip(times, between, strict=True)], float)
            if self.is_uniform(owner):
                values = values * np.nan  # what it scales would be a ratio of round-off
            samples = samples.assign({name: ("time", values)})
        return samples

    def is_uniform(self, name: str = "") -> bool:
        """Whether the flow, or the scalar of that name, varies only by round-off in the window."""
        if name:
            noise = ROUND_OFF * abs(self.series[f"{name}.mean"])
            if self.run.deck["scalars"][name].get("precision") == "single":
                # Its array holds theta less the first mean, or less a later one.
                mean = self.history[f"{name}.mean"]
                noise += SINGLE_ROUND_OFF * float(mean.max() - mean.min())
            return not (self.series[f"{name}.variance"] > noise**2).any()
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
        columns = [part.values for part in vars(average(table)).values()]
        return {n: Estimate(*map(float, v)) for n, *v in zip(names.values(), *columns, strict=True)}

    @cached_property
    def averages(self) -> dict[str, Estimate]:
        found = self.column_averages("")
        rates = self.series[["injected_power", "dissipation"]]
        defined = not self.is_uniform()
        found["power_over_dissipation"] = estimate(
            rates, lambda m: (m.injected_power / m.dissipation).where(defined)
        )
        scales = self.series[["dissipation", "integral_scale"]].assign(
            energy=self.series["fluctuation_energy"]
        )
        found["normalised_dissipation"] = estimate(
            scales,
            lambda m: (m.dissipation * m.integral_scale / (2 * m.energy / 3) ** 1.5).where(defined),
        )
        # Without the budgets, the power of those forces is unknown.
        if all(f"{key}_power" in self.series for key in self.extras):
            found |= balances(self.series, "", defined, bool(self.extras))
        with suppress(NotRecorded):
            moments = self.samples("velocity", "gradient_moments")
            found["derivative_skewness"] = estimate(moments, lambda m: skewness(self._stretch(m)))
            found["derivative_flatness"] = estimate(moments, lambda m: flatness(self._stretch(m)))
        return found | series_averages(self.run.deck, self.series, "") | self._of_buoyancy()

    def _of_buoyancy(self) -> dict[str, Estimate]:
        found: dict[str, Estimate] = {}
        if not buoyant_scalars(self.run.deck):
            return found
        with suppress(NotRecorded):
            found |= sorted_averages(self.samples("velocity", *SORTED))
        with suppress(NotRecorded):
            work = self.samples("velocity", "unresolved_buoyancy_work", "dissipation")
            settled = work.dropna("time").sel(time=slice(self.criteria.buoyancy_settles_at, None))
            found["unresolved_work_over_dissipation"] = estimate(
                settled, lambda m: m.unresolved_buoyancy_work / m.dissipation
            )
        return found

    @cached_property
    def gradient_floor(self) -> float:
        """The mean square of a velocity's derivative that round-off alone could give it."""
        energy = float(self.series["energy"].mean()) * ROUND_OFF**2
        if self.run.deck["flow"].get("precision") == "single":  # whose floats leave out a wind
            energy += float(self.series["fluctuation_energy"].mean()) * SINGLE_ROUND_OFF**2
        return 2 * energy / float(min(self.spacing())) ** 2

    def _stretch(self, means: xr.Dataset) -> xr.DataArray:
        """The moments of ∂u/∂x, ∂v/∂y and ∂w/∂z together."""
        diagonal = xr.DataArray(np.arange(3), dims="diagonal")
        moments = means["gradient_moments"].isel(component=diagonal, axis=diagonal).mean("diagonal")
        return above_round_off(moments, self.gradient_floor)

    @cached_property
    def kolmogorov_scale(self) -> float:
        dissipation = self.averages["dissipation"].mean
        return float((self.viscosity**3 / dissipation) ** 0.25) if dissipation > 0 else math.nan

    @cached_property
    def eddy_times(self) -> float:
        """The window's length in units of L / u′, where u′ leaves out a mean flow."""
        scale = self.averages["integral_scale"].mean
        if self.is_uniform() or not scale > 0:
            return math.nan
        speed = math.sqrt(2 * abs(float(average(self.series["fluctuation_energy"]).mean)) / 3)
        duration = self.end - float(self.series["time"][0])
        return duration * speed / scale

    def energy_spectrum(self) -> tuple[Array, Average[xr.DataArray]]:
        """k η, and E / (ε ν⁵)^¼."""
        samples = self.recorded("", "spectrum").isel(wavenumber=slice(1, None))
        scaled = average(samples, lambda m: m.spectrum / (m.epsilon * self.viscosity**5) ** 0.25)
        return samples["wavenumber"].to_numpy() * self.kolmogorov_scale, scaled
