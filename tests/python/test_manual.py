"""The manual's decks, examples, links and generated parts. tests/deck checks inputs/."""

import json
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from solver import EXECUTABLE, ROOT, batchelor

import batchelor as package
import manual
from manual.drawings import time_to_solution

DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]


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
    script = "".join(blocks(DOCS / "tutorial.md", "sh"))
    script += "".join(blocks(DOCS / "guides/continuing-a-run.md", "sh"))
    script = script.replace("build/batchelor", shlex.quote(EXECUTABLE))
    script = script.replace(">mixing.toml", "| sed 's/^points = 32/points = 4/' >mixing.toml")
    # In place of each report, which is slow to draw, a check that its run is there.
    script = re.sub(r"tools/report (\S+).*", r"test -s \1/series.csv", script)
    subprocess.run(["bash", "-ec", script], check=True, timeout=120)
    for page in ("guides/analysing-a-run.md", "reference/python.md"):
        for example in blocks(DOCS / page, "python"):
            exec(example, {})
    assert package.Run("runs/finer").series().time[-1] == 115 and Path("start.h5").exists()


def test_the_generated_parts_are_not_stale():
    texts = {page: page.read_text() for page in manual.pages()}
    assert any("<!-- generated: " in text for text in texts.values())
    for page, text in texts.items():
        fresh = manual.regenerated(text, Path(EXECUTABLE))
        assert text == fresh, f"{page} is stale: run tools/update-manual"


def test_the_drawing_of_the_time_model_is_not_stale():
    times = time_to_solution.draw(Path(EXECUTABLE)).get_label()
    drawn = (DOCS / "figures/time-to-solution.svg").read_text()
    assert f"<dc:description>{times}<" in drawn, "with tools/ on PYTHONPATH, run manual.drawings"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """Each is the file that it names, and the heading within that file or an empty string."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, heading = link.partition("#")
        yield (page.parent / path).resolve() if path else page, heading


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for target, heading in links(page):
            titles = re.findall(r"^#+ (.+)", prose(target), re.M) if heading else []
            anchors = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
            if not target.exists() or heading not in {"", *anchors}:
                broken.append(f"{page.name} -> {target.name}#{heading}")
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page_and_the_gallery_every_deck():
    listed = {target for target, _ in links(DOCS / "README.md")}
    assert set(DOCS.rglob("*.md")) - listed == {DOCS / "README.md"}
    entries = prose(DOCS / "gallery.md").split("\n### ")[1:]
    shown = [entry.split("`")[1] for entry in entries if "![" in entry]
    assert sorted(shown) == sorted(deck.name for deck in ROOT.glob("inputs/*.toml"))
    for name, entry in zip(shown, entries, strict=True):
        assert name == "annotated.toml" or f"<!-- generated: deck {Path(name).stem} " in entry


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in manual.pages()) < 36_000


@pytest.mark.parametrize("file", ["CITATION.cff", "CMakeLists.txt"])
def test_versions_agree(file):
    pattern = rf"(^version: |^project\(batchelor VERSION ){re.escape(package.__version__)}\s"
    assert re.search(pattern, (ROOT / file).read_text(), re.MULTILINE)
