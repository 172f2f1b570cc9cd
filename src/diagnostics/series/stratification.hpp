#pragma once

#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// Appends the eddy diffusivities, and the ratios of the buoyant scalars' transports, to a row that
// has the columns of the scalars.
void add_transport(std::span<const Scalar> scalars, std::vector<Column>& row);

// Appends the dimensionless numbers of a stratified or a rotating flow to a row that has the
// columns of the flow and the scalars. `shear_mode_energy` is that of the modes with k_x = k_y = 0.
void add_stratification_and_rotation(const SimulationSettings& settings, double shear_mode_energy,
                                     std::vector<Column>& row);

}  // namespace batchelor
