"""Bad input, and failures during a run."""

import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    DEVICE,
    ENVIRONMENT,
    EXECUTABLE,
    HANG_SECONDS,
    MPIEXEC,
    OUT,
    SMALL,
    batchelor,
    checkpoint,
    checkpoint_steps,
    datasets,
    launch,
    message,
    refusal,
    run,
    run_arguments,
    sample,
    series,
    wait_until,
)

FROM_FILE = SMALL.replace("[time]", 'initial = { kind = "file", path = "start.h5" }\n[time]')
LOCATION = "case.toml:10: scalars.dye.initial.path: "


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        ("schmidt = 2", "schmidt = 2\nstart_tim = 1", r":8: scalars\.dye\.start_tim: .*start_time"),
        ("viscosity = 0.05", 'viscosity = "thin"', r":4: flow\.viscosity: .*number"),
        ("viscosity = 0.05", "viscosity = -1", r":4: flow\.viscosity: .*-1"),
        ('"taylor-green"', '"abc", mode = 3', r":5: flow\.initial\.mode: .*removes mode 3"),
        (
            "[scalars.dye]",
            'forcing = { kind = "frozen-shells", max_wavenumber = 0.9 }\n[scalars.dye]',
            r":6: flow\.forcing\.max_wavenumber: 0\.9 forces no mode",
        ),
        (
            "[time]",
            'initial = { kind = "sine", mode = [8, 0, 0] }\n[time]',
            r":10: scalars\.dye\.initial\.mode: .*up to 7 along x",
        ),
        ("series_every = 2", 'statistics = ["pdf"]', r":14: output\.statistics: .*`pdfs`"),
        ("refine = 2", "refine = 2000", r":8: scalars\.dye\.refine: .*memory"),
        ("[8, 10, 12]", "16384", r":8: scalars\.dye\.refine: .*memory.*32768 x 32768 x 32768"),
        ("[output]", "[parallel]\nlayout = [3, 1, 1]\n[output]", r":14: parallel\.layout: "),
    ],
)
def test_a_bad_deck(good: str, bad: str, expected: str) -> None:
    assert re.search(r"case\.toml" + expected, refusal(SMALL.replace(good, bad)))


def test_a_flow_too_large_for_memory() -> None:
    text = refusal(SMALL.replace("[8, 10, 12]", "16384"), "scalars.dye.refine=1")
    assert re.search(r"case\.toml:2: grid\.points: .*memory", text)


def test_an_impossible_layout_names_valid_ones() -> None:
    text = refusal(SMALL, "parallel.layout=[1, 1, 3]", ranks=2)
    assert "parallel.layout" in text and "[1, 1, 2]" in text


def test_a_deck_error_is_printed_once() -> None:
    assert "flow.viscosity" in refusal(SMALL, "flow.viscosity=-1", ranks=4)


def test_an_initial_file_that_is_missing_or_not_hdf5() -> None:
    assert re.search(LOCATION + r".*start\.h5", refusal(FROM_FILE))
    Path("start.h5").write_text("1,2,3\n")
    assert re.search(LOCATION + ".*not a readable HDF5 file", refusal(FROM_FILE, ranks=2))


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("other", np.zeros((24, 20, 16)), "no dataset /scalars/dye/theta"),
        ("theta", np.zeros((24, 20)), "has shape (24, 20), but the grid needs (24, 20, 16)"),
        ("theta", np.zeros((16, 20, 24)), "its axes are reversed"),
        ("theta", np.zeros((24, 20, 16), complex), "does not hold real numbers"),
    ],
)
def test_a_misshapen_initial_file(name: str, values: np.ndarray, cause: str) -> None:
    with h5py.File("start.h5", "w") as file:
        file[f"scalars/dye/{name}"] = values
    text = refusal(FROM_FILE)
    assert LOCATION in text and cause in text
    checked = batchelor("check", "case.toml")
    assert (checked.returncode, message(checked)) == (2, text)


@pytest.mark.parametrize("start_time", [0, 0.03])
def test_an_initial_file_that_is_not_finite(start_time: float) -> None:
    with h5py.File("start.h5", "w") as file:
        file["scalars/dye/theta"] = np.zeros((24, 20, 16))
        file["scalars/dye/theta"][23, 19, 14] = np.inf
    text = refusal(FROM_FILE, f"scalars.dye.start_time={start_time}", ranks=2)
    assert LOCATION in text and "theta[23][19][14] is inf" in text


