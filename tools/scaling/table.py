"""Gathers the timing.json files that a study has so far into scaling.csv."""

import csv
import json
import math
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from study import Case, Study, Table


@dataclass
class Row:
    ranks: int
    status: str
    flow_grid: str
    layout: str
    points_per_rank: float
    model_seconds_per_step: float
    model_efficiency: float | None = None
    seconds_per_step: float | None = None
    efficiency: float | None = None
    point_steps_per_second: float | None = None
    exposed_fraction: float | None = None
    nodes: int | None = None
    transport: str | None = None
    hardware: str | None = None


def objection(study: Study, case: Case, timing: Table) -> str | None:
    """Why a timing is not the one that was planned."""
    if timing["ranks"] != case.ranks:
        return "wrong-ranks"
    if timing["points"] != case.plan["points"]:
        return "wrong-grid"
    if timing["steps"] != study.steps:
        return "incomplete"
    return None


def read_row(study: Study, case: Case, directory: Path) -> Row:
    grids = case.plan["points"]
    points = sum(math.prod(grid) for grid in grids["scalars"].values() or [grids["flow"]])
    row = Row(
        ranks=case.ranks,
        status="projection" if study.projection else "missing",
        flow_grid="x".join(map(str, grids["flow"])),
        layout="x".join(map(str, case.plan["layout"])),
        points_per_rank=points / case.ranks,
        model_seconds_per_step=case.plan["seconds_per_step"],
    )
    path = directory / case.name / "timing.json"
    if not path.exists():
        return row
    try:
        timing = json.loads(path.read_text())
        if cause := objection(study, case, timing):
            return replace(row, status=cause)
        exposed = sum(timing["phases"][name]["mean"] for name in ("face_exposed", "flow_exposed"))
        return replace(
            row,
            status="measured",
            seconds_per_step=timing["seconds_per_step"],
            point_steps_per_second=points / timing["seconds_per_step"],
            exposed_fraction=exposed / (timing["steps"] * timing["seconds_per_step"]),
            nodes=timing["hardware"]["nodes"],
            transport=timing["transport"],
            hardware="; ".join(timing["hardware"]["models"]),
        )
    except (ValueError, KeyError, TypeError):
        return replace(row, status="damaged")


def reference(rows: list[Row]) -> Row:
    """The row whose efficiency is 1, for the measurements and the model alike."""
    return next((row for row in rows if row.seconds_per_step), rows[0])


def read_rows(study: Study, directory: Path) -> list[Row]:
    rows = [read_row(study, case, directory) for case in study.cases]
    base = reference(rows)
    for row in rows:
        load = row.points_per_rank / base.points_per_rank
        row.model_efficiency = load * base.model_seconds_per_step / row.model_seconds_per_step
        if row.seconds_per_step and base.seconds_per_step:
            row.efficiency = load * base.seconds_per_step / row.seconds_per_step
    return rows


def write_table(rows: list[Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [field.name for field in fields(Row)], lineterminator="\n")
        writer.writeheader()
        writer.writerows(asdict(row) for row in rows)


def summary(rows: list[Row]) -> str:
    def cells(seconds: float | None, efficiency: float | None) -> str:
        return f"{seconds:14.4g}{efficiency:12.1%}" if seconds else f"{'-':>14}{'-':>12}"

    lines = [f"{'ranks':>7}  {'status':12}        s/step  efficiency  model s/step  efficiency"]
    for row in rows:
        measured = cells(row.seconds_per_step, row.efficiency)
        model = cells(row.model_seconds_per_step, row.model_efficiency)
        lines.append(f"{row.ranks:7}  {row.status:12}{measured}{model}")
    return "\n".join(lines)
