"""What a run writes and prints."""

import contextlib
import json
import os
import pty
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
    OUT,
    SMALL,
    STIRRED,
    batchelor,
    checkpoint,
    checkpoint_steps,
    contents,
    datasets,
    run,
    run_arguments,
    series,
)

STATUS = r"step 5  time 0\.05  [0-9.e+]+ steps/s  0:00:00 left"


def test_directory_and_series() -> None:
    run(SMALL)
    files = {str(path.relative_to(OUT)) for path in OUT.rglob("*") if path.is_file()}
    saved = {"checkpointed", "checkpoints/step-00000005.h5"}
    samples = {f"statistics/step-0000000{step}.h5" for step in (0, 1, 3)}
    assert files == {"deck.toml", "criteria.json", "series.csv", "timing.json", *saved, *samples}
    columns = series()
    assert list(columns)[:6] == ["step", "time", "dt", "energy", "enstrophy", "dissipation"]
    assert {"dye.mean", "dye.variance", "dye.dissipation"} <= set(columns)
    assert list(columns["step"]) == [0, 2, 4, 5]
    assert columns["time"] == pytest.approx([0, 0.02, 0.04, 0.05], rel=1e-14)
    assert columns["energy"][0] == pytest.approx(1 / 8, rel=1e-14)
    last_row = (OUT / "series.csv").read_text().splitlines()[-1]
    assert re.fullmatch(r"5(,(-?\d\.\d{16}e[+-]\d+|nan))+", last_row)


def documented_checksum(array: np.ndarray) -> int:
    n = np.arange(1, array.size + 1, dtype=np.uint64)
    x = array.ravel().view(np.uint64) + n * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int((x ^ (x >> np.uint64(31))).sum(dtype=np.uint64))


def test_checkpoint_layout() -> None:
    run(SMALL, "grid.length=[1, 2, 3]", "time.end=0.002", "time.dt=0.001", ranks=2)
    with h5py.File(checkpoint(2)) as file:
        expected = {"format_version": 1, "stride": 1, "step": 2, "time": 0.002, "viscosity": 0.05}
        assert {name: file.attrs[name] for name in expected} == expected
        assert list(file.attrs["length"]) == [1, 2, 3]
        version = file.attrs["code_version"].decode()
        assert batchelor("--version").stdout == f"batchelor {version}\n"
        assert file["restart"].attrs["deck"].decode() == (OUT / "deck.toml").read_text()
        assert file["scalars/dye"].attrs["schmidt"] == 2
        assert list(file["scalars/dye"].attrs["mean_gradient"]) == [0, 0, 1]
        refines = {"velocity/u": 1, "velocity/v": 1, "velocity/w": 1, "scalars/dye/theta": 2}
        for name, refine in refines.items():
            array = file[name]
            assert array.shape == (12 * refine, 10 * refine, 8 * refine)
            assert array.attrs["checksum"] == documented_checksum(array[()])
            for index, (axis, length) in enumerate([("z", 3), ("y", 2), ("x", 1)]):
                scale = array.dims[index][axis]
                assert scale == array.parent[axis]
                positions = np.linspace(0, length, array.shape[index], endpoint=False)
                assert scale[()] == pytest.approx(positions, rel=1e-15)


def test_three_scalars_agree_with_an_independent_solver() -> None:
    deck = """
        grid.points = 16
        flow = { viscosity = 0.02, initial = { kind = "taylor-green" } }
        time = { end = 1, dt = 0.01 }
        output.series_every = 100
        [scalars]
        a = { schmidt = 1, refine = 1, mean_gradient = [1, 0.5, -2] }
        b = { schmidt = 4, refine = 2, mean_gradient = [1, 0.5, -2] }
        c = { schmidt = 8, refine = 3, mean_gradient = [1, 0.5, -2] }
    """
    expected = {
        "energy": 1.10442251682397e-01,
        "dissipation": 1.44909459236351e-02,
        "a.variance": 1.39448451821646e-01,
        "a.dissipation": 2.01314362017535e-02,
        "b.variance": 1.46447606039732e-01,
        "b.dissipation": 5.33541932214750e-03,
        "c.variance": 1.47663885596004e-01,
        "c.dissipation": 2.69436662952947e-03,
    }
    theta = {"a": 5.20177923507717e-02, "b": 2.71315543166674e-01, "c": 2.57692657388592e-01}
    run(deck)
    columns, fields = series(), datasets(checkpoint(100))
    found = {name: columns[name][-1] for name in expected}
    assert found == pytest.approx(expected, rel=1e-11, abs=0)
    found = {name: fields[f"scalars/{name}/theta"][3][2][1] for name in theta}
    assert found == pytest.approx(theta, rel=1e-11, abs=0)


def test_the_filled_in_deck_runs_as_it_stands() -> None:
    run(SMALL, "flow.viscosity=0.07", "--output", "1600")
    elsewhere = 'é "b"'
    result = batchelor("run", "1600/deck.toml", "--device", DEVICE, "--output", elsewhere)
    assert result.returncode == 0, result.stderr
    assert Path(elsewhere, "series.csv").read_text() == Path("1600/series.csv").read_text()
    assert series(Path(elsewhere))["dissipation"][0] == pytest.approx(0.07 * 3 / 4, rel=1e-14)


