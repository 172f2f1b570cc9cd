"""The scripts and the executable under a real Slurm."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import h5py
import pytest
from campaign import EXECUTABLE, ROOT, lines, set_site, wait_until, write_program
from one_node import Slurm, one_node_slurm, why_no_slurm

SMALL = ["--set", "grid.points=[8, 10, 12]", "--set", "flow.viscosity=0.1", "--device", "cpu"]
RUN = ["jobs/slurm.sh", "run", "deck.toml", *SMALL, "--output"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Slurm]:
    if reason := why_no_slurm():
        pytest.skip(reason)
    if "libmpich" not in subprocess.check_output(["ldd", EXECUTABLE], text=True):
        pytest.skip("srun --mpi=pmi2 is known to start only Debian's MPICH")
    with one_node_slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm


@pytest.fixture
def slurm(cluster: Slurm) -> Iterator[Slurm]:
    set_site(program=shlex.quote(EXECUTABLE), launcher="(srun --mpi=pmi2)")
    shutil.copy("jobs/acceptance.toml", "deck.toml")
    yield cluster
    cluster.cancel_all()
    print(*lines("log"), sep="\n")


def timing(directory: str) -> dict:
    return json.loads(Path(directory, "timing.json").read_text())


def last_checkpoint(directory: str) -> Path:
    return max(Path(directory).glob("checkpoints/step-*.h5"))


def bits(path: Path) -> dict[str, bytes]:
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        return {n: file[n][()].tobytes() for n in names if isinstance(file[n], h5py.Dataset)}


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


def accept(slurm: Slurm) -> tuple[str, list[str]]:
    if not shutil.which("h5dump"):
        pytest.skip("there is no h5dump")
    job = slurm.submit("jobs/slurm.sh", "accept", *SMALL)
    slurm.await_empty_queue()
    return slurm.state_of(job), [line[:6] for line in lines(f"acceptance-{job}/verdicts.txt")]


def test_the_acceptance_job_passes(slurm: Slurm) -> None:
    assert accept(slurm) == ("COMPLETED", ["passed"] * 8)


def test_the_acceptance_job_finds_a_small_error_and_runs_that_do_not_stop(slurm: Slurm) -> None:
    write_program(
        "faulty",
        f"""
        [[ $* == */restarted ]] && error=(--set scalars.dye.schmidt=4.000001)
        [[ $* == */limited* || $* == */signalled ]] && error=(--set time.end=0)
        exec {shlex.quote(EXECUTABLE)} "$@" "${{error[@]}}"
        """,
    )
    set_site(program="./faulty")
    assert accept(slurm) == ("FAILED", ["passed"] * 4 + ["FAILED"] * 4)


def test_a_scaling_study_runs_as_jobs(slurm: Slurm) -> None:
    tool = [sys.executable, "-B", "-S", str(ROOT / "tools" / "scaling")]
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
