// What the tiles of a scalar are expected to cost. That depends on how the dye spreads, so it is
// known only roughly.
#pragma once

#include <optional>

#include "batchelor/planning/time_model.hpp"

namespace batchelor {

struct TileEstimate {
  double fine_fraction = 0;  // at the end
  Index bytes = 0;           // that the fine tiles then take, or the dense array, on all the ranks
  Index stored_bytes = 0;    // in a field file
  double seconds = 0;        // that one rank would spend on the scalar in a mean step
};

// `age` is the time for which the scalar is followed. A field that is neither a blob nor fed by a
// source is taken to fill the box.
TileEstimate expect_of_tiles(const SimulationSettings& settings, const ScalarSettings& scalar,
                             double age, const Machine& machine);

}  // namespace batchelor
