"""The figures and the verdicts of a report, without its files."""

from batchelor.report.contents import Choice, figures
from batchelor.report.verdicts import remarks


def gather_plots(study, *patterns):
    results, checks = figures(study, Choice(patterns or ["all"]))
    return results + checks


def verdicts(study):
    """Without the notes that a field decays or that rows are missing."""
    return [v for v in remarks(study) if v.finding not in ("decaying", "rows missing")]
