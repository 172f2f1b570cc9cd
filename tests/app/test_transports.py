"""What a job says of its cores and transports, and what it does when one cannot start."""

import json
import os
from pathlib import Path

import pytest
from program import (
    DEVICE,
    EXECUTABLE,
    MPIEXEC,
    STIRRED,
    UNBROKEN,
    Result,
    assert_as_if_unbroken,
    launch,
    preloading,
    run,
    run_arguments,
    succeed,
)

needs_gpu = pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU, and BATCHELOR_DEVICE=gpu")
SAVING = ["checkpoint.interval=0.2", "checkpoint.host_copy=always", "tracers.count=50"]
# NCCL lets two ranks share a GPU only if they seem to be on different hosts.
APART = ["sh", "-c", 'NCCL_HOSTID=rank$PMI_RANK$OMPI_COMM_WORLD_RANK exec "$@"', "sh"]


def on_two_ranks(wrapper: list[str], *flags: str) -> Result:
    return launch(
        [*MPIEXEC, "-n", "2", *wrapper, EXECUTABLE, *run_arguments(STIRRED, *SAVING, *flags)]
    )


def as_if_staged(wrapper: list[str], *flags: str) -> Result:
    staged = ["parallel.transport=mpi", "parallel.staging=always", "--output", str(UNBROKEN)]
    run(STIRRED, *SAVING, *staged, ranks=2)
    result = on_two_ranks(wrapper, *flags)
    assert result.returncode == 0, result.stderr
    assert_as_if_unbroken(16)
    return result


def test_staging_changes_no_bit_and_ranks_that_share_a_core_are_warned() -> None:
    core = str(min(os.sched_getaffinity(0)))
    result = as_if_staged(["taskset", "--cpu-list", core])
    assert result.stderr.count("warning: too few cores: rank 0 has 0.5, for ") == 1


def test_ranks_with_a_core_each_are_not_warned() -> None:
    if DEVICE == "gpu" or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores, and a run on them")
    assert "cores" not in on_two_ranks([], "time.max_steps=1").stderr


def test_check_takes_the_write_rate_from_the_acceptance_job() -> None:
    Path("case.toml").write_text(STIRRED)
    Path("machine.json").write_text('{"write_bandwidth": 1000, "acceptance": {"nodes": 2}}')
    plan = json.loads(succeed("check", "case.toml", "--machine", "machine.json", "--json").stdout)
    assert plan["checkpoint_seconds"] == plan["checkpoint_bytes"] / 1000


@needs_gpu
def test_every_thread_in_mpi_has_a_context() -> None:
    assert "ranks share a GPU" in as_if_staged(["env", preloading("gpu_mpi")]).stdout


@needs_gpu
def test_auto_takes_nccl_if_it_starts_and_logs_its_defaults() -> None:
    log = as_if_staged([*APART, "env", "CUDA_MODULE_LOADING=LAZY"]).stdout
    assert "transport  nccl" in log and "defaults   NCCL_NCHANNELS_PER_NET_PEER=4\n" in log


@needs_gpu
def test_tiles_travel_over_nccl_as_over_mpi() -> None:
    blob = 'initial = { kind = "blob", radius = 0.25, centre = [0.3, 3, 3.2] }, lower_bound = 0'
    keys = "schmidt = 60, refine = 16, tiles = true, max_fine_fraction = 1"
    flags = [f"scalars={{ dye = {{ {keys}, {blob} }} }}", "grid.points=8", "time.max_steps=4"]
    flags += ["flow.viscosity=0.15"]
    staged = ["parallel.transport=mpi", "parallel.staging=always", "--output", str(UNBROKEN)]
    run(STIRRED, *SAVING, *flags, *staged, ranks=2)
    result = on_two_ranks(APART, *flags, "parallel.transport=nccl")
    assert result.returncode == 0, result.stderr
    assert "transport  nccl" in result.stdout
    assert_as_if_unbroken(4)


@needs_gpu
def test_auto_takes_mpi_if_nccl_cannot_start() -> None:
    result = as_if_staged([*APART, "env", "NCCL_NET=absent"])
    assert "transport  mpi (NCCL cannot start" in result.stdout
    assert "warning: NCCL cannot start" in result.stderr


@needs_gpu
def test_an_mpi_that_refuses_gpu_pointers_is_staged() -> None:
    result = as_if_staged(["env", preloading("gpu_mpi"), "FALSE_CLAIM=refuse"])
    assert "staged through pinned memory" in result.stdout
    if "cannot tell" not in result.stdout:
        assert "MPI claims to be GPU-aware but is not" in result.stderr


@needs_gpu
def test_an_mpi_that_crashes_on_gpu_pointers_tells_the_cure() -> None:
    if "MPI is not GPU-aware" not in on_two_ranks([], "--output", "plain").stdout:
        pytest.skip("needs an MPI that says it is not GPU-aware")
    result = on_two_ranks(["env", preloading("gpu_mpi"), "FALSE_CLAIM=crash"])
    assert result.returncode != 0 and 'Set parallel.staging = "always"' in result.stderr
