"""`bench`. Its figures must agree with one another; how large they are is no concern here."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from program import DEVICE, SMALL, batchelor, message, succeed

CASE = ["--points", "16", "--refine", "2", "--repeats", "1", "--device", DEVICE]
POINTS = 16**3
STAGES = 5
GROUPS = [
    "spectra",
    "moments",
    "pdfs",
    "conditional",
    "structure_functions",
    "alignment",
    "cuts",
    "resolution",
    "pairs",
]
GROUPS += ["transfer", "line_spectra", "axisymmetric_spectra", "profiles"]
GROUPS += ["velocity_structure_functions", "increment_pdfs", "yaglom", "joint_pdfs"]
GROUPS += ["conditional_diffusion", "velocity_cuts", "pairs_across_grids", "potential_energy"]
GROUPS += ["concentration"]
SAMPLES = [*GROUPS, "spectra+moments+pdfs", "moments to order 16"]
SAMPLES += ["structure_functions to order 16", "default", "all"]
COUPLINGS = ["buoyancy", "decay", "fisher-kpp", "binary", "tracers", "particles"]
COUPLINGS += ["source", "forcing", "source-long", "forcing-long"]
COUPLINGS += ["mass-long", "bounds-long", "blob-long", "small-source-long", "binary-long"]

# The table's rows in their order, and the keys of the JSON that hold the same.
KEYS = {
    "copy": "copy",
    "scalar stage": "scalar_stage",
    "interpolation": "interpolation",
    "flow stage": "flow_stage",
    "whole stage": "whole_stage",
    "host, queueing it": "host_queueing",
    "four library FFTs": "fft_baseline",
    "nine on the flow grid": "flow_fft_baseline",
    "model": "modelled_stage",
}
# The default machine of the model is a GPU.
PLAIN_ROWS = [name for name in KEYS if DEVICE == "gpu" or not name.startswith(("host", "model"))]
ROW = re.compile(r"^  (\S.*?) +(\d+\.\d{3}) *(\d+\.\d{2}) +([\d.e+]+)(?:  (.*))?$", re.MULTILINE)


@dataclass
class Printed:
    """The range of the numbers that are rounded to a printed one."""

    low: float
    high: float

    @classmethod
    def fixed(cls, text):
        half = 0.5 * 10 ** -len(text.partition(".")[2])
        return cls(float(text) - half, float(text) + half)

    @classmethod
    def three_digits(cls, text):
        half = 0.005 * 10 ** math.floor(math.log10(float(text)))
        return cls(float(text) - half, float(text) + half)

    def __truediv__(self, other):
        return Printed(self.low / other.high, self.high / other.low if other.low > 0 else math.inf)

    def meets(self, other):
        return self.low <= other.high and other.low <= self.high


def exactly(value):
    return Printed(value, value)


@dataclass
class Row:
    ms: Printed
    copies: Printed
    rate: Printed
    note: str

    def figure(self, pattern):
        """The number that stands for # in the pattern, which the whole note must match."""
        found = re.fullmatch(pattern.replace("#", r"(\d+\.\d+)"), self.note)
        assert found, self.note
        return Printed.fixed(found[1])


def table(*flags):
    return succeed("bench", *CASE, *flags).stdout


def cases(*flags):
    return json.loads(table("--json", *flags))["cases"]


def consistent_rows(text, points=POINTS):
    rows = {
        name: Row(Printed.fixed(ms), Printed.fixed(copies), Printed.three_digits(rate), note)
        for name, ms, copies, rate, note in ROW.findall(text)
    }
    for name, row in rows.items():
        assert row.rate.meets(exactly(1e3 * points) / row.ms), name
        assert row.copies.meets(rows["copy"].rate / row.rate), name
    return rows


def assert_consistent(timing, case):
    seconds = timing["seconds"]
    assert seconds > 0
    assert timing["copies"] == pytest.approx(seconds / case["copy"]["seconds"])
    assert timing["points_per_second"] == pytest.approx(POINTS / seconds)


def test_the_table_has_its_rows_and_their_ratios_are_those_of_its_times():
    text = table()
    assert text.splitlines()[1].split() == ["ms", "copies", "points/s"]
    rows = consistent_rows(text)
    assert list(rows) == PLAIN_ROWS
    scalar, flow, whole = (rows[f"{name} stage"].ms for name in ("scalar", "flow", "whole"))
    four, nine = rows["four library FFTs"], rows["nine on the flow grid"]
    assert four.figure("# scalar stages").meets(four.ms / scalar)
    assert nine.figure("the flow stage is # of that").meets(flow / nine.ms)
    for name in {"host, queueing it", "model"} & set(rows):
        assert rows[name].figure("# of the whole stage.*").meets(rows[name].ms / whole)


