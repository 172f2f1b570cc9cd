"""`check` as a planner."""

import json
from pathlib import Path

import h5py
import pytest
from program import OUT, SMALL, batchelor, run


def plan(*flags):
    Path("plan.toml").write_text(SMALL)
    result = batchelor("check", "plan.toml", "--json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def as_flags(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def field_bytes(path):
    sizes = []
    with h5py.File(path) as file:
        file.visititems(lambda _, x: sizes.append(x.nbytes if getattr(x, "ndim", 0) == 3 else 0))
    return sum(sizes)


def test_the_disk_holds_what_was_planned():
    settings = ["time.dt=0.001", "time.end=0.005", "checkpoint.interval=0.002", "checkpoint.keep=1"]
    settings += ["output.snapshot_interval=0.002", "output.snapshot_stride=3"]
    settings += ["scalars.dye.precision=single", "flow.forcing={kind='none'}"]
    settings += ["output.statistics_interval=none"]
    planned = plan(*as_flags(*settings))
    run(SMALL, *settings)
    checkpoints = [field_bytes(path) for path in OUT.glob("checkpoints/*.h5")]
    snapshots = [field_bytes(path) for path in OUT.glob("snapshots/*.h5")]
    assert checkpoints == [planned["checkpoint_bytes"]] * 3
    assert planned["host_bytes"] == planned["checkpoint_bytes"]
    # The plan also has room for the one wall-clock checkpoint that is kept.
    assert planned["disk_bytes"] == sum(checkpoints) + sum(snapshots) + checkpoints[0]


def test_the_disk_counts_a_last_interval_and_no_more_files_than_steps():
    def snapshots(*settings):
        flags = as_flags("checkpoint.enabled=false", "output.snapshot_interval=0.1", *settings)
        found = plan(*flags)
        return found["disk_bytes"] - found["statistics_bytes"]

    one = snapshots("time.end=0.05")
    assert snapshots("time.end=0.3") == 4 * one
    assert snapshots("time.end=1e30", "time.max_steps=9") == 10 * one


def test_the_fewest_gpus_fit_and_one_fewer_does_not():
    flags = [
        *as_flags("grid.points=256", "scalars.dye.refine=8", "time.dt=1e-6"),
        "--gpu-memory",
        "40",
    ]
    fewest = plan(*flags)["fewest_ranks"]
    enough, short = (plan(*flags, "--ranks", str(n)) for n in (fewest, fewest - 1))
    assert enough["device_bytes"] <= 38 * 2**30 < short["device_bytes"]
    assert enough["fits"] and not short["fits"]
    assert batchelor("check", "plan.toml", "--gpu-memory", "nan").returncode == 2


def test_the_table_is_near_two_fields_a_point():
    table = plan(*as_flags("scalars.dye.refine=8"), "--table", "--gpu-memory", "802")["table"]
    assert [row["points"] for row in table] == [[1024 << n] * 3 for n in range(5)]
    for precision, word in (("double", 8), ("single", 4)):
        least = 2 * word * 16384**3 / (800 * 2**30)
        assert least < table[-1][precision] < 1.2 * least
        assert table[0][precision] == 1


def test_a_slower_link_slows_only_several_ranks():
    Path("slow.json").write_text('{"link_bandwidth": 1000}')
    assert plan("--machine", "slow.json")["seconds_per_step"] == plan()["seconds_per_step"]
    slow = plan("--machine", "slow.json", "--ranks", "2")
    sending = 5 * sum(slow["sent_bytes_per_stage"].values()) / 1000
    assert slow["seconds_per_step"] == pytest.approx(sending, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"link_bandwith": 1}', "link_bandwith is not a key"),
        ('{"link_latency": 0}', "link_latency is no positive number"),
        ('{"memory_bytes": 1e30}', "memory_bytes is too large"),
        ("[1]", "object"),
        ("{", "parse error"),
    ],
)
def test_a_bad_machine_file_is_named(text, cause):
    Path("plan.toml").write_text(SMALL)
    Path("bad.json").write_text(text)
    result = batchelor("check", "plan.toml", "--machine", "bad.json")
    assert result.returncode == 2
    assert "bad.json" in result.stderr
    assert cause in result.stderr


def test_snapshots_alone_take_their_own_size_of_host_memory():
    settings = [
        "checkpoint.enabled=false",
        "output.snapshot_interval=1",
        "output.snapshot_stride=2",
    ]
    assert plan(*as_flags(*settings))["host_bytes"] == 8 * (3 * 4 * 5 * 6 + 8 * 10 * 12)
