#pragma once

#include <vector>

#include "batchelor/core/results.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// Appends the dimensionless numbers of a stratified or a rotating flow to a row that has the
// columns of the flow and the scalars. `shear_mode_energy` is that of the modes with k_x = k_y = 0.
void add_stratification_and_rotation(const SimulationSettings& settings, double shear_mode_energy,
                                     std::vector<Column>& row);

}  // namespace batchelor
