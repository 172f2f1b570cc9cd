"""The range of single precision."""

from pathlib import Path

import pytest
from program import batchelor, checkpoint, refusal, run, run_arguments, series

FIRST = Path("first")
SINGLE = "scalars.dye.precision=single"
DECK = """
grid.points = 8
flow = { viscosity = 0.2, initial = { kind = "rest" } }
scalars.dye = { schmidt = 1, refine = 2, initial = { kind = "sine" } }
time = { end = 1, dt = 0.02 }
"""


@pytest.mark.parametrize("amplitude", ["1e-20", "1e20"])
def test_a_field_outside_it_is_refused_before_the_first_step(amplitude: str) -> None:
    outside = f"scalars.dye.initial.amplitude={amplitude}"
    run(DECK, outside, "time.max_steps=1", "--output", str(FIRST))
    for flags in [[], ["scalars.dye.start_time=0.5"], ["--from", str(checkpoint(1, FIRST))]]:
        assert "scalars.dye.precision: single needs" in refusal(DECK, outside, SINGLE, *flags)


def test_a_field_that_decays_out_of_it_gets_one_warning_and_keeps_its_grid() -> None:
    flags = [SINGLE, "scalars.dye.refine=auto", "scalars.dye.max_refine=2", "time.end=4"]
    flags += ['reactions.fade={ kind = "decay", scalar = "dye", rate = 20 }']
    result = batchelor(*run_arguments(DECK, *flags, "output.series_every=1"))
    assert result.returncode == 0 and result.stderr.count("scalar dye has left the r.m.s.") == 1
    assert series()["dye.variance"][-1] < 1e-60 and set(series()["dye.refine"]) == {1}
