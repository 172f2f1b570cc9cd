#pragma once

#include <string>
#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// The volume averages of the present state, the same on every rank: the columns of series.csv
// that follow step, time and dt. Collective.
std::vector<Column> measure_series(Simulation& simulation);

struct ResolutionWarning {
  std::string field;  // "the flow", "scalar NAME" or "the range of scalar NAME"
  std::string text;   // a whole message, which names the field and any grid that would do
};

// The fields that a row of measure_series shows to be under-resolved, or beyond their precision.
std::vector<ResolutionWarning> resolution_warnings(Simulation& simulation,
                                                   const std::vector<Column>& row);

}  // namespace batchelor
