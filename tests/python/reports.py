"""The figures and the verdicts of a report, without its files."""

from batchelor.report.__main__ import checks, results
from batchelor.report.verdicts import remarks


def gather_plots(study):
    return results(study) + checks(study)


def verdicts(study):
    """Without the notes that a field decays or that rows are missing."""
    return [v for v in remarks(study) if v.finding not in ("decaying", "rows missing")]
