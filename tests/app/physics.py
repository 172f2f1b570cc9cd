"""What the tests of formulas, forcing, spectral scalars and particles share."""

import json
import random
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from program import OUT, checkpoint, checkpoint_steps, run


class Dice(random.Random):
    """Draws only by `random`, whose sequence is the same in every version of Python."""

    def pick(self, *choices: Any) -> Any:
        return choices[int(self.random() * len(choices))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def between(self, low: float, high: float) -> float:
        return float(f"{low * (high / low) ** self.random():.3g}")

    def vector(self, size: float) -> list[float]:
        direction = self.pick([0, 0, 1], [0, 0, -1], [1, 0, 0], [0.6, -0.8, 0], [0.4, 0.7, -0.6])
        return [size * component for component in direction]


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


def deck(**tables: object) -> str:
    return "".join(f"{name} = {toml(table)}\n" for name, table in tables.items())


def solve(text: str, *flags: str, ranks: int = 1) -> dict[str, np.ndarray]:
    """Runs afresh, and returns the last u, v, w and scalars, indexed [z][y][x]."""
    run(text, "--overwrite", *flags, ranks=ranks)
    return last_fields()


def last_fields(directory: Path = OUT) -> dict[str, np.ndarray]:
    with h5py.File(checkpoint(checkpoint_steps(directory)[-1], directory)) as file:
        fields = {name: file["velocity"][name][()] for name in "uvw"}
        return fields | {
            name: group["theta"][()] for name, group in file.get("scalars", {}).items()
        }


def coordinates(
    field: np.ndarray, length: tuple[float, ...] = (2 * np.pi,) * 3
) -> list[np.ndarray]:
    """x, y and z at the points of a field."""
    axes = [np.arange(n) * side / n for n, side in zip(field.shape, length[::-1], strict=True)]
    return list(np.meshgrid(*axes, indexing="ij"))[::-1]


def wavevectors(field: np.ndarray) -> list[np.ndarray]:
    """Those of np.fft.fftn(field), in a box of 2 pi."""
    axes = [np.fft.fftfreq(n, 1 / n) for n in field.shape]
    return list(np.meshgrid(*axes, indexing="ij"))[::-1]


def rate(rows: dict[str, np.ndarray], column: str, start: float) -> float:
    """The mean rate of a budget's term, from a time to the end."""
    first = np.searchsorted(rows["time"], start)
    return (rows[column][-1] - rows[column][first]) / (rows["time"][-1] - rows["time"][first])


def orders(errors: list[float]) -> np.ndarray:
    """From the errors of steps that are halved."""
    return np.log2(np.array(errors[:-1]) / errors[1:])
