"""The end of tools/run: the run itself, and then its report."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from solver import EXECUTABLE, ROOT, STILL, batchelor

from report_after_run import output_directory


def start(*arguments, python):
    script = f'set -euo pipefail; source "{ROOT}/tools/setup.sh"; run_and_report "$@"'
    Path("case.toml").write_text(STILL)
    return subprocess.Popen(
        ["bash", "-c", script, "bash", EXECUTABLE, "case.toml", "--device", "cpu", *arguments],
        env=os.environ | {"BATCHELOR_PYTHON": python, "BATCHELOR_SETUP": "site"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell cannot trap a signal that was ignored when it started.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_last_line_is_the_path_of_the_report():
    process = start("--set", "scalars={}", "--set", "output={}", python=sys.executable)
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    assert output.splitlines()[-1] == "runs/case/report/report.html"
    assert Path("runs/case/report/report.html").exists()


@pytest.mark.parametrize("python", ["false", "no-such-python"])
def test_failed_report_leaves_the_run_a_success(python):
    process = start(python=python)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 0 and "it has no report" in errors


def test_failed_run_gets_no_report():
    process = start("--set", "grid.points=7", python="false")
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 2 and "report" not in errors


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGINT, signal.SIGTERM])
def test_signal_reaches_the_run_and_its_status_is_kept(number):
    process = start("--set", "time.end=100", python="false")
    assert any(line.startswith("step") for line in process.stdout)
    process.send_signal(number)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 75 and "it has no report" in errors


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--output", "a", "--set", "output.directory=b"],
        ["--set=output.directory=a", "--set", 'output.directory="b c"', "--overwrite"],
        ["--set", "output={ directory = 'a' }"],
    ],
)
def test_directory_is_the_one_that_the_solver_wrote(flags):
    Path("my.case.toml").write_text(STILL)
    arguments = ["my.case.toml", "--device", "cpu", "--set", "time.end=0", *flags]
    batchelor("run", *arguments)
    assert Path(output_directory(arguments), "series.csv").exists()
