#pragma once

#include <functional>
#include <memory>

#include "batchelor/simulation/settings.hpp"

namespace batchelor {

class Simulation;

struct Plan {
  Index3 layout{};     // ranks along x, y, z on the scalar grids
  int flow_ranks = 0;  // the ranks that compute the flow, whether shared or its own
  Index bytes = 0;     // of device memory on the fullest rank, cuFFT's work areas aside
};

// Makes what will hold device memory beside the simulation, such as its statistics.
using MakeCompanion = std::function<std::shared_ptr<void>(Simulation&)>;

// Needs no GPU and allocates no field. Raises an InputError, with its key, for what only the
// solver can judge: a layout, or a forcing or an initial condition that the grid cannot hold.
Plan plan_simulation(const SimulationSettings& settings, int ranks,
                     const MakeCompanion& make_companion = {});

}  // namespace batchelor
