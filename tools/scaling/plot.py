"""Draws a study's time and efficiency: measurements as points, the model as a curve."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter
from study import Study
from table import Row, by_unit_time, costs, reference


def title(study: Study, rows: list[Row]) -> str:
    grids = study.cases[0].plan["points"]
    size = " × ".join(map(str, max(grids["scalars"].values(), default=grids["flow"])))
    text = f"{study.kind.capitalize()} scaling, {size} points"
    if study.kind == "weak":
        text += " per rank" if rows[0].ranks == 1 else f" per {rows[0].ranks} ranks"
    return f"{text}\nProjection by the model: nothing was run" if study.projection else text


def draw(study: Study, rows: list[Row]) -> Figure:
    figure = Figure(figsize=(9, 4), layout="constrained")
    figure.suptitle(title(study, rows))
    time, efficiency = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    ranks = [row.ranks for row in rows]
    measured = [row for row in rows if row.seconds_per_step]
    base = reference(rows)

    per_unit_time = by_unit_time(study, rows)
    seconds, model_seconds = costs(base, per_unit_time)
    per_point = (seconds or model_seconds) / base.points_per_rank
    time.plot(ranks, [per_point * row.points_per_rank for row in rows], ":", color="grey")
    efficiency.plot(ranks, [1] * len(rows), ":", color="grey", label="ideal")
    model = f"{'projection' if study.projection else 'model'} ({study.model})"
    cost = "seconds_per_unit_time" if per_unit_time else "seconds_per_step"
    for axes, column in ((time, cost), (efficiency, "efficiency")):
        axes.plot(ranks, [getattr(row, f"model_{column}") for row in rows], "C1--", label=model)
        if measured:
            values = [getattr(row, column) for row in measured]
            label = f"measured ({base.hardware})"
            axes.plot([row.ranks for row in measured], values, "C0o", label=label)
        axes.set_xscale("log")
        axes.set_xticks(ranks, [str(count) for count in ranks])
        axes.set_xticks([], minor=True)
        axes.set_xlabel("ranks")
        axes.grid(alpha=0.3)

    step = "long step" if study.takes_long_steps else "step"
    time.set_ylabel(f"seconds per {'unit of simulated time' if per_unit_time else step}")
    if study.kind == "strong":
        time.set_yscale("log")
        time.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
        time.yaxis.set_major_formatter("{x:g}")
        time.yaxis.set_minor_formatter(NullFormatter())
    else:
        time.set_ylim(0, 1.1 * time.get_ylim()[1])
    efficiency.set_ylabel(f"efficiency, against {base.ranks} rank{'s' * (base.ranks > 1)}")
    efficiency.set_ylim(0, 1.1 * efficiency.get_ylim()[1])
    efficiency.yaxis.set_major_formatter(PercentFormatter(1))
    efficiency.legend()
    return figure
