"""The table of parameters and results with which a paper opens, as text and as LaTeX."""

import math
import re
from dataclasses import dataclass

from .._averaging import FEWEST_SAMPLES
from .._estimates import Estimate
from .._mixing import buoyant_scalars
from .._scalar import Scalar
from .._window import Window
from .study import Labelled, Study
from .verdicts import Verdict, remarks_on

# The name of each average, with its label as text and as LaTeX.
FLOW_ROWS = {
    "taylor_reynolds": ("R_λ", r"$R_\lambda$"),
    "kmax_eta": ("kmax·η", r"$k_{\max}\eta$"),
    "dissipation": ("ε", r"$\langle\varepsilon\rangle$"),
    "normalised_dissipation": ("ε L / u′³", r"$\langle\varepsilon\rangle L/u'^3$"),
    "derivative_skewness": ("skewness of ∂u/∂x", r"skewness of $\partial u/\partial x$"),
    "derivative_flatness": ("flatness of ∂u/∂x", r"flatness of $\partial u/\partial x$"),
    "buoyancy_reynolds": ("Re_b = ε / (ν N²)", r"$Re_b = \langle\varepsilon\rangle/(\nu N^2)$"),
    "froude": ("Fr = ε / (N E)", r"$Fr = \langle\varepsilon\rangle/(NE)$"),
    "ozmidov_scale": ("Ozmidov scale", "Ozmidov scale"),
    "flux_ratio": ("flux ratio, heat / salt", "flux ratio, heat / salt"),
    "eddy_diffusivity_ratio": ("eddy diffusivity, salt / heat", "eddy diffusivity, salt / heat"),
    "mixing_coefficient": ("Γ = M / ε, by sorting", r"$\Gamma = M/\varepsilon$, by sorting"),
    "sorted_mixing_efficiency": ("mixing efficiency, by sorting", "mixing efficiency, by sorting"),
    "unresolved_work_over_dissipation": (
        "buoyancy's work left out / ε",
        r"buoyancy's work left out / $\langle\varepsilon\rangle$",
    ),
}
CUMULATIVE_ROW = ("mixing efficiency of the whole run", "mixing efficiency of the whole run")
# These rest on the Taylor scale of three-dimensional turbulence, and say nothing of another flow.
TURBULENT_ONLY = ("taylor_reynolds", "peclet")
SCALAR_ROWS = {
    "peclet": ("Pe = R_λ Sc", r"$Pe = R_\lambda Sc$"),
    "kmax_eta_b": ("kmax·η_B", r"$k_{\max}\eta_B$"),
    "variance": ("σ²", r"$\langle\theta'^2\rangle$"),
    "dissipation": ("χ", r"$\langle\chi\rangle$"),
    "normalised_dissipation": (
        "χ L / (σ² u′)",
        r"$\langle\chi\rangle L/(\langle\theta'^2\rangle u')$",
    ),
    "mixing_time": ("mixing time", "mixing time"),
    "eddy_diffusivity": ("eddy diffusivity", "eddy diffusivity"),
    "nusselt": ("Nusselt number", "Nusselt number"),
    "skewness": ("skewness of θ", r"skewness of $\theta$"),
    "flatness": ("flatness of θ", r"flatness of $\theta$"),
    "gradient_skewness_along": ("skewness of ∇θ along G", r"skewness of $\nabla_\parallel\theta$"),
    "gradient_flatness": ("flatness of ∇θ", r"flatness of $\nabla\theta$"),
    "mixed_skewness": ("mixed skewness", "mixed skewness"),
    "kraichnan_constant": ("Kraichnan's constant", "Kraichnan's constant"),
}
NOTE = (
    "Each mean has its standard error, and then in brackets the number of independent samples that"
    f" it is worth. With fewer than {FEWEST_SAMPLES} the window is too short for an error, and the"
    " mean may be far from that of a long run. A field that decays or is still growing is given at"
    " its last sample of the moments, and at the row of the series nearest to that."
)
MIXING_TIME_NOTE = (
    "The mixing time is that in which the variance falls to 1/e of its first value. For a scalar"
    " that reacts or has a source, it is the variance over its dissipation."
)
LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "±": r"$\pm$", "×": r"$\times$", "³": "$^3$", "−": "$-$"},
}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: dict[tuple[str, str], list[str]]  # by their labels, as text and as LaTeX
    verdicts: list[list[Verdict]]  # on the field of each column

    def all_rows(self) -> dict[tuple[str, str], list[str]]:
        findings = [", ".join(verdict.finding for verdict in each) for each in self.verdicts]
        return self.rows | {("verdict", "verdict"): findings}

    def latex(self) -> str:
        def line(label: str, cells: list[str]) -> str:
            return " & ".join([label, *map(_as_latex, cells)]) + r" \\"

        body = [line(label, cells) for (_, label), cells in self.all_rows().items()]
        begin = rf"\begin{{tabular}}{{l{'c' * len(self.header)}}}"
        rule = r"\hline"
        notes = [_comment(str(verdict)) for each in self.verdicts for verdict in each]
        top = [*notes, begin, rule, line("", self.header), rule]
        return "\n".join([*top, *body, rule, r"\end{tabular}"])


