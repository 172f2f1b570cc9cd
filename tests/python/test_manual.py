"""The manual's decks and examples. tests/deck checks inputs/ and the list of keys."""

import json
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from solver import EXECUTABLE, ROOT, batchelor

import batchelor as package

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def overrides(table, prefix=""):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from overrides(value, f"{prefix}{key}.")
        else:
            yield from ("--set", f"{prefix}{key}={json.dumps(value)}")


def test_every_deck_is_valid():
    decks = [deck for page in PAGES for deck in blocks(page, "toml")]
    assert decks
    for deck in decks:
        settings = tomllib.loads(deck)
        if {"grid", "flow", "time"} <= set(settings):
            Path("deck.toml").write_text(deck)
            batchelor("check", "deck.toml")
        else:  # a part of one
            batchelor("check", ROOT / "inputs/quickstart.toml", *overrides(settings))


def test_tutorial_and_examples_run_on_a_tiny_grid():
    tutorial = ROOT / "docs/tutorial.md"
    names = re.findall(r"Save this as `(.+?)`", tutorial.read_text())
    for name, deck in zip(names, blocks(tutorial, "toml"), strict=True):
        Path(name).write_text(deck.replace("points = 32", "points = 4"))
    script = "".join(blocks(tutorial, "sh")).replace("build/batchelor", shlex.quote(EXECUTABLE))
    # In place of each report, which is slow to draw, a check that its run is there.
    script = re.sub(r"tools/report (\S+).*", r"test -s \1/series.csv", script)
    subprocess.run(["bash", "-ec", script], check=True, timeout=120)
    for example in blocks(tutorial, "python") + blocks(ROOT / "docs/python.md", "python"):
        exec(example, {})
    assert package.Run("runs/fine").series().time[-1] == 50 and Path("start.h5").exists()


def test_package_page_lists_every_public_name():
    text = (ROOT / "docs/python.md").read_text()
    methods = [f"Run.{name}" for name in vars(package.Run) if name != "deck" and name[0] != "_"]
    for name in package.__all__ + methods:
        assert re.search(rf"^\|[^|]*`{name}[(`]", text, re.MULTILINE), name


@pytest.mark.parametrize("file", ["CITATION.cff", "CMakeLists.txt"])
def test_versions_agree(file):
    pattern = rf"(^version: |^project\(batchelor VERSION ){re.escape(package.__version__)}\s"
    assert re.search(pattern, (ROOT / file).read_text(), re.MULTILINE)
