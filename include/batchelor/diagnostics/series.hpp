// The rows of series.csv, and the warnings about resolution that follow from them.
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

// Returns a warning for each field that a row of measure_series shows to be under-resolved, or
// outside the range of its precision.
std::vector<ResolutionWarning> resolution_warnings(Simulation& simulation,
                                                   const std::vector<Column>& row);

}  // namespace batchelor
