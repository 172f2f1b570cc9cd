"""The HTML page. Text reaches it only through ElementTree, which escapes it."""

import base64
import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from PIL import Image

from .._estimates import Estimate
from .._scalar import Scalar
from .._window import Window
from . import summary
from .description import describe, describe_steps
from .drawing import Plot
from .pictures import MOVIE_DPI, Movie
from .study import Study
from .style import DPI
from .verdicts import remarks, remarks_on

# Every figure is shown at one scale, so that its type has one size. A wide one scrolls on a phone.
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem;
       overflow-wrap: break-word; --inch: 144px; }
@media (max-width: 66rem) { body { --inch: 100px; } }
h2 { margin: 3rem 0 0.3rem; font-size: 1.5rem; border-bottom: 1px solid #999; }
h3 { margin: 2rem 0 0.3rem; font-size: 1.15rem; }
figure, pre, table { display: block; overflow-x: auto; margin: 1rem 0; }
img { width: calc(var(--inches) * var(--inch)); }
table { border-collapse: collapse; }
th, td { text-align: left; padding: 0.15rem 1.5rem 0.15rem 0; border-bottom: 1px solid #ddd; }
td { font-variant-numeric: tabular-nums; }
.numbers td { white-space: nowrap; }
.good { color: #00694d; }
.doubtful { color: #b34700; font-weight: bold; }
"""


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = SubElement(parent, tag, {key.rstrip("_"): value for key, value in attributes.items()})
    element.text, element.tail = text, "\n"
    return element


def _table(
    parent: Element, header: Iterable[str], rows: Iterable[Iterable[str]], kind: str = "numbers"
) -> None:
    table = _add(parent, "table", class_=kind)
    for tag, cells in [("th", header), *(("td", row) for row in rows)]:
        row = _add(table, "tr")
        for cell in cells:
            _add(row, tag, cell)


def _summary(body: Element, study: Study, directory: Path) -> None:
    tables = summary.tables(study)
    (directory / "summary.tex").write_text(summary.latex(tables), "utf-8")
    for table in tables:
        rows = ([text, *cells] for (text, _), cells in table.all_rows().items())
        _table(body, ["", *table.header], rows)
    _add(_add(body, "p", summary.note(tables) + " "), "a", "LaTeX", href="summary.tex")


def _verdicts(body: Element, study: Study) -> None:
    items = _add(body, "ul")
    for verdict in remarks(study):
        _add(items, "li", str(verdict), class_="good" if verdict.good else "doubtful")
    note = (
        "The limits suit low-order statistics. Bands and bars are one standard error, and are left"
        " out where the window (--start, --end) is too short for one."
    )
    _add(body, "p", note)


def _set_up(body: Element, study: Study) -> None:
    for flow in study.flows:
        window, last = flow.field, flow.field.history.isel(time=-1)
        reached = (
            f"t = {float(last['time']):.4g} of {window.end_of_run:g}, at step {int(last['step'])}"
        )
        earlier = [
            ("continues", f"{path} from t = {t:.4g}") for path, t in study.chains[window].links
        ]
        rows = [("reached", reached), *earlier, *describe_steps(window), *describe(window)]
        _table(body, [flow.label, ""], rows, "words")
        details = _add(body, "details")
        _add(details, "summary", f"The deck of {flow.label}")
        _add(details, "pre", (window.run.directory / "deck.toml").read_text("utf-8"))


def _figure(body: Element, plot: Plot, directory: Path) -> None:
    _add(body, "h3", plot.title)
    caption = _add(body, "p", plot.caption + " ")
    for suffix in plot.formats:
        _add(caption, "a", suffix.upper(), href=quote(f"{plot.name}.{suffix}"))
    path = directory / f"{plot.name}.{plot.formats[0]}"
    with Image.open(path) as image:
        dpi = MOVIE_DPI if isinstance(plot, Movie) else image.info.get("dpi", [DPI])[0]
        inches = image.width / dpi
    source = f"data:image/{plot.formats[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    _add(_add(body, "figure"), "img", src=source, alt=plot.title, style=f"--inches: {inches:.3g}")


def _averages(body: Element, columns: Mapping[str, Mapping[str, Estimate]]) -> None:
    def cell(estimate: Estimate | None) -> str:
        return "" if estimate is None else str(estimate) + " †" * estimate.is_too_short

    names = {name: None for averages in columns.values() for name in averages}
    if names:
        rows = ([name, *(cell(found.get(name)) for found in columns.values())] for name in names)
        _table(body, ["", *columns], rows)


def write_page(
    study: Study, results: Sequence[Plot], directory: Path, checks: Sequence[Plot] = ()
) -> Path:
    title = "Batchelor: " + ", ".join(flow.label for flow in study.flows)
    html = Element("html", lang="en")
    head, body = _add(html, "head"), _add(html, "body")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "link", rel="icon", href="data:,")
    _add(head, "title", title)
    _add(head, "style", STYLE)
    _add(body, "h1", title)
    _summary(body, study, directory)
    _verdicts(body, study)
    _add(body, "h2", "Results")
    for plot in results:
        _figure(body, plot, directory)
    _add(body, "h2", "All averages")
    note = "† marks a mean for which the window is too short to give an error. "
    _add(_add(body, "p", note), "a", "CSV", href="averages.csv")
    _averages(body, {f.label: f.field.averages for f in study.flows if f.field.is_averaged})
    _averages(body, {s.label: s.field.averages for s in study.scalars if s.field.is_averaged})
    _add(body, "h2", "Set-up")
    _set_up(body, study)
    if study.omissions:
        _add(body, "h2", "Not shown")
        for omission in study.omissions:
            _add(body, "p", omission)
    _add(body, "h2", "Resolution, residuals and timing")
    for plot in checks:
        _figure(body, plot, directory)
    path = directory / "report.html"
    path.write_text("<!DOCTYPE html>\n" + tostring(html, "unicode", method="html"), "utf-8")
    return path


def write_averages(study: Study, path: Path) -> None:
    """Each row has the verdicts on its field, and those on the flow that carries it."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["run", "scalar", "schmidt", "name", "mean", "error", "independent_samples", "verdict"]
        )
        for flow in study.flows:
            on_flow = remarks_on(flow)
            doubts = [f"flow {verdict.finding}" for verdict in on_flow if not verdict.good]
            fields: list[tuple[str, str, Window | Scalar, list[str]]] = [
                ("", "", flow.field, [verdict.finding for verdict in on_flow])
            ]
            for entry in study.scalars:
                if (scalar := entry.field).window is flow.field:
                    findings = [verdict.finding for verdict in remarks_on(entry)] + doubts
                    fields.append((scalar.name, repr(scalar.schmidt), scalar, findings))
            for label, schmidt, field, findings in fields:
                for name, value in field.averages.items():
                    error = value.error if field.is_averaged else math.nan
                    short = ["too short for an error"] * (field.is_averaged and value.is_too_short)
                    numbers = (value.mean, error, value.independent_samples)
                    verdict = "; ".join(findings + short)
                    writer.writerow([flow.label, label, schmidt, name, *numbers, verdict])
