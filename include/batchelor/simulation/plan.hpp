#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "batchelor/comm/transport.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

class Simulation;

// The sizes are those of each team's fullest rank.
struct Plan {
  Index3 layout{};     // ranks along x, y, z on the scalar grids
  int flow_ranks = 0;  // the ranks that compute the flow, whether shared or its own
  Index bytes = 0;     // of device memory, cuFFT's work areas aside
  int ranks = 1;
  Index3 cells{};  // of the flow's grid, in a block of the scalars
  Index flow_points = 0;
  Load faces;  // what is sent in a stage
  Load flow;
};

// Makes what will hold device memory beside the simulation, such as its statistics.
using MakeCompanion = std::function<std::shared_ptr<void>(Simulation&)>;

// Needs no GPU and allocates no field. Raises an InputError, with its key, for what only the
// solver can judge: a layout, or a forcing or an initial condition that the grid cannot hold.
Plan plan_simulation(const SimulationSettings& settings, int ranks,
                     const MakeCompanion& make_companion = {});

// The fewest ranks on which the default layout needs no more than `bytes` each, if any were found.
std::optional<int> fewest_ranks(SimulationSettings settings, Index bytes,
                                const MakeCompanion& make_companion = {});

}  // namespace batchelor
