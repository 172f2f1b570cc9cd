"""The time that `check` estimates for each scheme, against the Schmidt number."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from . import BLUE, GREEN, INK, ORANGE, PINK, WIDTH, label

REYNOLDS, FLOW_POINTS = 38, 64
REFINES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # at this R_lambda, `new` takes sqrt(Sc)
# How long `new` follows each case's scalar. The flow's spin-up is left out, as is all output.
DURATION = {"mixing": 56, "blob": 9.3}
TIMES = {1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min", 3600: "1 h", 36000: "10 h"}
Settings = Callable[[int], Sequence[str]]


def _spectral(refine: int) -> list[str]:
    """The flow must share the scalar's grid. That has as many points as under the other schemes."""
    scalar = ("scheme=spectral", "refine=1", "precision=double")
    return [f"grid.points={FLOW_POINTS * refine}", *(f"scalars.dye.{key}" for key in scalar)]


def _scalar(setting: str) -> Settings:
    return lambda _: [f"scalars.dye.{setting}"]


def _seconds(program: Path, case: str, refine: int, settings: Sequence[str]) -> float | None:
    """The time of the steps, or None if one GPU cannot hold the run."""

    def output(*arguments: object) -> str:
        command = [str(word) for word in (program, *arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    text = output("new", "--case", case, "--reynolds", REYNOLDS, "--schmidt", refine**2)
    if not re.search(rf"^points = {FLOW_POINTS}$.*^refine = {refine}$", text, re.M | re.S):
        raise ValueError(f"`new` chose other grids than this figure assumes, at Sc {refine**2}")
    settings = ["scalars.dye.start_time=0", f"time.end={DURATION[case]}", *settings]
    with tempfile.TemporaryDirectory() as directory:
        deck = Path(directory, "deck.toml")
        deck.write_text(text)
        plan = json.loads(output("check", deck, "--json", *(f"--set={key}" for key in settings)))
    tiles = sum(scalar["bytes"] for scalar in plan["expected"].get("tiles", {}).values())
    if plan["device_bytes"] + tiles > plan["machine"]["memory_bytes"]:
        return None
    return 3600 * float(plan["expected"]["gpu_hours_by"]["steps"])


def _curve(
    axes: Axes, program: Path, case: str, settings: Settings, colour: str, least_refine: int = 1
) -> None:
    schmidt: list[int] = []
    times: list[float] = []
    for refine in REFINES[REFINES.index(least_refine) :]:
        seconds = _seconds(program, case, refine, settings(refine))
        if seconds is None:
            axes.plot(schmidt[-1], times[-1], "s", color=colour, ms=7)
            break
        schmidt.append(refine**2)
        times.append(seconds)
    axes.loglog(schmidt, times, "o-", color=colour, lw=1.6, ms=3.5)


def draw(program: Path) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.6), layout="constrained")
    mixing, blob = figure.subplots(1, 2, sharey=True)
    _curve(mixing, program, "mixing", _spectral, PINK)
    _curve(mixing, program, "mixing", _scalar("scheme=runge-kutta"), ORANGE)
    _curve(mixing, program, "mixing", _scalar("scheme=semi-lagrangian"), BLUE)
    label(mixing, "spectral,\non one grid", (20, 2500), color=PINK)
    label(mixing, "Runge-Kutta", (900, 700), color=ORANGE)
    label(mixing, "long steps", (700, 8), color=BLUE)
    mixing.set(
        title="(a) Mixing that fills the box, 24 large-eddy times", ylabel="time of the steps"
    )
    _curve(blob, program, "blob", _scalar("tiles=false"), BLUE)
    _curve(blob, program, "blob", _scalar("tiles=true"), GREEN, least_refine=4)
    label(blob, "long steps", (130, 20), color=BLUE)
    label(blob, "long steps\nin tiles", (1800, 0.75), color=GREEN)
    label(blob, "refine is at\nits limit", (2000, 400), (REFINES[-1] ** 2, 10), color=GREEN)
    blob.set(title="(b) A small blob, 4 large-eddy times")
    full = Line2D([], [], color=INK, marker="s", ms=7, ls="none")
    blob.legend([full], ["the last grid that fits in 80 GB"], loc="upper left", handletextpad=0)
    for axes in (mixing, blob):
        axes.set(xlim=(0.7, 7000), ylim=(0.2, 9e4), xlabel="Schmidt number")
        axes.set_xticks([4**n for n in range(7)], [str(4**n) for n in range(7)])
        axes.set_yticks(list(TIMES), list(TIMES.values()))
        axes.minorticks_off()
    figure.suptitle(rf"The time model's estimates for one H100, at $R_\lambda$ = {REYNOLDS}")
    # The file keeps this description, by which a test tells whether the model has changed since.
    curves = (np.ravel(line.get_ydata()) for axes in figure.axes for line in axes.lines)
    listed = "; ".join(", ".join(f"{time:.3g}" for time in curve) for curve in curves)
    figure.set_label(f"The times in seconds are {listed}.")
    return figure
