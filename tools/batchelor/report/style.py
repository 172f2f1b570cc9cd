"""The type and the colours that all figures share, and a user's Matplotlib styles over them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from logging.handlers import BufferingHandler
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from .._errors import InputError

POINTS, DPI = 9, 200
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then Tol's.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
# It has an odd number of colours, so that the middle one is white.
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#08306b", "#4393c3", "#ffffff", "#d6604d", "#67001f"], 255
)
# For a concentration. Clear fluid is white, and the colours darken evenly.
ONE_SIDED = LinearSegmentedColormap.from_list(
    "one-sided", ["#ffffff", "#c7e9b4", "#41b6c4", "#225ea8", "#081d58"]
)
# Journals ask for TrueType, which is what a PDF's font type 42 means. STIX comes with Matplotlib,
# matches their Times, and goes into a PDF in a quarter of the time that DejaVu takes.
HOUSE: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"], "mathtext.fontset": "stix",
    "font.size": POINTS, "figure.dpi": DPI, "pdf.fonttype": 42,
    "axes.titlesize": "medium", "axes.titlepad": 2, "axes.labelpad": 2, "axes.linewidth": 0.6,
    "axes.formatter.limits": (-3, 4), "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.grid": True, "grid.alpha": 0.25, "grid.linewidth": 0.5,
    "lines.linewidth": 1, "lines.markersize": 3,
    "legend.frameon": False, "legend.columnspacing": 1.2, "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.25,
}  # fmt: skip
# No style changes these. The layout rests on them, and LaTeX cannot set the names of runs.
FIXED: dict[Any, Any] = {
    "text.usetex": False, "text.parse_math": True, "axes.titley": 1, "savefig.bbox": None,
    "figure.autolayout": False, "figure.constrained_layout.use": False,
}  # fmt: skip

_settings: ContextVar[mpl.RcParams] = ContextVar("settings")
_DEFAULT = mpl.RcParams(HOUSE | FIXED)

# It would remark on the dates in Matplotlib's own fonts, once for each PDF.
logging.getLogger("fontTools").setLevel(logging.ERROR)


def colours() -> list[str]:
    cycle = _settings.get(_DEFAULT)["axes.prop_cycle"].by_key()
    return [to_hex(shade) for shade in cycle.get("color", COLOURS)]


def colour(index: int) -> str:
    return colours()[index % len(colours())]


def ink() -> str:
    """For a lone curve. It is a little softer than the text, unless a style has coloured that."""
    text = to_hex(_settings.get(_DEFAULT).get("text.color", "black"))
    return "0.2" if text == "#000000" else text


def paler(shade: str, strength: float) -> str:
    red, green, blue = (1 - min(strength, 1) * (1 - part) for part in to_rgb(shade))
    return to_hex((red, green, blue))


def house_style() -> AbstractContextManager[None]:
    """Every figure is drawn and saved within this."""
    return mpl.rc_context(_settings.get(_DEFAULT))


@contextmanager
def styled(styles: Sequence[str]) -> Iterator[None]:
    """Within this, the house style has these names or files of Matplotlib styles laid over it."""
    with mpl.rc_context(HOUSE):
        for style in styles:
            _use(style)
        mpl.rcParams.update(FIXED)
        token = _settings.set(mpl.rcParams.copy())
    try:
        yield
    finally:
        _settings.reset(token)


def _use(style: str) -> None:
    """Matplotlib only logs a line that it cannot read, and would go on without it."""
    log, complaints = logging.getLogger("matplotlib"), BufferingHandler(10**6)
    complaints.setLevel(logging.WARNING)
    log.addHandler(complaints)
    try:
        if "://" in style:  # Matplotlib would fetch it
            raise OSError
        matplotlib.style.use(style)
    except (OSError, ValueError, TypeError):
        raise InputError(f"--style {style}: not a Matplotlib style's name or file") from None
    finally:
        log.removeHandler(complaints)
    if complaints.buffer:
        raise InputError(f"--style: {complaints.buffer[0].getMessage().strip().splitlines()[0]}")
