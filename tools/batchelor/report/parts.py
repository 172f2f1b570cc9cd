"""The figures of adapting grids, couplings, tracers and particles, each only where it is on."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from .._errors import reading
from .._rates import terms_of
from .._window import Window
from .drawing import Chart, Curve, Panel, Plot
from .study import Labelled, Study
from .style import colour, colours
from .symbols import AGE, TIME, symbol

MOST_TRACERS = 4096
PATHS = 6
# A budget with no other terms than these is shown well enough by the histories.
PLAIN_TERMS = {
    "energy": {"forcing", "viscosity"},
    "variance": {"gradient", "diffusion", "advection"},
}


def grids(study: Study) -> Iterator[Plot]:
    adapting = [scalar for scalar in study.scalars if scalar.field.adapts]
    refines = study.columns(adapting, "refine")
    panels = [Panel("refine", TIME, "refine", refines, ylim=(0, None))]
    errors = [
        replace(curve, y=curve.columns()[1] / scalar.field.tolerance)
        for scalar in adapting
        for curve in study.columns([scalar], "grid_error")
    ]
    if errors:
        times = np.concatenate([curve.columns()[0] for curve in errors])
        errors.append(Curve("tolerance", [times.min(), times.max()], 1, style=":"))
        panels.append(Panel("grid_error", TIME, "grid error / tolerance", errors, "y"))
    caption = (
        "At the rows of the series. A grid is refined when its error is found above the tolerance,"
        " and coarsened when a coarser one would stay below half of it."
    )
    yield Chart("refine", "Grids that adapt", caption, panels)


def budget_terms(study: Study) -> Iterator[Plot]:
    fields = [(flow.label, flow.field, "energy") for flow in study.flows]
    fields += [(s.label, s.window, f"{s.field.name}.variance") for s in study.scalars]
    fields += [
        (f"{s.label}, mean", s.window, f"{s.field.name}.mean")
        for s in study.scalars
        if set(s.field.mean_sources) & set(s.field.extras)
    ]
    long = [scalar.label for scalar in study.scalars if scalar.field.takes_long_steps]
    lossy = {*long, *(f"{label}, mean" for label in long)}
    # A term keeps its colour in every panel. Those that come after the last colour are dashed.
    terms = list(dict.fromkeys(t for _, w, name in fields for t in terms_of(w.history, name)))
    panels = []
    for label, window, content in fields:
        history = window.history
        prefix, quantity = f"{content}_by_", content.rpartition(".")[2]
        found = terms_of(history, content)
        curves = [
            Curve(term, history["time"], history[prefix + term], colour=colour(index), style=style)
            for index, term in enumerate(terms)
            if term in found and not (label in lossy and term == "advection")
            for style in ["-" if index < len(colours()) else "--"]
        ]
        if set(found) - PLAIN_TERMS.get(quantity, set()):
            if label in lossy:  # its advection term is zero, and its residual is a true sink
                lost, shade = history[f"{content}_residual"], colour(terms.index("advection"))
                curves.append(Curve("lost by the scheme", history["time"], lost, colour=shade))
            values = history[content].dropna("time")
            curves.append(Curve("change", values["time"], values - values[0], style=":"))
            curves = [replace(curve, run=window.run) for curve in curves]
            ylabel = f"change of {symbol(quantity, quantity != 'energy')}"
            panels.append(Panel(label, TIME, ylabel, curves, title=label))
    caption = "What each source has added since the start. Together they make up the change."
    yield Chart("budget-terms", "Terms of the budgets", caption, panels)


def reactions(study: Study) -> Iterator[Plot]:
    reacting = [scalar for scalar in study.scalars if scalar.field.reacts]
    panels = [
        Panel(name, TIME, symbol(name, True), study.columns(reacting, name))
        for name in ("mean", "reaction_rate")
    ]
    caption = "The means of the reactants and the products."
    yield Chart("reactions", "Reactions", caption, panels)


def _some(window: Window, kind: str = "") -> xr.Dataset:
    """Of the tracers, or of a kind of particle.

    Random ones are in no order, so the first will do, and those are quick to read.
    """
    run = window.run
    with reading(run.directory / "deck.toml"):
        settings = run.deck["particles"][kind] if kind else run.deck["tracers"]
        random, stride = settings["initial"]["kind"] == "random", settings["count"] / MOST_TRACERS
    chosen = slice(MOST_TRACERS) if random else slice(0, None, math.ceil(stride))
    return run.particles(kind, identities=chosen) if kind else run.tracers(identities=chosen)


def particles(study: Study) -> Iterator[Plot]:
    kinds = [
        (flow, kind) for flow in study.flows for kind in flow.field.run.deck.get("particles", ())
    ]
    settling, slip = [], []
    for index, (flow, kind) in enumerate(kinds):
        for _, data in study.each([flow], partial(_some, kind=kind)):
            with reading(flow.field.run.directory / "deck.toml"):
                settings = flow.field.run.deck["particles"][kind]
                gravity = xr.DataArray(np.array(settings["gravity"], float), {"axis": list("xyz")})
                response_time = float(settings["response_time"])
            label = f"{flow.label + ': ' if len(study.flows) > 1 else ''}{kind}"
            time, entry = data["time"], Labelled(flow.field, label, colour(index))
            squares = ((data["velocity"] - data["fluid_velocity"]) ** 2).sum("axis")
            slip.append(entry.curve(time, squares.mean("identity") ** 0.5))
            if g := math.hypot(*gravity.values):
                speed = (data["velocity"] * gravity / g).sum("axis").mean("identity")
                settling += [
                    entry.curve(time, speed),
                    entry.curve(time, response_time * g, ", in still fluid", ":"),
                ]
    panels = [Panel("slip", TIME, r"r.m.s. slip, $\langle|v - u|^2\rangle^{1/2}$", slip)]
    caption = f"Means over at most {MOST_TRACERS} particles of each kind."
    if settling:
        panels.append(Panel("settling", TIME, r"$\langle v\cdot g\rangle/|g|$", settling))
        caption += (
            " In still fluid they would settle at their response time times gravity (dotted)."
        )
    yield Chart("particles", "Inertial particles", caption, panels)


def tracers(study: Study) -> Iterator[Plot]:
    seeded = [flow for flow in study.flows if "tracers" in flow.field.run.deck]
    dispersion, correlation, paths = [], [], []
    for flow, data in study.each(seeded, _some):
        first = data.isel(time=0, drop=True)
        age = data["time"] - data["time"][0]
        squares = ((data["position"] - first["position"]) ** 2).sum("axis").mean("identity")
        products = (data["velocity"] * first["velocity"]).sum("axis").mean("identity")
        dispersion += [
            flow.curve(age, squares),
            flow.curve(age, products[0] * age**2, ", ballistic", ":"),
        ]
        correlation.append(flow.curve(age, products / products[0]))
        count = data.sizes["identity"]
        shown = data["position"].isel(identity=slice(0, None, math.ceil(count / PATHS)))
        curves = [
            Curve(f"tracer {i}", path.sel(axis="x"), path.sel(axis="z"), colour=colour(index))
            for index, i in enumerate(shown["identity"].to_numpy())
            for path in [shown.sel(identity=i)]
        ]
        paths.append(Panel(flow.label, "$x$", "$z$", curves, title=flow.label))
    panels = [
        Panel("dispersion", AGE, r"$\langle|x - x_0|^2\rangle$", dispersion, "xy"),
        Panel(
            "correlation",
            AGE,
            r"$\langle u\cdot u_0\rangle/\langle u_0^2\rangle$",
            correlation,
        ),
    ]
    caption = (
        f"Means over at most {MOST_TRACERS} tracers, from their first file. The mean square"
        " displacement grows as the square of the time until they forget their first velocity."
    )
    yield Chart("tracers", "Dispersion of the tracers", caption, panels)
    caption = "Seen along y, and not wrapped into the box. Straight lines join the files' times."
    yield Chart("tracer-paths", "Paths of a few tracers", caption, paths)
