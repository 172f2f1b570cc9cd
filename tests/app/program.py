"""Runs the executable as a user would, in the working directory, and reads what it wrote.

BATCHELOR is the executable, MPIEXEC the launcher with its flags, and BATCHELOR_DEVICE cpu or gpu.
"""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest

DEFAULT_EXECUTABLE = Path(__file__).parents[2] / "build" / "batchelor"
EXECUTABLE = str(Path(os.environ.get("BATCHELOR", DEFAULT_EXECUTABLE)).resolve())
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
DEVICE = os.environ.get("BATCHELOR_DEVICE", "cpu")
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1"}
HANG_SECONDS = 120

OUT = Path("runs/case")
UNBROKEN = Path("unbroken")
ENDLESS = "time.end=1e9"

# Tests name lines of this deck by number.
SMALL = """\
[grid]
points = [8, 10, 12]
[flow]
viscosity = 0.05
initial = { kind = "taylor-green" }
[scalars.dye]
schmidt = 2
refine = 2
mean_gradient = [0, 0, 1]
[time]
end = 0.05
dt = 0.01
[output]
series_every = 2
"""

# The step adapts, the forcing has a memory, and one scalar starts between steps 7 and 15.
STIRRED = """
    grid.points = [8, 10, 12]
    time = { end = 100, max_steps = 16, cfl = 0.3 }
    output.series_every = 3
    [flow]
    viscosity = 0.05
    initial = { kind = "random" }
    forcing = { kind = "stochastic", power = 0.1, correlation_time = 0.5 }
    [scalars]
    early = { schmidt = 2, refine = 2, mean_gradient = [0, 0, 1], initial = { kind = "blob" } }
    late = { schmidt = 1, start_time = 0.3, initial = { kind = "sine", mean = 1 } }
"""

# All the couplings at once. Every grid is refined by step 4, and again after step 8.
COUPLED = """
    grid.points = [8, 6, 8]
    time = { end = 100, max_steps = 18, cfl = 0.5 }
    tracers.count = 23
    [output]
    series_every = 2
    statistics_interval = 0.7
    statistics = ["spectra", "moments", "pdfs", "cuts", "resolution", "pairs"]
    snapshot_interval = 0.7
    tracer_interval = 0.3
    [flow]
    viscosity = 0.05
    initial = { kind = "random" }
    forcing = { kind = "stochastic", power = 0.1, correlation_time = 0.5 }
    [scalars.heat]
    schmidt = 2
    refine = "auto"
    max_refine = 3
    mean_gradient = [0, 0, 1]
    buoyancy = [0, 0, 1]
    [scalars.a]
    schmidt = 2
    refine = "auto"
    max_refine = 3
    initial = { kind = "sine", mean = 1 }
    [scalars.b]
    schmidt = 1
    refine = "auto"
    max_refine = 3
    initial = { kind = "sine", mean = 1, mode = [0, 0, 1] }
    [reactions]
    burn = { kind = "binary", reactants = ["a", "b"], rate = 0.5 }
"""

Result = subprocess.CompletedProcess[str]


def on_request(*values: object) -> object:
    """The parameters of a long case that repeats others, for BATCHELOR_LONG_TESTS=1 to run."""
    return pytest.param(*values, marks=pytest.mark.on_request)


