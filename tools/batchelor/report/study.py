"""The runs of one report, with the label and the colour that each field keeps in every figure."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import xarray as xr
from matplotlib.mathtext import MathTextParser
from numpy.typing import ArrayLike

from .._averaging import Array, Average, average
from .._chain import Chain, follow
from .._errors import InputError, NotRecorded
from .._run import Run
from .._scalar import Scalar, scalars_of
from .._window import Window
from .drawing import Curve
from .style import colour, ink, paler

Field = TypeVar("Field", Window, Scalar)
Value = TypeVar("Value")
Profile = tuple[Array, Average[xr.DataArray]]

LAST_GRID_ONLY = " Of a grid that adapts, only the samples at its last size are averaged."


@dataclass(frozen=True)
class Labelled(Generic[Field]):
    field: Field
    label: str
    colour: str

    @property
    def window(self) -> Window:
        return self.field.window if isinstance(self.field, Scalar) else self.field

    def curve(
        self, time: ArrayLike, values: ArrayLike, suffix: str = "", style: str = "-"
    ) -> Curve:
        """Against time, in its own colour."""
        return Curve(
            self.label + suffix, time, values, math.nan, self.colour, style, self.window.run
        )


class Study:
    """`labels` has the user's words for runs and scalars, and `time` is the choice of --time."""

    def __init__(
        self,
        windows: list[Window],
        labels: Mapping[str, str] | None = None,
        time: str = "auto",
        against_schmidt: Sequence[str] = (),
    ) -> None:
        names = [window.run.directory.resolve().name for window in windows]
        if len(set(names)) < len(names):
            names = [str(window.run.directory) for window in windows]
        self.flows: list[Labelled[Window]] = []
        self.scalars: list[Labelled[Scalar]] = []
        self.omissions: list[str] = []
        self.time, self.against_schmidt = time, against_schmidt
        labels = labels or {}
        self.formulas = [text for text in labels.values() if is_formula(text)]
        several, unused = len(windows) > 1, set(labels)
        for window, name in zip(windows, names, strict=True):
            place = window.run.directory.resolve()
            keys = [key for key in labels if key == name or Path(key).resolve() == place]
            name = labels[keys[-1]] if keys else name
            self.flows.append(Labelled(window, name, colour(len(self.flows)) if several else ink()))
            for scalar in scalars_of(window):
                own = labels.get(scalar.name, f"{scalar.name}, Sc {scalar.schmidt:g}")
                label = ": ".join(filter(None, [name * (several or not own), own]))
                self.scalars.append(Labelled(scalar, label, colour(len(self.scalars))))
            unused -= {*keys, *window.scalar_names}
        if unused:
            there = ", ".join(dict.fromkeys([*names, *(s.field.name for s in self.scalars)]))
            raise InputError(
                f"--label: no run or scalar is named {min(unused)}; there are: {there}"
            )
        for found in ([f.label for f in self.flows], [s.label for s in self.scalars]):
            if labels and (len(set(found)) < len(found) or not all(found)):
                raise InputError(f"--label: each field needs a label of its own, not {found}")

    @cached_property
    def turnovers(self) -> dict[Run, float]:
        """The eddy turnover time of each run, or nothing if time is shown in the deck's unit."""
        windows = [flow.field for flow in self.flows]
        if self.time == "deck" or (self.time == "auto" and not all(map(_is_stirred, windows))):
            return {}
        found = {window.run: _turnover_time(window) for window in windows}
        lacking = [run for run, time in found.items() if not 0 < time < math.inf]
        if lacking and self.time == "turnovers":
            raise InputError(f"--time turnovers: {lacking[0].directory} has no eddies")
        return {} if lacking else found

    @cached_property
    def chains(self) -> dict[Window, Chain]:
        """The history of each run, joined to those of the runs that it continues."""
        shown = {flow.field.run.directory.resolve() for flow in self.flows}
        chains = {f.field: follow(f.field.run, f.field.history, shown) for f in self.flows}
        self.omissions += [chain.gap for chain in chains.values() if chain.gap]
        return chains

    @cached_property
    def sampled_flows(self) -> list[Labelled[Window]]:
        """Those whose samples the figures show. One that is not averaged is there several times."""
        return [
            shown for f in self.flows for shown in _moments(f, f.field, "velocity", lambda w: w)
        ]

    @cached_property
    def sampled_scalars(self) -> list[Labelled[Scalar]]:
        return [
            shown
            for s in self.scalars
            for shown in _moments(s, s.field.window, s.field.group, s.field.within)
        ]

    @cached_property
    def sampled_levels(self) -> list[Labelled[Scalar]]:
        """Likewise for θ itself, which moves while a dye gathers, however steady θ′ is."""
        return [
            shown
            for s in self.scalars
            for moves in [s.field.name in s.window.gathering and not s.window.is_chosen]
            for shown in _moments(s, s.window, s.field.group, s.field.within, moves)
        ]

    def file_name(self, kind: str, window: Window, name: str = "") -> str:
        """Of a figure that shows one field. With several runs, it has the run's number."""
        number = [flow.field.run for flow in self.flows].index(window.run) + 1
        return "-".join([kind, *[str(number)] * (len(self.flows) > 1), *[name] * bool(name)])

    def each(
        self, fields: list[Labelled[Field]], read: Callable[[Field], Value], usual: bool = True
    ) -> Iterator[tuple[Labelled[Field], Value]]:
        """The fields that have what `read` asks for. The others are noted in `omissions`.

        What is not `usual` is recorded only on request, so its mere absence is not noted.
        """
        missing, found = {}, set()
        for entry in fields:
            field = entry.label.partition(", t = ")[0]  # one that decays comes at several times
            try:
                value = read(entry.field)
            except NotRecorded as error:
                if usual or "was not recorded" not in str(error):
                    missing[field] = str(error)
            else:
                found.add(field)
                yield entry, value
        for field, reason in missing.items():
            if field not in found and reason not in self.omissions:
                self.omissions.append(reason)

    def columns(
        self, fields: list[Labelled[Field]], name: str, suffix: str = "", style: str = "-"
    ) -> list[Curve]:
        """That column of each field that has it, from the first run that the field continues."""
        curves = []
        for entry in fields:
            if isinstance(field := entry.field, Scalar):
                values = self.chains[field.window].history.get(f"{field.name}.{name}")
            else:
                values = self.chains[field].history.get(name)
            if values is not None:
                curves.append(entry.curve(values["time"], values, suffix, style))
        return curves

    def curves(
        self,
        fields: list[Labelled[Field]],
        read: Callable[[Field], Profile],
        usual: bool = True,
        suffix: str = "",
        style: str = "-",
    ) -> list[Curve]:
        return [
            Curve(entry.label + suffix, x, y.mean, y.error, entry.colour, style)
            for entry, (x, y) in self.each(fields, read, usual)
        ]


