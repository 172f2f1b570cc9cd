// How many substeps a long step takes.
#pragma once

#include <vector>

#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// The fewest substeps that are no longer than `substep`. A long step needs the velocity at its
// middle, so they are even in number.
Index substeps_for(double dt, double substep);

// A step that is slightly too long for its substeps needs two more. This returns the length, up to
// `longest`, that makes a unit of simulated time cheapest.
double cheapest_long_step(const SimulationSettings& settings, const std::vector<bool>& started,
                          double longest, double substep);

}  // namespace batchelor
