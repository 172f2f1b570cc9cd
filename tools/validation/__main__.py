"""Runs the cases of docs/validation.md, whose decks are in inputs/validation, and judges them.

`run` takes taylor-green, schmidt, refine, adaptive and long-steps unless you name cases. One core
is enough for coarse-grids, and the others need a GPU of 80 GB. It goes on from where it was
stopped, but a run that writes no checkpoint starts again. A complete run is skipped until you
remove its directory. --coarsen and --shorten make a quick trial, in which a forced flow keeps its
resolution and so has a lower Reynolds number.

`assess` takes every case that has been run unless you name some, and exits with 1 if a result
disagrees with what is expected. Without --record it writes CASE.md and figures/ into the
directory. It needs no checkpoints, so you can leave those behind when you move the runs.

The published Taylor-Green curve is spectral_Re1600_512.gdiag of the International Workshop on
High-Order CFD Methods, of which NVIDIA's cuDecomp repository has a copy. Its columns are the time,
the energy, -dE/dt and the enstrophy.
"""

import argparse
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from batchelor import InputError, Run

from . import (
    adaptive,
    buoyant_steps,
    coarse_grids,
    fingers,
    long_steps,
    mixing,
    real_dye,
    single_precision,
    stratified,
    studies,
    taylor_green,
)
from .jobs import JOBS
from .results import Result
from .running import GRIDS, STUDIES, Runner, complete_run

DEFAULT_CASES = ("taylor-green", "schmidt", "refine", "adaptive", "long-steps")
CASES = (*DEFAULT_CASES, *STUDIES, *JOBS)
# Each of these takes the directory that has all the runs.
ASSESSMENTS: dict[str, Callable[[Path], Result]] = {
    "schmidt": lambda runs: mixing.assess_schmidt(Run(runs / "schmidt")),
    "refine": lambda runs: mixing.assess_refine(Run(runs / "refine")),
    "adaptive": lambda runs: adaptive.assess(runs / "adaptive"),
    "long-steps": lambda runs: long_steps.assess(complete_run(runs / "long-steps")),
    "high-schmidt": lambda runs: studies.assess_high_schmidt(complete_run(runs / "high-schmidt")),
    "high-reynolds": lambda runs: studies.assess_high_reynolds(
        complete_run(runs / "high-reynolds")
    ),
    "coarse-grids": coarse_grids.assess,
    "real-dye": real_dye.assess,
    "paddi": fingers.assess_paddi,
    "ocean-fingers": fingers.assess_ocean,
    "stratified": stratified.assess,
    "buoyant-steps": buoyant_steps.assess,
}
PROGRAM = Path(__file__).parents[2] / "build" / "batchelor"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/validate",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    steps = parser.add_subparsers(dest="step", required=True)
    run = steps.add_parser("run", help="runs the cases, or what is left of them")
    assess = steps.add_parser("assess", help="writes the table and the figures")
    for step in (run, assess):
        step.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
        step.add_argument("--directory", type=Path, default="runs/validation", help="of the runs")
    add = run.add_argument
    add("--program", default=shlex.quote(str(PROGRAM)), help="with its launcher, as one word")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="for every deck")
    add("--once", action="store_true", help="exits with 75 at time.wall_limit, and does not resume")
    add(
        "--coarsen",
        type=int,
        choices=(1, 2, 4, 8, 16),
        default=1,
        help="divides the grids",
    )
    add("--shorten", type=float, default=1, metavar="FACTOR", help="divides the times")
    add("--grid", action="append", help="of adaptive: auto, auto-TOLERANCE or refine-N")
    add = assess.add_argument
    add("--reference", type=Path, metavar="FILE", help="the published Taylor-Green curve")
    add("--record", type=Path, metavar="PAGE", help="puts the results into docs/validation.md")
    return parser


def _run(options: argparse.Namespace) -> int:
    if not options.shorten > 0:
        raise InputError("--shorten must be above zero")
    if options.grid and "adaptive" not in (options.cases or CASES):
        raise InputError("--grid is for the case adaptive")
    scaling = (options.coarsen, options.shorten)
    grids = options.grid or list(GRIDS)
    runner = Runner(options.program, options.directory, options.set, *scaling, options.once, grids)
    for case in options.cases or DEFAULT_CASES:
        runner.run(case)
    return 0


def _result(case: str, options: argparse.Namespace) -> Result:
    if case in ASSESSMENTS:
        return ASSESSMENTS[case](options.directory)
    if not options.reference:
        raise InputError(f"{case} needs the published curve: --reference FILE")
    if case == "single-precision":
        return single_precision.assess(options.directory, options.reference)
    return taylor_green.assess(Run(options.directory / case), options.reference)


def _assess(options: argparse.Namespace) -> int:
    last_runs = {case: JOBS[case][-1].name if case in JOBS else case for case in CASES}
    cases = options.cases or [c for c in CASES if (options.directory / last_runs[c]).exists()]
    if not cases:
        raise InputError(f"{options.directory}: no case has been run there")
    results = [_result(case, options) for case in cases]
    for result in results:
        print(f"## {result.case}\n\n{result.markdown()}\n")
        if options.record:
            result.record(options.record)
        else:
            text = result.write(options.directory, ("png", "pdf", "csv"))
            (options.directory / f"{result.case}.md").write_text(f"{text}\n", "utf-8")
    return 0 if all(result.agrees for result in results) else 1


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        if unknown := [case for case in options.cases if case not in CASES]:
            raise InputError(f"{unknown[0]} is no case; there are {', '.join(CASES)}")
        return _run(options) if options.step == "run" else _assess(options)
    except subprocess.CalledProcessError as error:
        return max(error.returncode, 1)  # the program has said why
    except (InputError, OSError) as error:
        print(f"validate: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
