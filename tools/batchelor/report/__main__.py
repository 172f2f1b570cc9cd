import argparse
import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from .. import InputError, Run, __version__
from .._window import Window
from . import distributions, dye, fluxes, histories, increments, parts, planes, statistics
from .drawing import Plot
from .page import write_averages, write_page
from .study import Study
from .verdicts import remarks


def _shown(study: Study, *figures: Iterable[Plot]) -> list[Plot]:
    plots = [plot for figure in figures for plot in figure if not plot.is_empty()]
    for plot in plots:
        histories.mark_times(study, plot)
    return plots


def results(study: Study, against_schmidt: Sequence[str] = ()) -> list[Plot]:
    return _shown(
        study,
        planes.cuts(study),
        planes.movies(study),
        histories.flow_history(study),
        histories.stratification(study),
        histories.scalar_history(study),
        dye.clouds(study),
        dye.concentrations(study),
        distributions.decay(study),
        dye.means_by_concentration(study),
        parts.reactions(study),
        parts.budget_terms(study),
        statistics.energy_spectrum(study),
        statistics.scalar_spectrum(study),
        statistics.conductive_spectrum(study),
        fluxes.transfer(study),
        fluxes.line_spectra(study),
        fluxes.axisymmetric_spectra(study),
        planes.profiles(study),
        distributions.pdfs(study),
        distributions.moments(study),
        distributions.joint_dissipation(study),
        distributions.conditional_means(study),
        distributions.alignment(study),
        increments.structure_functions(study),
        increments.increment_pdfs(study),
        statistics.yaglom_over_directions(study),
        statistics.yaglom(study),
        fluxes.pairs(study),
        statistics.against_schmidt(study, against_schmidt),
        planes.probes(study),
        parts.tracers(study),
        parts.particles(study),
    )


def checks(study: Study) -> list[Plot]:
    return _shown(
        study,
        histories.resolution(study),
        planes.resolution_maps(study),
        parts.grids(study),
        histories.long_steps(study),
        histories.budgets(study),
        histories.timing(study),
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="batchelor-report",
        description="Makes an HTML report of a run, or of several overlaid, and prints its path.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="an output directory")
    add("--output", type=Path, metavar="DIR", help="by default RUN/report; needed for several runs")
    add("--start", type=float, metavar="TIME", help="of the averages; by default half way")
    add("--end", type=float, default=math.inf, metavar="TIME", help="by default the latest time")
    add(
        "--against-schmidt",
        action="append",
        default=[],
        metavar="NAME",
        help="plots this average of the scalars against Sc; may be repeated",
    )
    add("--version", action="version", version=__version__)
    return parser


def _report(options: argparse.Namespace) -> Path:
    study = Study([Window(Run(run), options.start, options.end) for run in options.runs])
    if len(options.runs) > 1 and not options.output:
        raise InputError("a report of several runs needs --output")
    directory: Path = options.output or options.runs[0] / "report"
    science, numerics = results(study, options.against_schmidt), checks(study)
    for flow in study.flows:
        if flow.field.caveat:
            print(f"batchelor-report: warning: {flow.field.caveat}", file=sys.stderr)
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{directory}: the report's directory cannot be where a file is") from None
    judged = " ".join(map(str, remarks(study)))
    for plot in science + numerics:
        plot.verdicts = judged
        plot.save(directory)
    write_averages(study, directory / "averages.csv")
    return write_page(study, science, directory, numerics)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        # What is undefined, as in a fluid at rest, is NaN and is left out of the figures.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            print(_report(options))
    except (InputError, OSError) as error:
        print(f"batchelor-report: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
