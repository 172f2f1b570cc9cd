"""What the solver judged a run by: its limits of resolution, and the terms of its budgets."""

from dataclasses import dataclass, fields
from typing import Any, Self, cast


@dataclass(frozen=True)
class _Criteria:
    budget_terms: tuple[str, ...]  # of the energy or the variance, even if the series has none

    @classmethod
    def of(cls, table: dict[str, Any]) -> Self:
        """From that field's part of criteria.json."""
        return cls(**{key.name: cast(Any, key.type)(table[key.name]) for key in fields(cls)})


@dataclass(frozen=True)
class FlowCriteria(_Criteria):
    least_kmax_eta: float
    usual_kmax_eta: float
    most_enstrophy_tail: float
    kmax_over_nyquist: float
    most_unresolved_buoyancy_work: float
    buoyancy_settles_at: float


@dataclass(frozen=True)
class ScalarCriteria(_Criteria):
    least_kmax_eta_b: float
    usual_kmax_eta_b: float
    most_grid_error: float
    usual_grid_error: float
    most_refine: int
    refine_for_initial: int