def is_formula(label: str) -> bool:
    """Whether a user's label holds TeX, which must then be sound."""
    if "$" not in label:
        return False
    try:
        MathTextParser("path").parse(label)
    except ValueError:
        raise InputError(f"--label: {label} is not TeX that Matplotlib can set") from None
    return True


def _is_stirred(window: Window) -> bool:
    """Whether it is forced and three-dimensional. Other flows have units of time of their own."""
    forcing = window.run.deck["flow"].get("forcing", {}).get("kind", "none")
    return forcing != "none" and not (window.series["varying_axes"] < 3).any()


def _turnover_time(window: Window) -> float:
    """L / u′, from the means over the window, or from the first row if the flow decays."""
    if window.is_uniform() or window.failure:
        return math.nan
    rows = window.series if window.is_driven else window.history.isel(time=[0])
    means = average(rows[["integral_scale", "fluctuation_energy"]]).mean
    return float(means["integral_scale"] / (2 * means["fluctuation_energy"] / 3) ** 0.5)


def _moments(
    entry: Labelled[Field],
    window: Window,
    group: str,
    within: Callable[[Window], Field],
    moves: bool = False,
) -> list[Labelled[Field]]:
    times = [] if entry.field.is_averaged and not moves else window.instants(group)
    return [
        Labelled(
            within(window.over(time, time)),
            f"{entry.label}, t = {time:.3g}",
            paler(entry.colour, 0.2 + 0.8 * number / len(times)),
        )
        for number, time in enumerate(times, 1)
    ] or [entry]
