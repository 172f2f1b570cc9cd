"""Which figures a report has, in the order of its page, and how a user chooses among them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .._errors import InputError
from . import (
    distributions,
    dye,
    fluxes,
    histories,
    increments,
    isosurface,
    parts,
    paths,
    planes,
    statistics,
    tiles,
    times,
)
from .drawing import Plot
from .study import Study

# The names of the figures that each function makes. A "*" stands for a run's number or a scalar.
Makers = dict[str, Callable[[Study], Iterable[Plot]]]
RESULTS: Makers = {
    "cut* flow-cut*": planes.cuts,
    "movie* flow-movie*": planes.movies,
    "isosurface*": isosurface.isosurfaces,
    "flow-history": histories.flow_history,
    "stratification": histories.stratification,
    "scalar-history": histories.scalar_history,
    "cloud": dye.clouds,
    "concentration": dye.concentrations,
    "decay": distributions.decay,
    "given*": dye.means_by_concentration,
    "reactions": parts.reactions,
    "budget-terms": parts.budget_terms,
    "energy-spectrum": statistics.energy_spectrum,
    "scalar-spectrum": statistics.scalar_spectrum,
    "conductive-spectrum": statistics.conductive_spectrum,
    "energy-transfer scalar-transfer": fluxes.transfer,
    "line-spectra": fluxes.line_spectra,
    "axisymmetric-spectra": fluxes.axisymmetric_spectra,
    "profiles": planes.profiles,
    "pdfs": distributions.pdfs,
    "moments": distributions.moments,
    "joint-dissipation": distributions.joint_dissipation,
    "conditional": distributions.conditional_means,
    "alignment": distributions.alignment,
    "structure-functions velocity-structure-functions": increments.structure_functions,
    "local-slopes": increments.local_slopes,
    "increment-pdfs": increments.increment_pdfs,
    "yaglom-all-directions": statistics.yaglom_over_directions,
    "yaglom": statistics.yaglom,
    "pairs joint-pdfs": fluxes.pairs,
    "against-schmidt": lambda study: statistics.against_schmidt(study, study.against_schmidt),
    "probes": planes.probes,
    "tracers tracer-paths": parts.tracers,
    "particles": parts.particles,
    "acceleration pair-dispersion lyapunov": paths.figures,
}
CHECKS: Makers = {
    "resolution": histories.resolution,
    "resolution-map": planes.resolution_maps,
    "refine": parts.grids,
    "fine-fraction": tiles.fine_fractions,
    "tiles*": tiles.tiles_on_cuts,
    "long-steps": histories.long_steps,
    "budgets": histories.budgets,
    "timing": histories.timing,
}
ON_REQUEST = ("isosurface",)  # "all" leaves these out
MOVIES = ("movie", "flow-movie")


@dataclass(frozen=True)
class Choice:
    """Each pattern is "all", "none", a figure's name or its kind, and may have wildcards."""

    patterns: Sequence[str] = ("all",)
    movies: bool = True

    def may_want(self, kind: str) -> bool:
        """Whether it is worth making the figures of a kind, such as "cut*"."""
        stem = kind.rstrip("*")
        is_named = any(fnmatchcase(pattern, kind) for pattern in self.patterns)
        return (is_named or self.wants(stem, stem)) and (self.movies or stem not in MOVIES)

    def wants(self, stem: str, name: str) -> bool:
        return any(_matches(pattern, stem, name) for pattern in self.patterns)


def _matches(pattern: str, stem: str, name: str) -> bool:
    if pattern == "all":
        return stem not in ON_REQUEST
    return fnmatchcase(stem, pattern) or fnmatchcase(name, pattern)


def _kinds() -> list[str]:
    return " ".join([*RESULTS, *CHECKS]).split()


def _stem(name: str) -> str:
    """The kind of the figure of that name."""
    return next((kind.rstrip("*") for kind in _kinds() if fnmatchcase(name, kind)), name)


def _made(study: Study, makers: Makers, choice: Choice) -> list[Plot]:
    plots = [
        plot
        for kinds, make in makers.items()
        if any(map(choice.may_want, kinds.split()))
        for plot in make(study)
        if choice.wants(_stem(plot.name), plot.name) and not plot.is_empty()
    ]
    for plot in plots:
        times.mark(study, plot)
        plot.formulas = study.formulas
    return plots


def figures(study: Study, choice: Choice | None = None) -> tuple[list[Plot], list[Plot]]:
    """Those of the physics, and those of the numerics. What is not chosen is not computed."""
    choice = choice or Choice()
    named = [pattern for pattern in choice.patterns if pattern not in ("all", "none")]
    for pattern in named:
        if not any(map(Choice([pattern]).may_want, _kinds())):
            there = ", ".join(kind.rstrip("*") for kind in _kinds())
            raise InputError(f"--figures: there is no figure {pattern}, only {there}")
    results, checks = _made(study, RESULTS, choice), _made(study, CHECKS, choice)
    names = [plot.name for plot in results + checks]
    for pattern in named:
        if not any(_matches(pattern, _stem(name), name) for name in names):
            why = "".join(f"; {omission}" for omission in study.omissions[:1])
            raise InputError(f"--figures: the runs give no figure {pattern}{why}")
    return results, checks
