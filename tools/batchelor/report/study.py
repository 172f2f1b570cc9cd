"""The runs of one report, with the label and the colour that each field keeps in every figure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import xarray as xr

from .._averaging import Array, Average
from .._chain import Chain, follow
from .._errors import NotRecorded
from .._scalar import Scalar, scalars_of
from .._window import Window
from .drawing import Curve
from .sheets import colour, paler

Field = TypeVar("Field", Window, Scalar)
Value = TypeVar("Value")
Profile = tuple[Array, Average[xr.DataArray]]

LAST_GRID_ONLY = " Of a grid that adapts, only the samples at its last size are averaged."


@dataclass(frozen=True)
class Labelled(Generic[Field]):
    field: Field
    label: str
    colour: str


class Study:
    def __init__(self, windows: list[Window]) -> None:
        names = [window.run.directory.resolve().name for window in windows]
        if len(set(names)) < len(names):
            names = [str(window.run.directory) for window in windows]
        self.flows: list[Labelled[Window]] = []
        self.scalars: list[Labelled[Scalar]] = []
        self.omissions: list[str] = []
        several = len(windows) > 1
        for window, name in zip(windows, names, strict=True):
            self.flows.append(Labelled(window, name, colour(len(self.flows)) if several else "0.2"))
            for scalar in scalars_of(window):
                label = f"{name + ': ' if several else ''}{scalar.name}, Sc {scalar.schmidt:g}"
                self.scalars.append(Labelled(scalar, label, colour(len(self.scalars))))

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
                label = entry.label + suffix
                curves.append(
                    Curve(label, values["time"], values, colour=entry.colour, style=style)
                )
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


def _moments(
    entry: Labelled[Field], window: Window, group: str, within: Callable[[Window], Field]
) -> list[Labelled[Field]]:
    times = [] if entry.field.is_averaged else window.instants(group)
    return [
        Labelled(
            within(window.over(time, time)),
            f"{entry.label}, t = {time:.3g}",
            paler(entry.colour, 0.2 + 0.8 * number / len(times)),
        )
        for number, time in enumerate(times, 1)
    ] or [entry]