@pytest.mark.parametrize(("dtype", "compression", "ranks"), [("<f8", None, 1), (">f4", "gzip", 3)])
def test_initial_fields_from_h5py(dtype: str, compression: str | None, ranks: int) -> None:
    z, y, x = np.indices((24, 20, 16))
    theta = x + 100 * y + 10000 * z
    u = np.sin(2 * np.pi * z[:12, :10, :8] / 12)
    arrays = {"velocity/u": u, "velocity/v": 0 * u, "velocity/w": 0 * u, "scalars/dye/theta": theta}
    with h5py.File("start é.h5", "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, dtype=dtype, compression=compression)
    initial = '{ kind = "file", path = "start é.h5" }'
    flags = [f"flow.initial={initial}", f"scalars.dye.initial={initial}", "time.max_steps=0"]
    run(SMALL, *flags, ranks=ranks)
    fields = datasets(checkpoint(0))
    assert np.array_equal(fields["scalars/dye/theta"], theta)
    assert np.abs(fields["velocity/u"] - u).max() < 10 * np.finfo(dtype).eps


def test_only_wall_clock_checkpoints_are_removed() -> None:
    flags = ["checkpoint.interval=0.03", "checkpoint.wall_interval=1e-9", "checkpoint.keep=1"]
    flags.append("checkpoint.host_copy=never")  # so that none falls due during a write
    run(SMALL, *flags, "time.end=0.08")
    assert checkpoint_steps() == [3, 6, 7, 8]
    run(SMALL, *flags, "time.end=0.11", ranks=2)
    assert checkpoint_steps() == [3, 6, 8, 9, 10, 11]


def test_output_never_changes_the_solution() -> None:
    def fields(*flags: str) -> dict[str, bytes]:
        run(STIRRED, *flags, "--overwrite")
        arrays = datasets(checkpoint(16))
        return {name: arrays[name].tobytes() for name in arrays if not name.startswith("restart")}

    quiet = fields("output.series_every=100", "output.budgets=false")
    assert fields("output.series_every=1", "checkpoint.interval=0.15") == quiet
    assert fields(f"output.statistics_interval={np.diff(series()['time']).max()}") == quiet
    assert fields("output.statistics_interval=0.2", "output.budgets=false") == quiet


def test_timing_of_each_job_is_kept() -> None:
    run(SMALL, "parallel.layout=[1, 2, 1]", ranks=2)
    first = (OUT / "timing.json").read_text()
    timing = json.loads(first)
    assert (timing["ranks"], timing["layout"]) == (2, [1, 2, 1])
    assert (timing["first_step"], timing["warm_up_steps"], timing["steps"]) == (0, 2, 3)
    assert 0 < timing["seconds_per_step"] * timing["steps"] <= timing["seconds"]
    assert timing["hardware"]["device"] == DEVICE and timing["hardware"]["models"]
    assert {"mpi", "hdf5"} <= set(timing["libraries"])
    phases = timing["phases"]
    assert all(0 <= phase["min"] <= phase["mean"] <= phase["max"] for phase in phases.values())
    for name in ["flow", "sweeps", "face_exchange", "flow_exchange", "diagnostics", "checkpoint"]:
        assert phases[name]["min"] > 0
    for traffic in ["face", "flow"]:
        hidden, exposed, whole = (
            phases[f"{traffic}_{part}"]["mean"] for part in ["hidden", "exposed", "exchange"]
        )
        assert hidden <= whole <= (hidden + exposed) * (1 + 1e-12)

    run(SMALL, "time.end=0.06")
    assert (OUT / "timing/job-0001.json").read_text() == first
    timing = json.loads((OUT / "timing.json").read_text())
    assert (timing["first_step"], timing["warm_up_steps"], timing["steps"]) == (5, 0, 1)


def test_a_batch_log_has_plain_lines() -> None:
    log = run(SMALL)
    assert "\x1b" not in log and "[#" not in log
    for label in ["device", "transport", "layout", "memory"]:
        assert re.search(rf"^{label} +\S", log, re.MULTILINE)
    assert re.search(rf"^{STATUS}$", log, re.MULTILINE)
    assert re.match(r"finished at step 5, time 0\.05: .* point-steps/s", log.splitlines()[-1])


def test_a_terminal_has_a_bar() -> None:
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [EXECUTABLE, *run_arguments(SMALL)], env=ENVIRONMENT, stdout=terminal
    ) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how a terminal says that the program has closed it
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert re.search(r"\r[^\n]*\[#{3}-{13}\] step 1 ", shown.decode())
    assert re.search(rf"\r[^\n]*\[#{{16}}\] {STATUS}[^\n]*\nfinished", shown.decode())


def test_check_plans_a_large_job_and_writes_nothing() -> None:
    Path("case.toml").write_text(SMALL)
    before = contents()
    flags = ["--set", "grid.points=1024", "--set", "scalars.dye.refine=8", "--ranks", "512"]
    flags += ["--set", "time.dt=1e-6"]
    plan = json.loads(batchelor("check", *flags, "case.toml", "--json").stdout)
    assert plan["ranks"] == np.prod(plan["layout"]) == 512
    assert plan["points"] == {"flow": [1024] * 3, "scalars": {"dye": [8192] * 3}}
    assert 16 <= plan["device_bytes"] / 1024**3 < 24
    assert "dye: 16 x 20 x 24 points" in batchelor("check", "case.toml").stdout
    assert contents() == before
