"""The scripts and the executable under a real Slurm of two nodes."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from campaign import (
    EXECUTABLE,
    ROOT,
    bits,
    last_checkpoint,
    lines,
    set_site,
    timing,
    wait_until,
    write_program,
)
from two_nodes import Slurm, two_node_slurm

SMALL = ["--set", "grid.points=[8, 10, 12]", "--set", "flow.viscosity=0.1", "--device", "cpu"]
RUN = ["jobs/slurm.sh", "run", "deck.toml", *SMALL, "--output"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Slurm]:
    with two_node_slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm


@pytest.fixture
def slurm(cluster: Slurm) -> Iterator[Slurm]:
    set_site(program=shlex.quote(EXECUTABLE), launcher="(srun --mpi=pmi2)")
    shutil.copy("jobs/acceptance.toml", "deck.toml")
    yield cluster
    cluster.cancel_all()
    print(*lines("log"), sep="\n")


def await_new_row(directory: str) -> None:
    rows = max(len(lines(f"{directory}/series.csv")), 2)
    wait_until(lambda: len(lines(f"{directory}/series.csv")) > rows)


def test_three_jobs_end_with_the_bits_of_one(slurm: Slurm) -> None:
    job = slurm.submit(*RUN, "chained")
    for leg in (1, 2):
        await_new_row("chained")
        slurm("scancel", "--batch", "--signal=USR1", job)  # as --signal does near the limit
        assert slurm.await_rest(job) == "PENDING"
        assert timing("chained")["stopped_by"] == "SIGUSR1"
        step = int(last_checkpoint("chained").stem.removeprefix("step-"))
        if leg == 2:  # Only now is there an end, so no job can reach it before its signal.
            deck = Path("deck.toml")
            deck.write_text(deck.read_text().replace("[time]", f"[time]\nmax_steps = {step + 5}"))
        # Slurm fails a job that starts in the second in which its last credential was revoked.
        slurm("scontrol", "update", f"JobId={job}", "StartTime=now+3")
    slurm.await_empty_queue()
    assert slurm.state_of(job) == "COMPLETED"
    assert (timing("chained")["first_step"], timing("chained")["ranks"]) == (step, 2)
    assert sum("resubmitting" in line for line in lines("log")) == 2
    assert any(line.startswith("wall_limit") for line in lines("chained/deck.toml"))

    slurm.submit("--time=9", *RUN, "unbroken")  # a limit that squeue prints as M:SS
    slurm.await_empty_queue()
    assert timing("unbroken")["first_step"] == 0
    assert lines("chained/series.csv") == lines("unbroken/series.csv")
    chained = bits(last_checkpoint("chained"))
    assert "scalars/late/theta" in chained and chained == bits(last_checkpoint("unbroken"))


def test_scancel_ends_the_chain_with_a_checkpoint(slurm: Slurm) -> None:
    job = slurm.submit(*RUN, "out")
    await_new_row("out")
    slurm("scancel", job)
    assert slurm.await_rest(job) == "CANCELLED"
    assert bits(last_checkpoint("out"))
    assert not any("resubmitting" in line for line in lines("log"))


def accept(slurm: Slurm) -> tuple[str, list[str], dict]:
    """The job's state, its verdicts and its machine file, which `check` must take."""
    if not shutil.which("h5dump"):
        pytest.skip("there is no h5dump")
    job = slurm.submit("jobs/slurm.sh", "accept", *SMALL, "--points", "32", "--output", "out")
    slurm.await_empty_queue()
    machine = json.loads(Path("out/machine.json").read_text())
    check = [EXECUTABLE, "check", "deck.toml", "--machine", "out/machine.json", "--json"]
    used = json.loads(subprocess.check_output(check))["machine"]
    assert all(used[key] == machine[key] for key in machine.keys() & used.keys())
    assert used["link_measured"] == ("link_bandwidth" in machine)
    verdicts = lines("out/verdicts.txt")
    assert machine["acceptance"]["verdicts"] == [
        {"check": line[8:], "passed": line.startswith("passed")} for line in verdicts
    ]
    return slurm.state_of(job), [line[:6] for line in verdicts], machine