def _comment(text: str) -> str:
    """On one line and in ASCII, which any editor and any TeX can read."""
    words = {"—": "--", "·": " ", "≥": ">=", "ε": "epsilon", "η": "eta", "χ": "chi"}
    return "% " + " ".join("".join(words.get(letter, letter) for letter in text).split())


def _as_latex(text: str) -> str:
    text = "".join(LATEX.get(letter, letter) for letter in text)
    return re.sub(
        r"(?<![\w.])([\d.]+)e([-+]\d+)", lambda m: rf"${m[1]} \times 10^{{{int(m[2])}}}$", text
    )


def _cell(estimate: Estimate | None) -> str:
    if estimate is None or not math.isfinite(estimate.mean):
        return ""
    text = re.sub(r"^-", "−", str(estimate))
    if "±" in text or estimate.is_too_short:
        return f"{text} [{math.floor(estimate.independent_samples + 1e-9)}]"
    return text


def _grid(window: Window, refine: int = 1) -> str:
    points = [n * refine for n in window.points]
    return f"{points[0]}³" if len(set(points)) == 1 else " × ".join(map(str, points))


def _shown(window: Window, group: str, is_averaged: bool) -> Window:
    if is_averaged:
        return window
    times = window.times_of(group, "gradient_moments") or window.times_of(group, "mixing_rate")
    time = (times or [window.end])[-1]
    return window.over(time, time)


def _when(window: Window) -> str:
    if window.start == window.end:
        row, sample = (f"{time:.4g}" for time in (float(window.series["time"][-1]), window.end))
        return row if row == sample else f"{row} (moments at {sample})"
    eddies = f" ({window.eddy_times:.1f} L/u')" if math.isfinite(window.eddy_times) else ""
    return f"{window.start:.4g} to {window.end:.4g}{eddies}"


def _entry(field: Window | Scalar, name: str) -> str:
    window = field if isinstance(field, Window) else field.window
    if name in TURBULENT_ONLY and (window.series["varying_axes"] < 3).all():
        return ""
    is_due = name == "sorted_mixing_efficiency" and buoyant_scalars(window.run.deck)
    if is_due and name not in field.averages:
        output = window.run.deck.get("output", {})
        groups = [*output.get("statistics", ()), *output.get("statistics_intervals", ())]
        is_asked = "potential_energy" in groups and output.get("statistics_interval") != "none"
        return "no sample in the window" if is_asked else "needs the group potential_energy"
    cell = _cell(field.averages.get(name))
    is_released = isinstance(field, Scalar) and field.only_mixes and field.dye
    return cell or ("not reached" if name == "mixing_time" and is_released else "")


def _cumulative(window: Window) -> str:
    """The mixing efficiency of an event, which is over by the last sample."""
    if window.is_averaged or not window.times_of("velocity", "mixing_rate"):
        return ""
    found = window.throughout.averages.get("sorted_mixing_efficiency")
    return _cell(found and Estimate(found.mean))


def _averages(
    labels: dict[str, tuple[str, str]], fields: list[Window] | list[Scalar]
) -> dict[tuple[str, str], list[str]]:
    rows = {label: [_entry(f, name) for f in fields] for name, label in labels.items()}
    return {label: cells for label, cells in rows.items() if any(cells)}


def _flows(entries: list[Labelled[Window]]) -> Table:
    flows = [_shown(entry.field, "velocity", entry.field.is_averaged) for entry in entries]
    rows = {
        ("grid", "grid"): [_grid(flow) for flow in flows],
        ("ν", r"$\nu$"): [f"{flow.viscosity:g}" for flow in flows],
        ("time", "time"): [_when(flow) for flow in flows],
    }
    rows |= _averages(FLOW_ROWS, flows)
    if any(cumulative := [_cumulative(entry.field) for entry in entries]):
        rows[CUMULATIVE_ROW] = cumulative
    return Table([entry.label for entry in entries], rows, [*map(remarks_on, entries)])


def _scalars(entries: list[Labelled[Scalar]]) -> Table:
    scalars = [
        s.within(_shown(s.window, s.group, s.is_averaged)) for s in (e.field for e in entries)
    ]
    rows = {
        ("grid", "grid"): ["up to " * s.adapts + _grid(s.window, s.refine) for s in scalars],
        ("Sc", "$Sc$"): [f"{scalar.schmidt:g}" for scalar in scalars],
        ("time", "time"): [_when(scalar.window) for scalar in scalars],
    }
    header = [entry.label.removesuffix(f", Sc {entry.field.schmidt:g}") for entry in entries]
    return Table(header, rows | _averages(SCALAR_ROWS, scalars), [*map(remarks_on, entries)])


def tables(study: Study) -> list[Table]:
    return [_flows(study.flows), *([_scalars(study.scalars)] if study.scalars else [])]


def note(summary: list[Table]) -> str:
    has_mixing_time = any(SCALAR_ROWS["mixing_time"] in table.rows for table in summary)
    return f"{NOTE} {MIXING_TIME_NOTE}" if has_mixing_time else NOTE


def latex(summary: list[Table]) -> str:
    return "\n\n".join([f"% {note(summary)}", *(table.latex() for table in summary)]) + "\n"
