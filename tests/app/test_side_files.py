"""A series that a user has changed, damaged side files, and timing.json after a kill."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest
from program import (
    ENDLESS,
    HANG_SECONDS,
    OUT,
    SMALL,
    checkpoint,
    contents,
    refusal,
    rows_written,
    run,
    run_arguments,
    running,
    series,
    succeed,
    wait_until,
)

CSV = OUT / "series.csv"
KEPT = OUT / "series-1.csv"
TIMING = OUT / "timing.json"
FIRST = ["time.end=0.08", "output.snapshot_interval=0.04"]
LATER = "time.end=0.12"

Edit = Callable[[str], str]


@pytest.fixture(scope="module")
def finished(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A run of two jobs, with rows at steps 0, 2, 4, 6 and 8."""
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run(SMALL, *FIRST, "time.end=0.04")
        run(SMALL, *FIRST)
    return folder / OUT


def warnings(*flags: str, ranks: int = 1) -> str:
    """Those of a run that must succeed, apart from the ones about its coarse grids."""
    errors = succeed(*run_arguments(SMALL, *flags), ranks=ranks).stderr
    return "\n".join(line for line in errors.splitlines() if "resolved" not in line)


def lines(edit: Callable[[list[str]], list[str]]) -> Edit:
    return lambda text: "".join(line + "\n" for line in edit(text.splitlines()))


def cells(edit: Callable[[list[str]], list[str]], header: bool = True) -> Edit:
    def edit_lines(old: list[str]) -> list[str]:
        first = 0 if header else 1
        return old[:first] + [",".join(edit(line.split(","))) for line in old[first:]]

    return lines(edit_lines)


def saved_by_numpy(text: str) -> str:
    return "# " + cells(lambda row: [f"{float(cell):.18e}" for cell in row], header=False)(text)


FOREIGN: dict[str, Edit] = {
    "a name in the header": lambda text: text.replace("\n", ",mine\n", 1),
    "a wrong digit": lambda text: text.replace("\n2,", "\n92,"),
    "a wrong digit in the last row": lambda text: text.replace("\n8,", "\n9,"),
    "numpy": saved_by_numpy,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "a byte-order mark": lambda text: "\ufeff" + text,
    "quotes": cells(lambda row: [f'"{cell}"' for cell in row]),
    "semicolons": lambda text: text.replace(",", ";"),
    "fewer digits": cells(lambda row: [f"{float(cell):.6g}" for cell in row], header=False),
    "reversed columns": cells(lambda row: row[::-1]),
    "reversed rows": lines(lambda old: old[:1] + old[:0:-1]),
    "a repeated row": lines(lambda old: [*old, old[-1]]),
    "a note at the end": lambda text: text + "steady from here",
    "a cut inside an early row": lambda text: text[: text.index("\n6,") + 30],
    "nothing": lambda text: "",
}


@pytest.mark.parametrize("edit", FOREIGN.values(), ids=FOREIGN)
def test_a_changed_series_is_kept_whole(finished: Path, edit: Edit) -> None:
    shutil.copytree(finished, OUT)
    edited = edit(CSV.read_text()).encode()
    CSV.write_bytes(edited)
    assert "series-1.csv" in warnings(LATER)
    assert KEPT.read_bytes() == edited
    assert list(series()["step"]) == [8, 10, 12]


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_a_short_series_is_kept_and_goes_on(finished: Path, rows: int) -> None:
    shutil.copytree(finished, OUT)
    short = lines(lambda old: old[: 1 + rows])(CSV.read_text())
    CSV.write_text(short)
    KEPT.write_text("an earlier one")
    text = warnings(LATER)
    assert "end before step 6" in text and "series-2.csv" in text
    assert (OUT / "series-2.csv").read_text() == short and KEPT.read_text() == "an earlier one"
    assert list(series()["step"]) == [*[0, 2, 4][:rows], 8, 10, 12]
    assert warnings("time.end=0.14") == ""


CARRIED: dict[str, Edit] = {
    "untouched": lambda text: text,
    "a torn row": lambda text: text + "10,1.00000",
    "a removed column": cells(lambda row: row[:3] + row[4:]),
    "swapped columns": cells(lambda row: [*row[:3], row[4], row[3], *row[5:]]),
}


