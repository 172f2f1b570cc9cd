"""Stands in for the executable and its launcher, with times that a test can work out by hand.

    mock_batchelor.py check DECK ...                  the real check, with a made-up model
    mock_batchelor.py -n RANKS PROGRAM run DECK ...   writes a timing.json, and runs nothing

With p points on a rank, the model's step takes p / speed + (ranks - 1) seconds, where speed is
the number in the machine's file, or 1000. A measured step takes p / 500 + 4 (ranks - 1).

The model's long step takes that time for each substep. A measured long step has a length of
0.5 / ranks, and 2 (ranks + 1) substeps.
"""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

arguments = sys.argv[1:]


def take(flag: str) -> str | None:
    if flag not in arguments:
        return None
    at = arguments.index(flag)
    arguments.pop(at)
    return arguments.pop(at)


def check(*words: str) -> tuple[dict, float]:
    result = subprocess.run([os.environ["BATCHELOR"], "check", *words], stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(result.returncode)
    plan = json.loads(result.stdout)
    return plan, math.prod(plan["points"]["scalars"]["dye"]) / plan["ranks"]


if arguments[0] == "check":
    machine = take("--machine")
    plan, points = check(*arguments[1:])
    speed = float(Path(machine).read_text()) if machine else 1000
    seconds = plan.get("substeps", 1) * (points / speed + plan["ranks"] - 1)
    print(json.dumps(plan | {"seconds_per_step": seconds}))
else:
    ranks, device, output = take("-n"), take("--device"), Path(take("--output"))
    if ranks == os.environ.get("FAIL_ON_RANKS"):
        sys.exit("out of memory")
    plan, points = check(*arguments[2:], "--ranks", ranks, "--json")
    steps = int(re.search(r"max_steps = (\d+)", " ".join(arguments))[1]) - 2
    timing = plan | {
        "steps": steps,
        "seconds_per_step": points / 500 + 4 * (plan["ranks"] - 1),
        "transport": "mpi",
        "hardware": {"nodes": 1, "models": [f"mock {device}"]},
        "phases": {name: {"mean": steps / 2} for name in ("face_exposed", "flow_exposed")},
    }
    output.mkdir()
    (output / "timing.json").write_text(json.dumps(timing))
    if "substeps" in plan:
        last = f"{steps + 2},{(steps + 2) * 0.5 / int(ranks)},{2 * (int(ranks) + 1)}"
        (output / "series.csv").write_text(f"step,time,substeps\n0,0,0\n{last}\n")
