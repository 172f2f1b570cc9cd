#pragma once

#include "batchelor/diagnostics/series.hpp"

namespace batchelor {

// Appends the budgets' columns, if they are kept, to a row that has the contents. Collective.
void add_budget_columns(Simulation& simulation, std::vector<Column>& row);

}  // namespace batchelor