def test_a_chunk_that_only_one_rank_cannot_read() -> None:
    with h5py.File("start.h5", "w") as file:
        theta = file.create_dataset(
            "scalars/dye/theta", data=np.ones((24, 20, 16)), chunks=(4, 4, 4), compression="gzip"
        )
        theta.id.write_direct_chunk((20, 16, 12), b"not deflated")
    assert "cannot read /scalars/dye/theta" in refusal(FROM_FILE, ranks=2)


@pytest.mark.parametrize("directory", ["case.toml", "case.toml/run", "runs/12:00"])
def test_an_unusable_output_directory(directory: str) -> None:
    assert "--output: output.directory: " in refusal(SMALL, "--output", directory)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "a command is required"),
        ("walk", "walk"),
        ("run", "DECK"),
        ("run absent.toml", "absent.toml"),
        ("run a.toml --speed 2", "unexpected: --speed 2"),
        ("run a.toml --device tpu", "tpu"),
        ("run a.toml --from", "--from"),
        ("check a.toml --ranks 0", "--ranks"),
        ("verify a.h5", "a.h5: No such file"),
        ("analyze a.h5", "--output"),
        ("analyze a.h5 --output b", "a.h5: No such file"),
        ("analyze a.h5 --output b --statistics pdfs,moment", "nearest valid one is `moments`"),
    ],
)
def test_a_bad_command_line(command: str, cause: str) -> None:
    result = batchelor(*command.split())
    assert result.returncode == 2 and cause in message(result)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_solution_that_blows_up_is_not_saved(ranks: int) -> None:
    # Below zero, a binary reaction feeds itself, and its solution is infinite at a finite time.
    negative = '{ kind = "sine", mean = -10, amplitude = 0.1 }'
    flags = ["time.end=10", "checkpoint.interval=0.01", f"scalars.dye.initial={negative}"]
    flags += ["scalars.dye.mean_gradient=[0, 0, 0]"]
    flags += [f"scalars.b={{ schmidt = 2, refine = 2, initial = {negative} }}"]
    flags += ['reactions.r={ kind = "binary", reactants = ["dye", "b"], rate = 1 }']
    result = batchelor(*run_arguments(SMALL, *flags), ranks=ranks)
    assert result.returncode == 1
    step = int(re.search(r"step (\d+).*dye", message(result))[1])
    assert checkpoint_steps() == list(range(1, step))
    assert all(np.isfinite(array).all() for array in datasets(checkpoint(step - 1)).values())
    assert series()["step"][-1] < step


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_file_error_on_one_rank_ends_the_job(ranks: int) -> None:
    run(SMALL)
    saved = checkpoint(5).read_bytes()
    (OUT / "timing").write_text("in the way of the folder")
    result = batchelor(*run_arguments(SMALL, "time.end=0.06"), ranks=ranks)
    assert result.returncode == 1
    assert re.match("batchelor: rank 0: .*timing", message(result))
    assert checkpoint(5).read_bytes() == saved


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_error_on_the_writing_thread_ends_the_job(ranks: int) -> None:
    flags = ["time.end=1e9", "output.statistics_interval=0.01", 'output.statistics=["spectra"]']
    launcher = [*MPIEXEC, "-n", str(ranks)]
    command = [*launcher, EXECUTABLE, *run_arguments(SMALL, *flags)]
    with subprocess.Popen(
        command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_until(sample(1).exists, process)
            (OUT / "statistics").rename("moved")
            _, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.terminate()
    assert process.returncode == 1
    assert re.search(r"batchelor: rank \d: .*statistics", errors)


def test_bad_input_on_one_rank_ends_the_job() -> None:
    sound = [EXECUTABLE, *run_arguments(SMALL)]
    lost = [EXECUTABLE, "run", "absent.toml", "--device", DEVICE]
    result = launch([*MPIEXEC, "-n", "1", *sound, ":", "-n", "1", *lost])
    assert result.returncode != 0
    assert re.match(r"batchelor: rank 1: .*absent\.toml", message(result))
    assert not OUT.exists()
