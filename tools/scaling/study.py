"""Plans a study: for each rank count, the deck's overrides and what the model expects."""

import json
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from program import Refusal, Table, check, deck_arguments, overridden_deck

WARM_UP_STEPS = 2  # which timing.json leaves out


@dataclass(frozen=True)
class Case:
    ranks: int
    arguments: list[str]  # the deck and its overrides, for `run` and `check` alike
    plan: Table  # the report of `check --json`
    fixed_dt: float | None = None
    substep_seconds: float = 0  # what the model adds to a long step for each further substep

    @property
    def name(self) -> str:
        return f"ranks-{self.ranks:05}"

    def model_seconds(self, substeps: int) -> float:
        """The model's time for a step that has this many substeps."""
        further = substeps - self.plan.get("substeps", 1)
        return float(self.plan["seconds_per_step"] + further * self.substep_seconds)


@dataclass(frozen=True)
class Study:
    kind: str  # weak or strong
    steps: int
    model: str  # where the model's figures came from
    projection: bool
    cases: list[Case]

    @property
    def takes_long_steps(self) -> bool:
        return "substeps" in self.cases[0].plan

    def save(self, directory: Path) -> None:
        if directory.is_file() or (directory.exists() and any(directory.iterdir())):
            raise Refusal(f"{directory} is not empty; a study needs a fresh directory")
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "study.json").write_text(json.dumps(asdict(self), indent=2) + "\n")

    @staticmethod
    def load(directory: Path) -> "Study":
        path = directory / "study.json"
        try:
            saved = json.loads(path.read_text())
            return Study(**saved | {"cases": [Case(**case) for case in saved["cases"]]})
        except (ValueError, KeyError, TypeError) as error:
            raise Refusal(f"{path} does not describe a study: {error}") from error


@dataclass(frozen=True)
class Planner:
    program: str
    deck: Path
    overrides: list[str]
    machine: Path | None

    def cases(self, kind: str, rank_counts: list[int], steps: int) -> list[Case]:
        """The deck as it stands is the case of the first and smallest rank count."""
        base = rank_counts[0]
        # The program's own verdict on the deck comes before any reading of it here.
        plan = self.check(base, []).plan
        grids = plan["points"]
        points = grids["flow"]
        deck = overridden_deck(self.deck, self.overrides)
        for name, scalar in deck.get("scalars", {}).items():
            if scalar.get("refine") == "auto":
                raise Refusal(f"a study needs fixed grids; give --set scalars.{name}.refine=N")
        timing, dt = timing_overrides(deck, steps), deck["time"].get("dt")
        timing += [
            f"scalars.{name}.refine={scalar_points[0] // points[0]}"
            for name, scalar_points in grids["scalars"].items()
            if "refine" not in deck["scalars"][name]
        ]
        # A count of steps would turn "auto" to Runge-Kutta, so the deck's own choice is named.
        timing += [
            f"scalars.{name}.scheme={scheme}"
            for name, scheme in plan["schemes"].items()
            if deck["scalars"][name].get("scheme", "auto") == "auto" and scheme != "runge-kutta"
        ]
        if kind == "strong":
            return [self.case(ranks, timing, dt) for ranks in rank_counts]
        if uneven := [ranks for ranks in rank_counts if ranks % base]:
            raise Refusal(f"a weak study needs multiples of {base} ranks, not {uneven[0]}")
        return [
            self.case(ranks, timing + grid_overrides(deck, points, ranks // base), dt)
            for ranks in rank_counts
        ]

    def case(self, ranks: int, overrides: list[str], dt: float | None) -> Case:
        """An adaptive long step may not have the substeps that the model expects of it.

        So the model is also asked what one substep costs, by planning two fixed steps. They are so
        short that no limit refuses them.
        """
        case = replace(self.check(ranks, overrides), fixed_dt=dt)
        if dt or "substeps" not in case.plan:
            return case
        two, four = (
            self.check(ranks, [*overrides, "time.dt=1e-30", f"time.substeps={count}"]).plan
            for count in (2, 4)
        )
        added = four["seconds_per_step"] - two["seconds_per_step"]
        return replace(case, substep_seconds=added / 2)

    def check(self, ranks: int, overrides: list[str]) -> Case:
        arguments = deck_arguments(self.deck, self.overrides + overrides)
        machine = ["--machine", str(self.machine)] if self.machine else []
        plan = check(self.program, arguments + machine, ranks, f"on {ranks} ranks")
        return Case(ranks, arguments, plan)


def timing_overrides(deck: Table, steps: int) -> list[str]:
    """Replaces whole tables, since that is the only way in which --set can take a key away."""

    def table(name: str, kept: list[str], **keys: float | str) -> str:
        entries = {key: value for key, value in deck.get(name, {}).items() if key in kept} | keys
        inline = ", ".join(f"{key} = {json.dumps(value)}" for key, value in entries.items())
        return f"{name}={{ {inline} }}"

    last_step = WARM_UP_STEPS + steps
    return [
        table(
            "time",
            ["cfl", "dt", "deformation", "substeps", "tolerance", "max_dt"],
            end=1e30,
            max_steps=last_step,
        ),
        table(
            "output",
            ["budgets"],
            series_every=last_step,
            statistics_interval="none",
            tracer_interval="none",
        ),
        table("checkpoint", [], enabled=False),
        *(f"scalars.{name}.start_time=0" for name in deck.get("scalars", {})),
        *(["tracers.start_time=0"] if "tracers" in deck else []),
    ]


def grid_overrides(deck: Table, points: list[int], factor: int) -> list[str]:
    """Grows the grid and the box together, keeping the grid as near to a cube as it can be."""
    length = deck["grid"].get("length", math.tau)
    lengths = length if isinstance(length, list) else [length] * 3
    grown = list(points)
    for prime in reversed(prime_factors(factor)):
        grown[min((2, 1, 0), key=grown.__getitem__)] *= prime
    lengths = [side * (new // old) for side, new, old in zip(lengths, grown, points, strict=True)]
    counts = [
        f"{table}.{key}={deck[table][key] * factor}"
        for table, key in [("tracers", "count"), ("parallel", "flow_ranks")]
        if key in deck.get(table, {})
    ]
    return [f"grid.points={grown}", f"grid.length={lengths}", *counts]


def prime_factors(number: int) -> list[int]:
    if number == 1:
        return []
    least = next(divisor for divisor in range(2, number + 1) if number % divisor == 0)
    return [least, *prime_factors(number // least)]