def test_the_acceptance_job_passes_and_describes_the_machine(slurm: Slurm) -> None:
    state, verdicts, machine = accept(slurm)
    assert (state, verdicts) == ("COMPLETED", ["passed"] * 12)
    record = machine["acceptance"]
    assert machine["link_measured"] and record["passed"]
    assert (record["ranks"], record["hardware"]["nodes"], record["transport"]) == (2, 2, "mpi")
    assert record["libraries"] == timing("out/unbroken")["libraries"]

    cases = [(scheme, ranks) for scheme in ("runge-kutta", "semi-lagrangian") for ranks in (1, 2)]
    written = []
    for row, (scheme, ranks) in zip(record["weak_scaling"], cases, strict=True):
        alone, case = timing(f"out/{scheme}-1"), timing(f"out/{scheme}-{ranks}")
        assert (row["scheme"], row["ranks"], row["nodes"]) == (scheme, ranks, ranks)
        assert case["points"]["scalars"]["dye"] == [32, 32, 32 * ranks]
        assert (case["phases"]["passes"]["max"] > 0) == (scheme == "semi-lagrangian")
        efficiency = alone["seconds_per_step"] / case["seconds_per_step"]
        assert row["efficiency"] == pytest.approx(efficiency, rel=1e-3)
        written += case["checkpoints"]
    assert len(written) == 2 and not list(Path("out").glob("*-2/checkpoints"))
    size, seconds = (sum(entry[key] for entry in written) for key in ("bytes", "write_seconds"))
    assert machine["write_bandwidth"] == pytest.approx(size / seconds, rel=1e-5)


def test_the_acceptance_job_finds_a_small_error_and_runs_that_do_not_stop(slurm: Slurm) -> None:
    write_program(
        "faulty",
        f"""
        [[ $* == */restarted || $* == */long ]] && error=(--set scalars.dye.schmidt=4.000001)
        [[ $* == */limited* || $* == */signalled ]] && error=(--set time.end=0)
        [[ $1 == bench || $* == *-2 ]] && exit 1
        exec {shlex.quote(EXECUTABLE)} "$@" "${{error[@]}}"
        """,
    )
    set_site(program="./faulty")
    state, verdicts, machine = accept(slurm)
    assert (state, verdicts) == ("FAILED", ["passed"] * 4 + ["FAILED"] * 8)
    assert list(machine) == ["name", "acceptance"] and not machine["acceptance"]["passed"]
    assert [row["ranks"] for row in machine["acceptance"]["weak_scaling"]] == [1, 1]


def test_a_scaling_study_runs_as_jobs(slurm: Slurm) -> None:
    tool = [sys.executable, "-S", str(ROOT / "tools" / "scaling")]
    slurm(
        *(*tool, "submit", "weak", "deck.toml", *SMALL, "--output", "study", "--steps", "2"),
        *("--ranks", "1,2", "--ranks-per-node", "2", "--cores-per-rank", "1"),
        *("--program", EXECUTABLE, "--launcher", "srun --mpi=pmi2", "--sbatch=-p p --time=5"),
    )
    slurm.await_empty_queue()
    slurm(*tool, "collect", "study")
    rows = list(csv.DictReader(lines("study/scaling.csv")))
    assert [(row["status"], row["flow_grid"]) for row in rows] == [
        ("measured", "8x10x12"),
        ("measured", "16x10x12"),
    ]
    assert any(line.startswith("finished") for line in lines("study/ranks-00002.log"))


def test_an_ensemble_runs_as_an_array_and_submits_only_what_is_missing(slurm: Slurm) -> None:
    def submit(seeds: int, flags: str = "") -> str:
        return slurm(
            *(f"PYTHONPATH={ROOT / 'tools'}", sys.executable, "-m", "batchelor.ensemble"),
            *("deck.toml", *SMALL, "--set", "time.max_steps=2", "--output", "my 5%a"),
            *("--seeds", str(seeds), "--program", EXECUTABLE, "--slurm", "jobs/slurm.sh"),
            f"--sbatch=--nodes=1 --ntasks-per-node=1 --cpus-per-task=1 {flags}",
        )

    held = submit(1, "--hold").split()[-1]
    assert "1 running or queued, 2 to run" in submit(3)
    slurm("scontrol", "release", held)
    slurm.await_empty_queue()
    for seed in (1, 2, 3):
        assert timing(f"my 5%a/seed-00{seed}")["stopped_by"] is None
        assert f"seed = {seed}" in lines(f"my 5%a/seed-00{seed}/deck.toml")
        assert sum("ended with status 0" in row for row in lines(f"my 5%a/seed-00{seed}.log")) == 1
