""".ci/skips.py excuses a skip only for the lack of a GPU, or if the test passed on other ranks."""

import subprocess
import sys
from pathlib import Path

from solver import ROOT

EXCUSED = """
[ RUN      ] Halo.Wraps
halo_test.cpp:9: Skipped
needs two ranks
[  SKIPPED ] Halo.Wraps (0 ms)
[ RUN      ] Halo.Wraps
[       OK ] Halo.Wraps (3 ms)
[ RUN      ] Sweep.Agrees
sweep_test.cpp:7: Skipped
needs a GPU
[  SKIPPED ] Sweep.Agrees (0 ms)
SKIPPED [2] test_transports.py:60: needs a GPU
skipped: there is no GPU: this build has no CUDA
"""
UNEXCUSED = """
[ RUN      ] Sweep.OnTheGpu
sweep_test.cpp:9: Skipped
needs MPICH
[  SKIPPED ] Sweep.OnTheGpu (0 ms)
SKIPPED [1] hosts.py:26: there is no sbatch
skipped: the app tests need a Python with h5py
"""


def judged(log):
    Path("log").write_text(log)
    command = [sys.executable, ROOT / ".ci/skips.py", "log"]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.returncode, [line.strip() for line in result.stderr.splitlines()[1:]]


def test_only_unexcused_skips_are_named_and_fail():
    assert judged(EXCUSED) == (0, [])
    named = [
        "Sweep.OnTheGpu: sweep_test.cpp:9: Skipped needs MPICH",
        "hosts.py:26: there is no sbatch",
        "the app tests need a Python with h5py",
    ]
    assert judged(EXCUSED + UNEXCUSED) == (1, named)