def launch(command: list[str], environment: dict[str, str] | None = None) -> Result:
    return subprocess.run(
        command,
        env=ENVIRONMENT | (environment or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )


def batchelor(
    *arguments: str,
    ranks: int = 1,
    environment: dict[str, str] | None = None,
    bound_by_permissions: bool = False,
) -> Result:
    launcher = [*MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    if bound_by_permissions and os.geteuid() == 0:
        launcher = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all", *launcher]
    return launch([*launcher, EXECUTABLE, *arguments], environment)


def preloading(name: str) -> str:
    """The setting that loads one of the tests' own libraries into the executable."""
    return f"LD_PRELOAD={Path(EXECUTABLE).parent}/tests/lib{name}.so"


def run_arguments(deck: str, *flags: str) -> list[str]:
    """Saves the deck as case.toml. A flag of the form KEY=VALUE stands for --set KEY=VALUE."""
    Path("case.toml").write_text(deck)
    arguments = ["run", "case.toml", "--device", DEVICE]
    for flag in flags:
        arguments += ["--set", flag] if "=" in flag else [flag]
    return arguments


def succeed(*arguments: str, ranks: int = 1) -> Result:
    result = batchelor(*arguments, ranks=ranks)
    assert result.returncode == 0, result.stderr
    return result


def run(deck: str, *flags: str, ranks: int = 1) -> str:
    """Returns the log of a run that must succeed."""
    return succeed(*run_arguments(deck, *flags), ranks=ranks).stdout


def wait_until(condition: Callable[[], bool], process: subprocess.Popen) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.002)


def in_background(command: list[str]) -> subprocess.Popen:
    """Starts a command whose log is job.log."""
    with Path("job.log").open("w") as log:
        return subprocess.Popen(
            command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


@contextmanager
def running(deck: str, *flags: str, ranks: int = 1) -> Iterator[subprocess.Popen]:
    """A run in the background, whose log is job.log. It does not outlive the block."""
    launcher = [*MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    with in_background([*launcher, EXECUTABLE, *run_arguments(deck, *flags)]) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM if launcher else signal.SIGKILL)


def run_until_killed(deck: str, *flags: str, when: Callable[[], bool]) -> None:
    with running(deck, *flags) as process:
        wait_until(when, process)
    assert process.returncode == -signal.SIGKILL


def rows_written() -> int:
    csv = OUT / "series.csv"
    return csv.read_text().count("\n") - 1 if csv.exists() else 0


def message(result: Result) -> str:
    """The program's one line on standard error, among whatever the launcher adds."""
    lines = [line for line in result.stderr.splitlines() if line.startswith("batchelor: ")]
    assert len(lines) == 1, result.stderr
    assert "HDF5-DIAG" not in result.stderr
    return lines[0]


def contents(directory: Path = Path()) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


def refusal(deck: str, *flags: str, ranks: int = 1) -> str:
    """Returns the message of a run that must exit with 2 and leave every file as it was."""
    arguments = run_arguments(deck, *flags)
    before = contents()
    result = batchelor(*arguments, ranks=ranks)
    assert result.returncode == 2, result.stderr
    assert contents() == before
    return message(result)


def series(directory: Path = OUT) -> dict[str, np.ndarray]:
    header, *rows = (directory / "series.csv").read_text().splitlines()
    table = np.array([[float(value) for value in row.split(",")] for row in rows])
    return dict(zip(header.split(","), table.T, strict=True))


def checkpoint(step: int, directory: Path = OUT) -> Path:
    return step_file("checkpoints", step, directory)


def checkpoint_steps(directory: Path = OUT) -> list[int]:
    return steps_in("checkpoints", directory)


def sample(step: int, directory: Path = OUT) -> Path:
    return step_file("statistics", step, directory)


def sample_steps(directory: Path = OUT) -> list[int]:
    return steps_in("statistics", directory)


def step_file(folder: str, step: int, directory: Path = OUT) -> Path:
    return directory / folder / f"step-{step:08}.h5"


def steps_in(folder: str, directory: Path = OUT) -> list[int]:
    return sorted(int(path.stem[5:]) for path in directory.glob(f"{folder}/step-*.h5"))


def bits(path: Path) -> dict[str, bytes]:
    """Every dataset and every group's attributes, but for the deck that a sample records."""
    with h5py.File(path) as file:
        names = ["/"]
        file.visit(names.append)
        found = {name: array.tobytes() for name, array in datasets(path).items()}
        for group in set(names) - set(found):
            for name, value in file[group].attrs.items():
                found[f"{group}@{name}"] = np.asarray(value).tobytes()
        found.pop("/@deck", None)
        return found


def differences(first: Path, second: Path) -> list[str]:
    """The names of all that is not the same, bit for bit, in two HDF5 files."""
    return sorted({name for name, _ in bits(first).items() ^ bits(second).items()})


def datasets(path: Path) -> dict[str, np.ndarray]:
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def resampled(field: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The trigonometric interpolant, without the modes that the new grid lacks, at its points."""
    for axis, (old, new) in enumerate(zip(field.shape, shape, strict=True)):
        modes = np.arange(-(min(old, new) // 2), min(old, new) // 2 + 1)
        weights = np.where(2 * np.abs(modes) == old, 0.5, 1) / old
        distance = np.arange(new)[:, None] / new - np.arange(old) / old
        matrix = np.cos(2 * np.pi * distance[..., None] * modes) @ weights
        field = np.moveaxis(np.tensordot(matrix, field, (1, axis)), 0, axis)
    return field


def assert_as_if_unbroken(step: int) -> None:
    assert (OUT / "series.csv").read_text() == (UNBROKEN / "series.csv").read_text()
    found, expected = datasets(checkpoint(step)), datasets(checkpoint(step, UNBROKEN))
    assert list(found) == list(expected)
    assert [name for name in expected if found[name].tobytes() != expected[name].tobytes()] == []
    for pattern in ["statistics/*", "snapshots/*", "tracers/*", "particles/*"]:
        names = {path.relative_to(UNBROKEN) for path in UNBROKEN.glob(pattern)}
        assert {path.relative_to(OUT) for path in OUT.glob(pattern)} == names
        for name in names:
            assert differences(OUT / name, UNBROKEN / name) == []
    assert [path.read_text() for path in OUT.glob("*.xmf")] == [
        path.read_text() for path in UNBROKEN.glob("*.xmf")
    ]
