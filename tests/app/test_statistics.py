"""Statistics files, from a run and from `analyze`."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import (
    DEVICE,
    OUT,
    SMALL,
    STIRRED,
    Result,
    batchelor,
    checkpoint,
    contents,
    datasets,
    differences,
    message,
    refusal,
    run,
    run_arguments,
    sample,
    sample_steps,
    series,
)

AFTER = Path("after")
PLAIN = Path("plain.h5")


def analyze(path: Path, *flags: str, ranks: int = 1) -> Result:
    arguments = [str(path), "--output", str(AFTER), "--device", DEVICE, *flags]
    return batchelor("analyze", *arguments, ranks=ranks)


def analyzed(path: Path, *flags: str, ranks: int = 1) -> str:
    """Returns the warnings of an analysis that must succeed."""
    result = analyze(path, *flags, ranks=ranks)
    assert result.returncode == 0, result.stderr
    return result.stderr


def refused(path: Path, *flags: str, ranks: int = 1) -> str:
    before = contents()
    result = analyze(path, *flags, ranks=ranks)
    assert result.returncode == 2, result.stderr
    assert contents() == before
    return message(result)


def shell_sum(group: h5py.Group) -> float:
    return group["spectrum"][()].sum() * (group["wavenumber"][1] - group["wavenumber"][0])


@pytest.mark.parametrize(("ranks", "flow_ranks"), [(1, 0), (3, 1)])
def test_samples_of_a_run(ranks: int, flow_ranks: int) -> None:
    flags = ["grid.length=[7, 8, 9]", "output.statistics_interval=0.015", "output.series_every=1"]
    late = "scalars.late={ schmidt = 1, start_time = 0.03 }"
    run(SMALL, *flags, late, f"parallel.flow_ranks={flow_ranks}", ranks=ranks)
    assert sorted((OUT / "statistics").iterdir()) == [sample(step) for step in [0, 2, 3, 5]]
    with h5py.File(sample(2)) as file:
        assert list(file["scalars"]) == ["dye"]
    with h5py.File(sample(5)) as file, h5py.File(checkpoint(5)) as fields:
        for group in ["/", "scalars/dye", "scalars/late"]:
            for name, value in fields[group].attrs.items():
                assert np.array_equal(file[group].attrs[name], value), name
        assert shell_sum(file["velocity"]) == pytest.approx(series()["energy"][5], rel=1e-12)
        variance = series()["dye.variance"][5]
        assert shell_sum(file["scalars/dye"]) == pytest.approx(variance, rel=1e-12, abs=0)
        moments = file["scalars/dye/gradient_moments"][()]
        assert moments.shape == (3, 9)
        chi = series()["dye.dissipation"][5]
        assert 0.05 * moments[:, 2].sum() == pytest.approx(chi, rel=1e-12, abs=0)


def test_the_deck_chooses_the_groups() -> None:
    run(SMALL, "output.statistics_interval=1", 'output.statistics=["moments"]')
    assert sample_steps() == [0]
    names = set(datasets(sample(0)))
    assert "scalars/dye/gradient_moments" in names and "velocity/spectrum" not in names


def test_statistics_are_in_the_plan() -> None:
    def planned(*flags: str) -> int:
        return json.loads(batchelor("check", "case.toml", "--json", *flags).stdout)["device_bytes"]

    run(SMALL, "output.statistics_interval=0.02")
    with_statistics = planned("--set", "output.statistics_interval=0.02")
    assert with_statistics > planned()
    if DEVICE == "cpu":  # a GPU's streams and cuFFT take a little more
        timing = json.loads((OUT / "timing.json").read_text())
        assert timing["hardware"]["peak_bytes"] == with_statistics


def test_statistics_need_a_path_that_hdf5_can_use() -> None:
    flags = ["checkpoint.enabled=false", "output.statistics_interval=1", "--output", "a:b"]
    assert "colon" in refusal(SMALL, *flags)


def test_an_under_resolved_field_is_named_once() -> None:
    flags = ["flow.viscosity=0.5", "scalars.dye.schmidt=400", "output.series_every=1"]
    result = batchelor(*run_arguments(SMALL, *flags), ranks=2)
    assert result.returncode == 0
    (warning,) = re.findall("^warning: .*", result.stderr, re.MULTILINE)
    assert "dye" in warning and "refine" in warning


@pytest.mark.parametrize(("ranks", "layout"), [(1, "[1, 1, 1]"), (2, "[2, 1, 1]")])
def test_analyzing_a_checkpoint_repeats_the_sample(ranks: int, layout: str) -> None:
    flags = ["output.statistics_interval=1e-3", f"parallel.layout={layout}", "time.max_steps=2"]
    twin = 'scalars.twin={ schmidt = 1, refine = 2, initial = { kind = "random" } }'
    run(STIRRED, *flags, twin, ranks=ranks)
    analyzed(checkpoint(2), ranks=ranks)
    assert differences(sample(2, AFTER), sample(2)) == []

    assert "--overwrite" in refused(checkpoint(2))
    assert "--dealias" in refused(checkpoint(2), "--overwrite", "--dealias", "two-thirds")
    analyzed(checkpoint(2), "--overwrite", "--statistics", "spectra,moments", ranks=3)
    found, inline = datasets(sample(2, AFTER)), datasets(sample(2))
    assert set(found) < set(inline)
    for name in ["velocity/spectrum", "scalars/early/spectrum", "scalars/twin/gradient_moments"]:
        scale = np.abs(inline[name]).max()
        np.testing.assert_allclose(found[name], inline[name], 0, 1e-12 * scale, err_msg=name)


def write_plain_file(mode: int = 2) -> None:
    """In a 4 pi x 2 pi x 2 pi box, u = sin(mode z) and theta = 5 + 3 cos(1.5 x)."""
    z = np.indices((12, 10, 8))[0] * 2 * np.pi / 12
    x = np.indices((24, 20, 16))[2] * 4 * np.pi / 16
    with h5py.File(PLAIN, "w") as file:
        length = [4 * np.pi, 2 * np.pi, 2 * np.pi]
        file.attrs.update(time=1.5, step=120, length=length, viscosity=0.1)
        for name, values in {"u": np.sin(mode * z), "v": 0 * z, "w": 0 * z}.items():
            file[f"velocity/{name}"] = values
        file["scalars/dye/theta"] = 5 + 3 * np.cos(1.5 * x)
        file["scalars/dye"].attrs.update(schmidt=4, mean_gradient=[0, 0, 1])


@pytest.mark.parametrize("ranks", [1, 2])
def test_analyzing_a_file_from_h5py(ranks: int) -> None:
    write_plain_file()
    assert "warning" not in analyzed(PLAIN, ranks=ranks)
    with h5py.File(sample(120, AFTER)) as file:
        assert (file.attrs["time"], file.attrs["step"], file.attrs["viscosity"]) == (1.5, 120, 0.1)
        assert file["scalars/dye"].attrs["schmidt"] == 4
        for group, wavenumber, content in [("velocity", 2, 1 / 4), ("scalars/dye", 1.5, 9 / 2)]:
            shell = np.isclose(file[group]["wavenumber"][()], wavenumber)
            assert shell.sum() == 1
            np.testing.assert_allclose(file[group]["spectrum"][()] / 2, content * shell, 0, 1e-13)


def test_energy_outside_the_solvers_modes_is_not_dropped_in_silence() -> None:
    write_plain_file(mode=5)
    assert "leave out 1 of the velocity's energy" in analyzed(PLAIN, "--statistics", "spectra")
    flags = ["--statistics", "spectra", "--dealias", "phase-shift", "--overwrite"]
    assert "warning" not in analyzed(PLAIN, *flags)
    with h5py.File(sample(120, AFTER)) as file:
        assert shell_sum(file["velocity"]) == pytest.approx(1 / 4, rel=1e-13)


def set_attribute(group: str, **values: object) -> Callable[[h5py.File], None]:
    return lambda file: file[group].attrs.update(values)


def add_scalar(values: np.ndarray) -> Callable[[h5py.File], None]:
    def add(file: h5py.File) -> None:
        file["scalars/salt/theta"] = values
        file["scalars/salt"].attrs.update(file["scalars/dye"].attrs)

    return add


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (set_attribute("/", stride=2), "its stride is 2"),
        (set_attribute("/", stride=1.5), "'stride' of / is not a whole number"),
        (set_attribute("/", length=[1, 2]), "'length' of / must be"),
        (set_attribute("/", viscosity="low"), "'viscosity' of / is not a number"),
        (set_attribute("scalars/dye", schmidt=0), "'schmidt' of /scalars/dye must be positive"),
        (lambda file: file.attrs.pop("time"), "there is no attribute 'time' of /"),
        (lambda file: file["scalars/dye"].attrs.pop("mean_gradient"), "'mean_gradient' of /sc"),
        (lambda file: file.pop("velocity/w"), "there is no dataset /velocity/w"),
        (add_scalar(np.zeros((12, 20, 16))), "(12, 20, 16), which is no whole multiple"),
        (add_scalar(np.zeros((12, 10))), "/scalars/salt/theta has 2 dimensions"),
        (add_scalar(np.full((12, 10, 8), np.nan)), "/scalars/salt/theta[0][0][0] is nan"),
    ],
)
def test_a_file_that_cannot_be_analyzed(spoil: Callable[[h5py.File], None], cause: str) -> None:
    write_plain_file()
    with h5py.File(PLAIN, "r+") as file:
        spoil(file)
    text = refused(PLAIN)
    assert "plain.h5: " in text and cause in text


@pytest.mark.parametrize("directory", ["", "plain.h5", "12:00"])
def test_analyze_needs_a_usable_directory(directory: str) -> None:
    write_plain_file()
    result = batchelor("analyze", str(PLAIN), "--output", directory)
    assert result.returncode == 2 and "--output: " in message(result)
    assert list(contents()) == [PLAIN]


def test_analyze_never_replaces_its_input() -> None:
    write_plain_file()
    sample(120, AFTER).parent.mkdir(parents=True)
    PLAIN.rename(sample(120, AFTER))
    assert "would replace" in refused(sample(120, AFTER), "--overwrite")
