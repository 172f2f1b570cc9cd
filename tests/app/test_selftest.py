"""`selftest`, and its quick part at the start of a run on a GPU."""

import re
from pathlib import Path

import pytest
from program import DEVICE, SMALL, Result, batchelor, contents, message, run


def verdicts(result: Result) -> dict[str, str]:
    return dict(re.findall(r"^(\w+) +(passed|FAILED|skipped) ", result.stdout, re.MULTILINE))


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_sound_machine_passes(ranks: int) -> None:
    result = batchelor("selftest", "--device", DEVICE, ranks=ranks)
    assert result.returncode == 0, result.stdout + result.stderr
    found = verdicts(result)
    assert found.pop("nccl") in (["passed", "skipped"] if DEVICE == "gpu" else ["skipped"])
    on_gpu = "passed" if DEVICE == "gpu" else "skipped"
    assert found == {"gpu": on_gpu, "mpi": "passed", "hdf5": "passed", "solver": on_gpu}
    assert re.search(r"^mpi +passed +relative error 0\.0e\+00", result.stdout, re.MULTILINE)
    assert contents() == {}


def test_a_missing_gpu_fails_only_if_it_was_asked_for() -> None:
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    result = batchelor("selftest", environment=hidden)
    assert (result.returncode, verdicts(result)["gpu"]) == (0, "skipped")
    result = batchelor("selftest", "--device", "gpu", environment=hidden)
    assert result.returncode == 1
    assert message(result).endswith("failed: gpu, nccl, solver")


@pytest.mark.parametrize(("directory", "ranks"), [("file/below", 1), ("/proc", 2)])
def test_a_place_that_cannot_be_written_fails(directory: str, ranks: int) -> None:
    Path("file").touch()
    result = batchelor("selftest", "--device", "cpu", "--output", directory, ranks=ranks)
    assert (result.returncode, verdicts(result)["hdf5"]) == (1, "FAILED")
    assert message(result).endswith("failed: hdf5")


def test_a_run_on_a_gpu_checks_itself_first() -> None:
    lines = re.findall(r"^selftest .*agrees with the CPU", run(SMALL), re.MULTILINE)
    assert len(lines) == (1 if DEVICE == "gpu" else 0)
