#pragma once

#include <string>
#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

struct Column {
  std::string name;
  double value = 0;
};

// The volume averages of the present state, the same on every rank: the columns of series.csv
// that follow step, time and dt. Collective.
std::vector<Column> measure_series(Simulation& simulation);

}  // namespace batchelor
