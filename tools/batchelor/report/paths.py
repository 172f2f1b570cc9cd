"""The figures of Lagrangian statistics: accelerations, the dispersion of pairs, and stretching."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from .._averaging import ROUND_OFF, average
from .._errors import NotRecorded, reading
from .._files import read_folder
from .._tracers import read_paths
from .._window import Window
from .distributions import gaussian, where
from .drawing import Chart, Curve, Panel, Plot
from .study import Labelled, Study
from .style import colour
from .symbols import AGE, TIME

MOST_PARTICLES = 100_000  # of each kind, in each file
# The bins are a fifth of the r.m.s. wide near zero, and widen out to 148 times it.
EDGES = 2 * np.sinh(np.linspace(-5, 5, 102))
STYLES = ("-", "--", "-.")  # of the three stretches

Kind = tuple[Labelled[Window], xr.Dataset]


def figures(study: Study) -> Iterator[Plot]:
    kinds: list[Kind] = []
    for flow in study.flows:
        deck = flow.field.run.deck
        groups = {"tracers": deck["tracers"]} if "tracers" in deck else {}
        groups |= {f"particles/{name}": keys for name, keys in deck.get("particles", {}).items()}
        for group, keys in groups.items():
            if keys.get("record_acceleration") or keys.get("record_deformation") or _pairs(keys):
                label = f"{flow.label}: " * (len(study.flows) > 1) + group.rpartition("/")[2]
                for _, data in study.each([flow], partial(_history, group=group, keys=keys)):
                    kinds.append((Labelled(flow.field, label, colour(len(kinds))), data))
    yield _acceleration([kind for kind in kinds if "density" in kind[1]])
    yield _pair_dispersion([kind for kind in kinds if "dispersion" in kind[1]])
    yield _lyapunov([kind for kind in kinds if "log_stretch" in kind[1]])


def _pairs(keys: dict[str, Any]) -> list[float]:
    return list(keys.get("initial", {}).get("separations", []))


def _history(window: Window, group: str, keys: dict[str, Any]) -> xr.Dataset:
    """The means over a kind's particles, and the flow's dissipation, at the time of each file."""
    directory = window.run.directory
    records = read_folder(directory / group.partition("/")[0], {group: ()}, -math.inf, math.inf)
    files = [r.path for r in records if group in r.groups and r.time <= window.whole_span[1]]
    if not files:
        raise NotRecorded(
            f"{directory}: the group {group} was not recorded; see output.tracer_interval"
        )
    # Random particles are in no order, so the first will do, and those are quick to read.
    with reading(directory / "deck.toml"):
        stride = math.ceil(keys["count"] / MOST_PARTICLES)
        is_ordered = keys["initial"]["kind"] == "file"
    chosen = slice(0, None, stride) if is_ordered else slice(MOST_PARTICLES)
    first = read_paths(files[:1], group, chosen)
    samples = (read_paths([file], group, chosen) for file in files)
    means = xr.concat([_means(sample, first, _pairs(keys)) for sample in samples], "time")
    rows = window.history
    return means.assign(dissipation=("time", np.interp(means.time, rows.time, rows.dissipation)))


def _means(sample: xr.Dataset, first: xr.Dataset, separations: list[float]) -> xr.Dataset:
    means = xr.Dataset(coords={"time": sample["time"].item()})
    if "acceleration" in sample:
        values = sample["acceleration"].to_numpy()[0]
        fluctuations = values - values.mean(axis=0)
        means["variance"] = variance = np.mean(fluctuations**2)
        density = np.full(len(EDGES) - 1, np.nan)
        if variance > ROUND_OFF**2 * np.mean(values**2):
            counts, _ = np.histogram(fluctuations / math.sqrt(variance), EDGES)
            density = counts / np.diff(EDGES) / values.size
        means["density"] = xr.DataArray(density, {"bin": (EDGES[1:] + EDGES[:-1]) / 2})
    if "log_stretch" in sample:
        means["log_stretch"] = sample["log_stretch"].mean(["time", "identity"])
    if separations:
        for name, vectors in [
            ("dispersion", sample["position"].to_numpy() - first["position"].to_numpy()),
            ("relative_speed", sample["velocity"].to_numpy()),
        ]:
            squares = ((vectors[0, 1::2] - vectors[0, ::2]) ** 2).sum(axis=1)
            turns = [squares[turn :: len(separations)].mean() for turn in range(len(separations))]
            means[name] = xr.DataArray(turns, {"separation": separations})
    return means


def _in_window(window: Window, samples: xr.DataArray) -> xr.DataArray:
    """The samples that are averaged, or the last one if the flow is not stationary."""
    inside = samples.sel(time=slice(window.start, None))
    return inside if window.is_averaged and inside.sizes["time"] else samples.isel(time=[-1])


def _acceleration(kinds: list[Kind]) -> Chart:
    densities, variances = [], []
    for kind, data in kinds:
        defined = data["density"].dropna("time")  # particles start with no drag
        if not defined.sizes["time"]:
            continue
        density = average(_in_window(kind.field, defined))
        x, y = where(density, density.mean > 0)
        densities.append(Curve(kind.label, x, y.mean, y.error, kind.colour))
        scaled = data["variance"] * kind.field.viscosity**0.5 / data["dissipation"] ** 1.5
        variances.append(kind.curve(data["time"], scaled))
    panels = [
        Panel("pdf", r"$(a_i - \langle a_i\rangle)/\sigma$", "PDF", [*densities, gaussian()], "y"),
        Panel(
            "variance", TIME, r"$\sigma^2\nu^{1/2}/\varepsilon^{3/2}$", variances, ylim=(0, None)
        ),
    ]
    caption = (
        f"The three components together, of at most {MOST_PARTICLES} paths of each kind. Each"
        " sample is scaled by its own r.m.s., σ. The PDF is a mean over the window, or is that of"
        " the last sample if the flow is not stationary."
    )
    return Chart("acceleration", "Accelerations", caption, panels)


def _pair_dispersion(kinds: list[Kind]) -> Chart:
    spreads: list[Curve] = []
    ballistic, compensated = [], []
    for kind, data in kinds:
        age = data["time"] - data["time"][0]
        for turn, separation in enumerate(data["separation"].to_numpy()):
            pairs = data.isel(separation=turn)
            entry = Labelled(kind.field, f"{kind.label}, r₀ = {separation:g}", colour(len(spreads)))
            spreads.append(entry.curve(age, pairs["dispersion"]))
            ballistic.append(
                entry.curve(age, pairs["relative_speed"][0] * age**2, ", ballistic", ":")
            )
            cubic = data["dissipation"].mean() * age**3
            compensated.append(entry.curve(age, pairs["dispersion"] / cubic))
    squared = r"\langle|r - r_0|^2\rangle"
    panels = [
        Panel("dispersion", AGE, f"${squared}$", spreads + ballistic, "xy"),
        Panel("richardson", AGE, rf"${squared}/\varepsilon(t - t_0)^3$", compensated, "xy"),
    ]
    caption = (
        f"The change of the separation r since the first file, over at most {MOST_PARTICLES // 2}"
        " pairs of each kind. At first a pair keeps its relative velocity (dotted). Richardson's"
        " law would be a plateau in the second panel, where ε is the mean since the first file."
    )
    return Chart("pair-dispersion", "Dispersion of pairs", caption, panels)


def _lyapunov(kinds: list[Kind]) -> Chart:
    stretches, exponents, scaled = [], [], []
    caption = (
        f"Means over at most {MOST_PARTICLES} paths of each kind. The logarithms of the principal"
        " stretches Λ grow at the rates λ, taken between files, which tend to the Lyapunov"
        " exponents."
    )
    for kind, data in kinds:
        time = data["time"].to_numpy()
        rates = data["log_stretch"].diff("time") / data["time"].diff("time")
        rates["time"] = (time[1:] + time[:-1]) / 2
        dissipation = np.interp(rates["time"], time, data["dissipation"])
        kolmogorov = rates * xr.DataArray((kind.field.viscosity / dissipation) ** 0.5, dims="time")
        for number, style in enumerate(STYLES, 1):
            curve = partial(kind.curve, suffix=f", i = {number}", style=style)
            stretches.append(curve(time, data["log_stretch"].sel(stretch=number)))
            exponents.append(curve(rates["time"], rates.sel(stretch=number)))
            scaled.append(curve(rates["time"], kolmogorov.sel(stretch=number)))
        if len(time) > 1 and kind.field.is_averaged and kind.field.viscosity:
            means = average(_in_window(kind.field, kolmogorov)).mean.to_numpy()
            listed = ", ".join(f"{mean:.3f}" for mean in means)
            caption += f" Over the window, λ τ_η is {listed} for the {kind.label}."
    panels = [
        Panel("log_stretch", TIME, r"$\langle\ln\Lambda_i\rangle$", stretches),
        Panel("exponent", TIME, r"$\lambda_i$", exponents),
        Panel("scaled_exponent", TIME, r"$\lambda_i\tau_\eta$", scaled),
    ]
    return Chart("lyapunov", "Stretching along the paths", caption, panels)
