"""What the acceptance job launches and records on more nodes than we have, with mocks."""

import json
import math
import re
import subprocess
from pathlib import Path

import pytest
from campaign import EXECUTABLE, lines, write_program
from mocks import Scheduler

LAUNCHER = """
export RANKS=8
while [[ $1 == -* ]]; do
  case $1 in --ntasks=*) RANKS=${1#*=} ;; -n) RANKS=$2 && shift ;; esac
  shift
done
exec "$@"
"""
# Only the measurements succeed. A step takes as many seconds as there are ranks.
SOLVER = """
echo "$*" >>commands
if [[ $1 == bench ]]; then
  printf '%s\\n' 'NCCL version {2}' '{' '  "name": "A GPU",' 'UCX WARN "' \\
    '  "link_bandwidth": 2e10' '}'
  exit
fi
[[ $2 == */scaling.toml ]] || exit 1
[[ ${@: -1} != "${KILL_AT:-}" ]] || exec kill -KILL $PPID
mkdir "${@: -1}"
printf '%s\\n' '{' "  \\"ranks\\": $RANKS," '  "stopped_by": null,' \\
  "  \\"seconds_per_step\\": $RANKS.0" '}' >"${@: -1}/timing.json"
"""


def accept(scheduler: Scheduler, flags: str = "", **environment: str) -> dict:
    for name, text in {"srun": LAUNCHER, "mpiexec": LAUNCHER, "batchelor": SOLVER}.items():
        write_program(f"bin/{name}", text)
    write_program("bin/h5dump", "exit 1")
    assert scheduler.run(f"accept --output out {flags}", **environment) != 0
    return json.loads(Path("out/machine.json").read_text())


def series(machine: dict) -> list[tuple[int, float]]:
    rows = machine["acceptance"]["weak_scaling"]
    return [(row["ranks"], row["efficiency"]) for row in rows if row["scheme"] == "runge-kutta"]


def command_for(case: str) -> str:
    (command,) = (line for line in lines("commands") if line.endswith(f"out/{case}"))
    return command


def test_the_series_doubles_the_nodes(scheduler: Scheduler) -> None:
    assert series(accept(scheduler)) == [(1, 1), (2, 0.5), (4, 0.25), (8, 0.125)]
    assert "grid.points=[64, 128, 128]" in command_for("semi-lagrangian-4")


def test_pbs_can_be_told_the_ranks_of_a_node_and_the_box_grows_with_them() -> None:
    scheduler = Scheduler("pbs")
    Path("nodes").write_text("a\nb\nc\n")
    script = Path("jobs/pbs.sh")
    script.write_text(script.read_text().replace("\n# ranks_per_node=4", "\nranks_per_node=4"))
    assert [ranks for ranks, _ in series(accept(scheduler))] == [1, 4, 8, 12]
    overrides = re.findall(r"--set (.*?)(?= --)", command_for("semi-lagrangian-12"))
    values = dict(override.split("=") for override in overrides)
    assert json.loads(values["grid.length"]) == pytest.approx([n * math.tau for n in (2, 2, 3)])
    flags = [word for override in overrides for word in ("--set", override)]
    check = [EXECUTABLE, "check", "jobs/scaling.toml", *flags, "--ranks", "12", "--json"]
    plan = json.loads(subprocess.check_output(check))
    assert plan["points"]["scalars"]["dye"] == [1024, 1024, 1536]


def test_the_machines_flags_reach_the_timed_runs_and_the_file_holds_any_text() -> None:
    flags = r"""--set 'parallel.transport="mpi"' --set=parallel.staging=always --set 'a=\é	'"""
    machine = accept(Scheduler("slurm"), f"{flags} --points=64")
    assert machine["acceptance"]["flags"].endswith(r"staging=always --set a=\???")
    assert (machine["name"], machine["link_bandwidth"]) == ("A GPU", 2e10)
    calibration = "bench --calibrate --points 64 --device gpu --transport mpi --staging always"
    assert calibration in lines("commands")
    timed = command_for("runge-kutta-8")
    assert "parallel.staging=always" in timed and " a=" not in timed


def test_a_killed_job_leaves_what_it_had_measured() -> None:
    machine = accept(Scheduler("slurm"), KILL_AT="out/semi-lagrangian-1")
    assert not machine["acceptance"]["finished"] and len(series(machine)) == 4


@pytest.mark.parametrize("name", ["slurm", "pbs"])
def test_the_site_blocks_are_shell_once_their_comment_marks_are_gone(name: str) -> None:
    text = Path(f"jobs/{name}.sh").read_text()
    settings = re.findall(r"(?m)^# ((?:export |\w+=).*)", text)
    show = 'echo "$NCCL_NET, $FI_MR_CACHE_MONITOR, ${launcher[0]}"'
    result = subprocess.check_output(["bash", "-ec", "\n".join([*settings, show])], text=True)
    expected = {"slurm": "IB, userfaultfd, srun", "pbs": "AWS Libfabric, userfaultfd, mpiexec"}
    assert result.strip() == expected[name]
