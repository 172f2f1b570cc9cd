#pragma once

#include "batchelor/diagnostics/series.hpp"

namespace batchelor {

// Appends the budgets' columns to a row of the series, if budgets are kept. The row must already
// hold the energy and each scalar's mean, variance and dissipation. Collective.
// `sinks` has each scalar's -2 kappa <phi D2 phi>.
void add_budget_columns(Simulation& simulation, std::span<const double> sinks,
                        std::vector<Column>& row);

}  // namespace batchelor
