#pragma once

#include "batchelor/diagnostics/series.hpp"

namespace batchelor {

// Appends the budgets' columns to a row of the series, if budgets are kept. The row must already
// hold the energy and each scalar's mean, variance and dissipation. Collective.
void add_budget_columns(Simulation& simulation, std::vector<Column>& row);

}  // namespace batchelor
