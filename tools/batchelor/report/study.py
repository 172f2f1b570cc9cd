"""The runs of one report, with the label and the colour that each field keeps in every figure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from .._errors import NotRecorded
from .._scalar import Scalar
from .._window import Window
from .drawing import colour

Field = TypeVar("Field", Window, Scalar)
Value = TypeVar("Value")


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
            for scalar in window.scalars:
                label = f"{name + ': ' if several else ''}{scalar.name}, Sc {scalar.schmidt:g}"
                self.scalars.append(Labelled(scalar, label, colour(len(self.scalars))))

    def each(
        self, fields: list[Labelled[Field]], read: Callable[[Field], Value]
    ) -> Iterator[tuple[Labelled[Field], Value]]:
        """The fields that have what `read` asks for. The others are noted in `omissions`."""
        for entry in fields:
            try:
                yield entry, read(entry.field)
            except NotRecorded as error:
                if str(error) not in self.omissions:
                    self.omissions.append(str(error))
