// Chooses between the fused transforms and the FFT library's for the flow.
#pragma once

#include <string>

#include "batchelor/comm/settings.hpp"
#include "batchelor/flow/settings.hpp"
#include "batchelor/numerics/mode_set.hpp"

namespace batchelor {

struct ChosenTransforms {
  bool is_fused = false;
  std::string reason;  // for the log, if they are the library's
  Pencils pencils;
};

// Raises an InputError if the fused transforms are asked for and cannot serve the grid.
ChosenTransforms choose_transforms(const ParallelSettings& parallel, const Team& team,
                                   const Grid& grid, const FlowSettings& flow);

}  // namespace batchelor
