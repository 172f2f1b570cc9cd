"""The figures and the verdicts of a report, without its files."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text

from batchelor.report.contents import Choice, figures
from batchelor.report.style import house_style
from batchelor.report.verdicts import remarks


def gather_plots(study, *patterns):
    results, checks = figures(study, Choice(patterns or ["all"]))
    return results + checks


class Recorder(RendererAgg):
    """Notes where each text is as the figure is drawn, and paints nothing."""

    def __init__(self, dpi):
        super().__init__(1, 1, dpi)
        self.texts = {}

    def draw_text(self, gc, x, y, s, prop, angle, ismath=False, mtext=None):
        self.texts[self.current] = self.current.get_window_extent(self)


RECORDERS = {}


def faults(figure):
    """Each text that leaves the page, or meets another text, a panel's data or the legend."""
    recorder = RECORDERS.setdefault(figure.dpi, Recorder(figure.dpi))
    recorder.texts, draw = {}, Text.draw

    def noting(text, renderer):
        recorder.current = text
        draw(text, renderer)

    with house_style(), patch.object(Text, "draw", noting):
        figure.draw(recorder)
    texts = {text: box.padded(-1) for text, box in recorder.texts.items()}
    assert texts
    panels = [part for axes in figure.axes for part in (axes, *axes.child_axes)]
    data = [panel.get_window_extent() for panel in panels if panel.get_frame_on()]
    page = figure.bbox
    found = [
        f"{text} is clipped"
        for text, box in texts.items()
        if not (page.contains(*box.min) and page.contains(*box.max))
    ]
    found += [f"{a} meets {b}" for a, b in combinations(texts, 2) if texts[a].overlaps(texts[b])]
    found += [f"{text} covers data" for text, box in texts.items() if box.count_overlaps(data)]
    for legend in figure.legends:
        box = legend.get_window_extent(recorder)
        others = [texts[text] for text in texts if text not in legend.get_texts()]
        if box.count_overlaps(others + [panel.get_window_extent() for panel in panels]):
            found.append("the legend meets a panel or a label")
        if not (page.contains(*box.min) and page.contains(*box.max)):
            found.append("the legend is clipped")
    return found + ["a panel has its own legend" for panel in panels if panel.get_legend()]


def drawn(plot):
    """Its figure, which must have no fault of layout."""
    figure = plot.draw()
    assert not (found := faults(figure)), (plot.name, found)
    return figure


def verdicts(study):
    """Without the notes that a field decays or that rows are missing."""
    return [v for v in remarks(study) if v.finding not in ("decaying", "rows missing")]
