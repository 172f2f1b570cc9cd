#pragma once

#include "batchelor/simulation/settings.hpp"

namespace batchelor {

struct Plan {
  Index3 layout{};     // ranks along x, y, z on the scalar grids
  int flow_ranks = 0;  // the ranks that compute the flow, whether shared or its own
  Index bytes = 0;     // of device memory on the fullest rank, cuFFT's work areas aside
};

// Needs no GPU and allocates no field. Raises an InputError, with its key, for what only the
// solver can judge: a layout, or a forcing or an initial condition that the grid cannot hold.
Plan plan_simulation(const SimulationSettings& settings, int ranks);

}  // namespace batchelor
