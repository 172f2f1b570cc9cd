// The rows of series.csv.
#pragma once

#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// The volume averages of the present state, the same on every rank: the columns of series.csv
// that follow step, time and dt. Collective.
std::vector<Column> measure_series(Simulation& simulation);

}  // namespace batchelor
