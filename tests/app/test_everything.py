"""Two decks that turn on nearly every part, each begun on one rank and resumed on three.

.ci/run runs this file on a build with AddressSanitizer, where any report fails it.
"""

from pathlib import Path

import pytest
from program import batchelor, run_arguments, series


@pytest.mark.parametrize("name", ["everything", "long-everything"])
def test_a_run_with_every_part_reaches_its_end(name):
    deck = Path(__file__).with_name(f"{name}.toml").read_text()
    for ranks, end in [(1, 1), (3, 2)]:
        result = batchelor(*run_arguments(deck, f"time.end={end}"), ranks=ranks)
        assert "Sanitizer" not in result.stderr and result.returncode == 0, result.stderr
        assert ("resuming" in result.stdout) == (ranks == 3)
        assert series()["time"][-1] == pytest.approx(end)