def test_the_tables_have_the_cases_and_the_rows_of_the_json():
    flags = ["--cubes", "2,1,3", "--precision", "double,single"]
    tables = re.split(r"\n(?=\S)", table(*flags))
    for text, case in zip(tables, cases(*flags), strict=True):
        heading = re.match(r"32 x 16 x 48, refine 2, (\w+), (\S+) bytes per point, on (.+)", text)
        assert (heading[1], heading[3]) == (case["precision"], case["device"])
        rows = consistent_rows(text, 6 * POINTS)
        timed = {key for key, value in case.items() if isinstance(value, dict)}
        assert {KEYS[name] for name in rows} == timed
        assert ("four library FFTs" in rows) == (case["precision"] == "double")
        share = Printed.fixed(re.search(r"the plan has (\S+) of the memory", text)[1])
        if DEVICE == "cpu":  # what a GPU has free also depends on the others that use it
            assert heading[2] == f"{case['bytes_per_point']:.2f}"
            assert share.meets(exactly(case["planned_bytes_per_point"] / case["bytes_per_point"]))


def test_the_json_has_the_case_and_its_timings():
    (case,) = cases()
    assert (case["points"], case["refine"], case["cubes"]) == (16, 2, [1, 1, 1])
    for name in PLAIN_ROWS:
        assert_consistent(case[KEYS[name]], case)
    assert not {"couplings", "diagnostics", "loopback"} & set(case)


def test_there_is_a_case_for_each_precision():
    double, single = cases("--cubes", "2,1,3", "--precision", "double,single")
    assert (double["precision"], single["precision"]) == ("double", "single")
    copy = double["copy"]
    assert copy["points_per_second"] * copy["seconds"] == pytest.approx(6 * POINTS)
    assert single["planned_bytes_per_point"] < double["planned_bytes_per_point"] - 8


def test_each_coupling_is_timed():
    (case,) = cases("--couplings", "--precision", "double")
    assert list(case["couplings"]) == COUPLINGS
    for times in case["couplings"].values():
        ratio = times["with"]["seconds"] / times["without"]["seconds"]
        assert times["adds"] == pytest.approx(ratio - 1)
    rows = consistent_rows(table("--couplings"))
    assert [name for name in rows if name not in KEYS] == [f"with {name}" for name in COUPLINGS]


def test_diagnostics_are_timed_group_by_group():
    (case,) = cases("--diagnostics")
    diagnostics = case["diagnostics"]
    assert list(diagnostics["samples"]) == SAMPLES
    for timing in [diagnostics["series_row"], *diagnostics["samples"].values()]:
        assert_consistent(timing, case)
    assert diagnostics["budgets_add"] > -1 and diagnostics["bytes_per_point"] > 0

    text = table("--diagnostics")
    rows = consistent_rows(text)
    assert list(rows) == [*PLAIN_ROWS, "series row", *SAMPLES]
    for name in ["series row", *SAMPLES]:
        stages = rows[name].ms / rows["whole stage"].ms
        assert rows[name].figure("# steps").meets(stages / exactly(STAGES)), name
    last = re.search(r"budgets add \S+% to a step; the statistics add (\S+)% to the memory$", text)
    assert last
    if DEVICE == "cpu":
        assert last[1] == f"{100 * diagnostics['bytes_per_point'] / case['bytes_per_point']:.1f}"


def test_loopback_times_the_flow_only_if_it_sends_its_transposes():
    flags = ["--transport", "mpi", "--transforms", "fused"]
    (case,) = cases("--loopback", "z", *flags)
    assert case["transforms"] == "fused"
    assert_consistent(case["loopback"]["flow_stage"], case)
    rows = consistent_rows(table("--loopback", "z", *flags))
    looped = rows["loopback, flow stage"]
    assert looped.figure("# flow stages").meets(looped.ms / rows["flow stage"].ms)
    (case,) = cases("--loopback", "x", *flags)
    assert case["loopback"]["flow_stage"] is None


@pytest.mark.parametrize("axes", ["z", "xyz"])
def test_loopback_sends_faces_with_and_without_overlap(axes):
    flags = ["--loopback", axes, "--transport", "mpi"]
    (case,) = cases(*flags)
    loopback = case["loopback"]
    assert loopback["transport"].startswith("mpi") and "overlapped" in loopback["transport"]
    assert "face_exchange" not in case["whole_stage"]["phase_seconds"]
    for way in ("overlapped", "in_line"):
        assert_consistent(loopback[way], case)
        assert loopback[way]["phase_seconds"]["face_exchange"] > 0
    phases = loopback["overlapped"]["phase_seconds"]
    hidden = max(0, 1 - phases.get("face_exposed", 0) / phases["face_exchange"])
    assert loopback["hidden_fraction"] == pytest.approx(hidden)

    text = table(*flags)
    rows = consistent_rows(text)
    looped = ["loopback, overlapped", "loopback, in line"]
    assert list(rows) == [*PLAIN_ROWS, *looped]
    for name in looped:
        stages = rows[name].figure("# whole stages; # ms of exchange, #% hidden")
        assert stages.meets(rows[name].ms / rows["whole stage"].ms), name
    assert text.endswith(f"  through {loopback['transport']}\n")


