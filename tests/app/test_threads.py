"""The solver, the communication thread and the writing thread, all at work in one run.

.ci/run runs this file on a build with ThreadSanitizer, where any report fails it.
"""

import json

from program import (
    OUT,
    batchelor,
    checkpoint,
    checkpoint_steps,
    datasets,
    run_arguments,
    series,
    steps_in,
)

# Files of different kinds fall due both on the same step and on steps of their own.
BUSY = """
    grid.points = [8, 10, 12]
    time = { end = 0.12, dt = 0.01 }
    tracers.count = 23
    checkpoint = { interval = 0.04, host_copy = "always" }
    parallel.overlap = true
    [output]
    series_every = 1
    statistics_interval = 0.02
    snapshot_interval = 0.03
    tracer_interval = 0.01
    [flow]
    viscosity = 0.05
    initial = { kind = "random" }
    forcing = { kind = "stochastic", power = 0.1, correlation_time = 0.5 }
    [scalars]
    dye = { schmidt = 2, refine = 2, mean_gradient = [0, 0, 1], initial = { kind = "blob" } }
"""


def run_without_report(*flags):
    result = batchelor(*run_arguments(BUSY, *flags), ranks=2)
    assert "Sanitizer" not in result.stdout + result.stderr, result.stderr
    assert result.returncode == 0, result.stderr


def assert_all_written(last_step):
    assert list(series()["step"]) == list(range(last_step + 1))
    assert checkpoint_steps() == list(range(4, last_step + 1, 4))
    assert datasets(checkpoint(last_step))
    for folder, every in [("tracers", 1), ("statistics", 2), ("snapshots", 3)]:
        assert steps_in(folder) == list(range(0, last_step + 1, every)), folder
        assert all(datasets(path) for path in (OUT / folder).iterdir()), folder
    timing = json.loads((OUT / "timing.json").read_text())
    assert timing["ranks"] == 2
    assert [entry["in_background"] for entry in timing["checkpoints"]] == [True] * 3


def test_two_ranks_write_every_kind_of_file_while_they_step():
    run_without_report()
    assert_all_written(12)
    run_without_report("time.end=0.24")
    assert_all_written(24)
