// The keys that choose each scalar's grid.
#pragma once

#include "batchelor/deck/table.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor::deck {

// Gives the same number to all the scalars that react with or feed each other, and so share a grid.
std::vector<std::size_t> number_families(const SimulationSettings& simulation);

// Comes after the scalars' other keys and the reactions, on which the defaults depend.
void read_scalar_grids(Table scalars, SimulationSettings& simulation);

}  // namespace batchelor::deck