def test_check_and_bench_read_what_bench_calibrates():
    flags = ["--calibrate", "--points", "32", "--repeats", "1", "--device", DEVICE]
    text = succeed("bench", *flags, ranks=2).stdout
    machine = json.loads(text)
    assert machine["link_measured"]
    assert machine["is_gpu"] == (DEVICE == "gpu")
    Path("machine.json").write_text(text)
    Path("plan.toml").write_text(SMALL)
    plan = json.loads(succeed("check", "plan.toml", "--json", "--machine", "machine.json").stdout)
    assert plan["machine"] == machine

    rows = consistent_rows(table("--machine", "machine.json"))
    share = rows["model"].figure(f"# of the whole stage, for {re.escape(machine['name'])}")
    assert share.meets(rows["model"].ms / rows["whole stage"].ms)


def test_bench_times_a_long_step_and_a_unit_of_time() -> None:
    flags = ["--long-steps", "--loopback", "xyz", "--transport", "mpi"]
    (case,) = cases(*flags)
    times = case["long_steps"]
    for name in ["step", "loopback_step"]:
        assert_consistent(times[name], case)
        assert min(times[name]["phase_seconds"][key] for key in ("passes", "trajectories")) > 0
        assert ("face_exchange" in times[name]["phase_seconds"]) == (name == "loopback_step")
    buoyant = times["buoyant"]
    for each in (times, buoyant):
        pace = each["seconds_per_unit_time"]
        assert each["times_sooner"] == pytest.approx(pace["runge-kutta"] / pace["semi-lagrangian"])
        assert each["substeps"] >= 2
        assert ("buoyancy" in each["step"]["phase_seconds"]) == (each is buoyant)
    ratio = buoyant["step"]["seconds"] / times["step"]["seconds"]
    assert buoyant["over_passive"] == pytest.approx(ratio)
    if DEVICE == "cpu":
        assert times["bytes_per_point"] == times["planned_bytes_per_point"]

    text = table("--long-steps")
    rows = consistent_rows(text)
    assert [name for name in rows if name not in KEYS] == ["long step", "buoyant long step"]
    assert rows["long step"].figure(r"# substeps, \S+ bytes per point").low < times["substeps"]
    assert re.findall(r"^    its (\w+)", text, re.MULTILINE) == ["passes", "ghosts", "trajectories"]
    pattern = r"takes (\S+) s in long steps and (\S+) s by Runge-Kutta, which is (\S+) times"
    passive, buoyant = re.findall(pattern, text)
    for long, short, ratio in (passive, buoyant):
        assert float(ratio) == pytest.approx(float(short) / float(long), rel=2e-3, abs=0.06)

    result = batchelor("bench", "--long-steps", "--points", "512", "--refine", "128")
    assert result.returncode == 2 and "at most 64" in message(result)


def test_a_blob_is_timed_in_tiles_and_in_a_dense_array() -> None:
    flags = ["--tiles", "--points", "32", "--refine", "4", "--device", DEVICE]
    (case,) = json.loads(succeed("bench", *flags, "--json").stdout)["cases"]
    dense, tiles = case["dense"], case["tiles"]
    assert tiles["steps"] == dense["steps"] > 27
    assert tiles["variance"] == pytest.approx(dense["variance"], rel=1e-3)
    assert case["times_as_fast"] == pytest.approx(dense["seconds"] / tiles["seconds"])
    assert "a fine point costs" in succeed("bench", *flags).stdout


def test_each_precision_of_the_flow_is_a_case():
    flags = ["--points", "32", "--refine", "1", "--flow-precision", "double,single", "--json"]
    double, single = json.loads(succeed("bench", *CASE[4:], *flags).stdout)["cases"]
    assert (double["flow_precision"], single["flow_precision"]) == ("double", "single")
    assert single["precision"] == "double"
    assert single["planned_bytes_per_point"] < double["planned_bytes_per_point"] - 30


def test_a_limited_link_delays_the_messages_by_their_bytes() -> None:
    flags = ["--long-steps", "--loopback", "z", "--transport", "mpi", "--transforms", "fused"]
    (case,) = cases(*flags, "--link-rate", "0.02")
    # On 8^3, a field's 3 x 5 x 8 modes travel for eight transforms in a stage, and six more.
    for step in (case["overlapped"], case["in_line"]):
        seconds = (40 * step["substeps"] + 6) * 3 * 5 * 8 * 16 / 2e7
        assert step["phase_seconds"]["flow_exchange"] > 0.9 * seconds
        assert step["seconds"] > seconds
    text = table(*flags, "--link-rate", "100")
    assert all(row in text for row in ("with overlap", "without overlap", "flow's messages"))
    for bad in (["--link-rate", "1"], [*flags, "--link-rate", "0"], [*flags, "--link-rate", "nan"]):
        result = batchelor("bench", *CASE, *bad)
        assert result.returncode == 2 and "--link-rate" in message(result)
