"""The mixing efficiency of forced stratified turbulence, against the Prandtl number."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import xarray as xr

from batchelor._estimates import Estimate
from batchelor._window import Window
from batchelor.report.drawing import Chart, Curve, Panel
from batchelor.report.sheets import colour

from .buoyant import after, columns, mean_of, resolution, salt_averages
from .results import Check, Result, machine, minutes_of, near, reported, shape

PRANDTL = (1, 7, 50, 700)
RATES = ("dissipation", "salt.dissipation")


def _potential_dissipation(window: Window, means: xr.Dataset) -> xr.DataArray:
    salt = window.run.deck["scalars"]["salt"]
    return float(salt["buoyancy"][2] / (2 * salt["mean_gradient"][2])) * means["salt.dissipation"]


def _efficiency(window: Window) -> Estimate:
    """By the dissipation of potential energy, which every row of the series has."""

    def formula(means: xr.Dataset) -> xr.DataArray:
        mixing = _potential_dissipation(window, means)
        return mixing / (mixing + means["dissipation"])

    return mean_of(window, formula, *RATES)


def _layering(window: Window) -> Iterator[Check]:
    """What mixing gives to the sorted state is either dissipated or stored in its layers."""
    energy = window.samples("velocity", "background_potential_energy").to_dataarray().squeeze()
    growth = float((energy[-1] - energy[0]) / (energy["time"][-1] - energy["time"][0]))
    dissipated = mean_of(window, partial(_potential_dissipation, window), *RATES).mean
    mixing = window.averages["mixing_rate"].mean
    yield reported("share of M that is stored in layers", Estimate(round(growth / mixing, 3) + 0))
    yield near("(storage + ε_P) / M", 1, 0.03, Estimate((growth + dissipated) / mixing))


def _column(window: Window) -> Iterator[Check]:
    found, salt = window.averages, salt_averages(window)
    yield near("buoyancy Reynolds number", 10, 2, found["buoyancy_reynolds"])
    yield reported("Froude number", found["froude"])
    yield reported("mixing efficiency, by χ", _efficiency(window))
    yield reported("mixing efficiency, by sorting", found["sorted_mixing_efficiency"])
    yield reported("eddy diffusivity", salt["eddy_diffusivity"])
    yield from _layering(window)
    yield from resolution(window)


def _on_finer_grid(usual: Window, directory: Path) -> tuple[str, list[Check]]:
    """The two runs start from one state, so they can be compared before they part."""
    finer = after(directory / "stratified-700-finer", 0.5)
    same = usual.over(finer.start, finer.end)
    text = (
        f"Pr 700 was repeated with the flow on {shape(finer.run)} until t = {finer.end:.5g}, in"
        f" {minutes_of(finer.run.directory):.2f} more minutes. These are the ratios of its means to"
        f" the first run's, from t = {finer.start:.5g}."
    )
    pairs = {
        "ε": [window.column_averages("")["dissipation"] for window in (finer, same)],
        "χ": [window.column_averages("salt")["dissipation"] for window in (finer, same)],
        "mixing efficiency": [_efficiency(window) for window in (finer, same)],
    }
    return text, [
        near(f"{name}, on the finer flow grid", 1, 0.03, Estimate(first.mean / second.mean))
        for name, (first, second) in pairs.items()
    ]


def _chart(windows: list[Window]) -> Chart:
    measures = {
        "by χ": [_efficiency(window) for window in windows],
        "by sorting": [window.averages["sorted_mixing_efficiency"] for window in windows],
    }
    curves = [
        Curve(
            label,
            PRANDTL,
            [e.mean for e in found],
            [e.least_error if e.is_too_short else e.error for e in found],
            colour(n),
            "o-",
        )
        for n, (label, found) in enumerate(measures.items())
    ]
    panel = Panel("efficiency", "Pr", "mixing efficiency", curves, "x", (0, None), PRANDTL)
    return Chart("stratified", "The mixing efficiency against the Prandtl number", "", [panel])


def assess(directory: Path) -> Result:
    windows = {f"Pr {n}": after(directory / f"stratified-{n}", 0.15) for n in PRANDTL}
    text, tabulated = columns(windows, map(_column, windows.values()))
    highest = windows[f"Pr {PRANDTL[-1]}"]
    repeat, checks = _on_finer_grid(highest, directory)
    paragraphs = [machine(highest.run), text, repeat]
    return Result("stratified", paragraphs, checks, [_chart(list(windows.values()))], tabulated)
