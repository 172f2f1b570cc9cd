"""Weak and strong scaling studies from one deck. The manual is docs/reference/scaling-tool.md."""

import argparse
import shlex
import sys
from pathlib import Path

from launch import Launcher, Slurm
from program import Refusal, count, find_program, find_solver
from study import Planner, Study
from table import read_rows, summary, write_table


def counts(text: str) -> list[int]:
    return sorted({count(word.strip()) for word in text.split(",")})


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["weak", "strong"])
    add("deck", type=Path)
    add("--ranks", type=counts, required=True, metavar="N,...", help="the rank counts")
    add("--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="overrides a deck's key")
    add("--machine", type=Path, metavar="FILE", help="the output of `batchelor bench --calibrate`")
    add("--program", metavar="FILE", help="default: the checkout's build, or batchelor on PATH")


def add_launch_arguments(parser: argparse.ArgumentParser, launcher: str) -> None:
    add = parser.add_argument
    add("--steps", type=count, default=20, metavar="N", help="timed steps (default: 20)")
    add("--device", choices=["gpu", "cpu"], default="gpu", help="default: gpu")
    add("--launcher", type=shlex.split, default=launcher, help=f"default: {launcher}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scaling", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="runs the cases here, in turn, and collects them")
    submit = commands.add_parser("submit", help="writes and submits a Slurm job for each case")
    project = commands.add_parser("project", help="tables and plots the model alone")
    for command in (run, submit, project):
        add_study_arguments(command)
    add_launch_arguments(run, "mpiexec")
    add_launch_arguments(submit, "srun")
    project.set_defaults(steps=1)
    add = submit.add_argument
    add("--ranks-per-node", type=count, required=True, metavar="N", help="one for each GPU")
    add("--cores-per-rank", type=count, default=4, metavar="N", help="default: 4")
    add("--sbatch", type=shlex.split, default="", help="flags, as in --sbatch='--account=abc'")
    add("--write-only", action="store_true", help="writes the jobs and submits none")
    gather = commands.add_parser("collect", help="tables and plots the cases finished so far")
    gather.add_argument("output", type=Path, metavar="DIR")
    return parser.parse_args()


def plan(options: argparse.Namespace) -> tuple[Study, str]:
    """Writes nothing until the program has accepted every case."""
    program = find_solver(options.program)
    if options.command == "run":
        find_program(options.launcher[0] if options.launcher else "--launcher")
    elif options.command == "submit" and not options.write_only:
        find_program("sbatch")
    planner = Planner(program, options.deck, options.set, options.machine)
    study = Study(
        kind=options.kind,
        steps=options.steps,
        model=options.machine.name if options.machine else "built-in H100 figures",
        projection=options.command == "project",
        cases=planner.cases(options.kind, options.ranks, options.steps),
    )
    study.save(options.output)
    for case in study.cases:
        if not case.plan["fits"]:
            needs = f"{case.plan['device_bytes'] / 2**30:.4g} GiB on a rank"
            machine = case.plan["machine"]["name"]
            print(f"scaling: {case.name} needs {needs}, too much for {machine}", file=sys.stderr)
    return study, program


def collect(directory: Path) -> bool:
    """Returns whether every case has been measured."""
    study = Study.load(directory)
    rows = read_rows(study, directory)
    write_table(rows, directory / "scaling.csv")
    print(f"{summary(study, rows)}\nwrote {directory / 'scaling.csv'}")
    try:
        from plot import draw  # compute nodes often lack Matplotlib
    except ModuleNotFoundError as error:
        print(f"scaling: no plot: {error}; collect again where it is installed", file=sys.stderr)
    else:
        draw(study, rows).savefig(directory / "scaling.png", dpi=200)
        print(f"wrote {directory / 'scaling.png'}")
    return all(row.status == "measured" for row in rows)


def carry_out(options: argparse.Namespace) -> bool:
    if options.command == "collect":
        collect(options.output)
        return True
    study, program = plan(options)
    if options.command == "project":
        collect(options.output)
        return True
    launcher = Launcher(options.launcher, program, options.device, options.output.absolute())
    if options.command == "run":
        for case in study.cases:
            if not launcher.run(case):
                print(f"scaling: failed; see {launcher.file(case, 'log')}", file=sys.stderr)
        return collect(options.output)
    slurm = Slurm(launcher, options.ranks_per_node, options.cores_per_rank, options.sbatch)
    for case in study.cases:
        slurm.write(case)
    if options.write_only:
        return True
    refused = [case.name for case in study.cases if not slurm.submit(case)]
    if refused:
        print(f"scaling: sbatch refused {', '.join(refused)}", file=sys.stderr)
    return not refused


if __name__ == "__main__":
    try:
        sys.exit(0 if carry_out(parse_arguments()) else 1)
    except (Refusal, OSError) as error:
        print(f"scaling: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, Refusal | FileNotFoundError) else 1)