@pytest.mark.parametrize("edit", CARRIED.values(), ids=CARRIED)
def test_every_row_is_carried_on(finished: Path, edit: Edit) -> None:
    shutil.copytree(finished, OUT)
    CSV.write_text(edit(CSV.read_text()))
    assert warnings(LATER) == "" and not KEPT.exists()
    assert list(series()["step"]) == [0, 2, 4, 6, 8, 10, 12]
    assert list(series()["enstrophy"][:5]) == list(series(finished)["enstrophy"])


def test_a_missing_series_is_named(finished: Path) -> None:
    shutil.copytree(finished, OUT)
    CSV.unlink()
    assert "series.csv is missing" in warnings(LATER)


def test_a_change_of_cadence_is_no_gap() -> None:
    for every, steps in [(100, 5), (4, 7), (3, 8), (2, 11)]:
        assert warnings(ENDLESS, f"output.series_every={every}", f"time.max_steps={steps}") == ""
    assert list(series()["step"]) == [0, 8, 10, 11]


def test_starting_again_keeps_a_changed_series(finished: Path) -> None:
    OUT.mkdir(parents=True)
    shutil.copy(finished / "deck.toml", OUT)
    CSV.write_text("step;time\n")
    assert "series-1.csv" in warnings()
    CSV.write_text("step;time\n")
    assert warnings("--overwrite") == ""
    assert list(OUT.glob("series-*")) == [KEPT]


def test_a_series_that_is_replaced_during_a_job() -> None:
    with running(SMALL, ENDLESS) as process:
        wait_until(lambda: rows_written() > 1, process)
        Path("saved.csv").write_text("step;time\n")
        Path("saved.csv").replace(CSV)
        wait_until(lambda: KEPT.exists() and rows_written() > 1, process)
        process.terminate()
        assert process.wait(HANG_SECONDS) == 75
    assert KEPT.read_text() == "step;time\n" and "series-1.csv" in Path("job.log").read_text()


@pytest.mark.parametrize("damage", ["{", "", "[1]", "[" * 100_000], ids=len)
def test_damaged_side_files_are_named_and_set_aside(finished: Path, damage: str) -> None:
    shutil.copytree(finished, OUT)
    names = ["origin.json", "timing.json", "timing/job-0001.json", "deck.toml", "snapshots.xmf"]
    for name in names:
        (OUT / name).write_text(damage)
    text = warnings(LATER, "output.series_every=3", ranks=1 if damage else 2)
    for name in names:
        assert f"{name} is damaged" in text
        assert (OUT / f"{name}.damaged").read_text() == damage
    assert list(series()["step"]) == [0, 2, 4, 6, 9, 12]
    assert (OUT / "snapshots.xmf").read_text() == (finished / "snapshots.xmf").read_text()
    assert warnings("time.end=0.13") == ""


def test_rows_that_a_damaged_timing_file_cannot_vouch_for_are_kept(finished: Path) -> None:
    shutil.copytree(finished, OUT)
    checkpoint(8).unlink()
    TIMING.write_text("{")
    assert "series-1.csv" in warnings("time.end=0.06")
    assert KEPT.read_text() == (finished / "series.csv").read_text()


def test_a_damaged_deck_with_no_checkpoint_is_named() -> None:
    OUT.mkdir(parents=True)
    CSV.write_text("step,time,dt\n")
    (OUT / "deck.toml").write_text("[")
    assert "deck.toml is damaged" in refusal(SMALL)


def test_a_run_that_wrote_only_its_deck_starts_again(finished: Path) -> None:
    OUT.mkdir(parents=True)
    shutil.copy(finished / "deck.toml", OUT)
    assert warnings("output.series_every=5") == ""


@pytest.mark.parametrize("left", ["stopped", "finished earlier", "shelved", "damaged"])
def test_timing_is_true_after_a_kill_at_the_end(finished: Path, left: str) -> None:
    shutil.copytree(finished, OUT)
    earlier = OUT / "timing/job-0001.json"
    if left == "shelved":
        TIMING.rename(TIMING.with_suffix(".json.partial"))
    elif left == "damaged":
        TIMING.write_text("{")
    else:
        cause = "STOP" if left == "stopped" else None
        TIMING.write_text(json.dumps(json.loads(earlier.read_text()) | {"stopped_by": cause}))
    assert "nothing to do" in run(SMALL, *FIRST, ranks=2 if left == "stopped" else 1)
    timing = json.loads(TIMING.read_text())
    assert (timing["stopped_by"], timing["first_step"], timing["steps"]) == (None, 8, 0)
    assert list(timing) == list(json.loads(earlier.read_text()))
    before = contents()
    assert warnings(*FIRST) == "" and contents() == before
