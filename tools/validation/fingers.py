"""Salt fingers: against the fluxes of the code PADDI, and at the ocean's parameters."""

from collections.abc import Iterator
from pathlib import Path

from batchelor._estimates import Estimate
from batchelor._window import Window
from batchelor.report.drawing import Chart, Curve, Panel
from batchelor.report.sheets import colour

from .buoyant import after, columns, mean_of, over, resolution, salt_averages
from .results import Check, Result, exactly, machine, minutes_of, near, reported, unit_of_cost

QUANTITIES = ("heat flux", "salt flux", "r.m.s. speed", "r.m.s. of w")
# For each density ratio, from the data of Fraser, Reifenstein and Garaud (arXiv 2302.11610).
PADDI = {"1.5": (2.991, 5.352, 1.492, 1.159), "7": (0.03304, 0.04186, 0.1327, 0.1126)}


def _transport(window: Window) -> Iterator[Estimate]:
    """In the order of QUANTITIES. Both fluxes are downward."""
    yield mean_of(window, lambda m: -m["heat.flux_z"], "heat.flux_z")
    yield mean_of(window, lambda m: -m["salt.flux_z"], "salt.flux_z")
    yield mean_of(window, lambda m: (2 * m["energy"]) ** 0.5, "energy")
    yield mean_of(window, lambda m: (2 * m["energy_z"]) ** 0.5, "energy_z")


def _against_paddi(window: Window, published: tuple[float, ...]) -> Iterator[Check]:
    found = list(_transport(window))
    yield from map(reported, QUANTITIES[:2], found)
    for quantity, own, theirs in zip(QUANTITIES, found, published, strict=True):
        yield near(f"{quantity}, over PADDI's", 1, 0.1, over(own, theirs))
    yield from resolution(window)


def assess_paddi(directory: Path) -> Result:
    windows, checks = {}, []
    for ratio, published in PADDI.items():
        for scheme, suffix, share in [("spectral", "", 0.4), ("long steps", "-long", 0.1)]:
            window = after(directory / f"paddi-{ratio}{suffix}", share)
            windows[f"R = {ratio}, {scheme}"] = window
            checks.append(_against_paddi(window, published))
    text, tabulated = columns(windows, checks)
    return Result("paddi", [machine(next(iter(windows.values())).run), text], [], [], tabulated)


def _history(*windows: Window) -> Chart:
    curves = []
    for index, name in enumerate(["heat", "salt"]):
        for window in windows:
            flux = window.history[f"{name}.flux_z"]
            curves.append(Curve(name, flux["time"], -flux, colour=colour(index)))
    last = windows[-1]
    panel = Panel("fluxes", "$t$", "downward flux", curves, windows=[(last.start, last.end)])
    panel.joins = [float(last.history["time"][0])]
    return Chart("ocean-fingers", "The fluxes of the ocean's fingers", "", [panel])


def assess_ocean(directory: Path) -> Result:
    spin_up, window = after(directory / "ocean-spin-up", 0), after(directory / "ocean-fingers", 0.1)
    found, salt = window.averages, salt_averages(window)
    middle = (window.start + window.end) / 2
    early, late = window.over(window.start, middle), window.over(middle, window.end)
    drift = over(late.column_averages("salt")["flux_z"], float(early.series["salt.flux_z"].mean()))
    checks = [
        *map(reported, QUANTITIES, _transport(window)),
        reported("flux ratio", found["flux_ratio"]),
        reported("eddy diffusivity of the salt over the heat's", found["eddy_diffusivity_ratio"]),
        reported("Nusselt number of the salt", salt["nusselt"]),
        exactly("buoyancy's power / ε", 1, found["sources_over_dissipation"]),
        near("salt: production / χ", 1, 0.03, salt["production_over_dissipation"]),
        near("salt flux, second half over first", 1, 0.1, Estimate(drift.mean)),
        *resolution(window),
    ]
    text, tabulated = columns({"obtained": window}, [checks])
    cost = f"{minutes_of(spin_up.run.directory):.2f} {unit_of_cost(spin_up.run.directory)}"
    paragraphs = [f"{machine(window.run)} The fingers' growth took a further {cost}.", text]
    return Result("ocean-fingers", paragraphs, [], [_history(spin_up, window)], tabulated)
