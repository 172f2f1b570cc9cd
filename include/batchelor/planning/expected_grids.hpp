// The grids that scalars which adapt are expected to need, from the deck alone.
#pragma once

#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// The least kmax eta_B at which a grid that does not change counts as resolved.
inline constexpr double resolved_kmax_eta_b = 1.5;

// Whether the scalar adapts, with no max_refine and at the usual tolerance.
bool has_default_grid(const ScalarSettings& scalar);

// Whether this `refine` is one of 1, 2, 3, 4, 6, 8, 12, 16 and so on.
bool is_rung(Index refine);
Index next_rung(Index refine);  // the least of those above it

// The `refine` that resolves a slab, a blob or a double delta, and 1 for any other initial field.
Index expected_first_refine(const SimulationSettings& settings, const ScalarSettings& scalar);
// The `refine` that will serve a scalar with a reaction front for the whole run.
Index refine_for_front(const SimulationSettings& settings, const ScalarSettings& scalar);

// The max_refine of a grid that adapts, or without one the finest `refine` that it should reach.
Index expected_refine(const SimulationSettings& settings, const ScalarSettings& scalar);
// With each grid that adapts at that `refine`, or at the finest in its family.
SimulationSettings with_expected_grids(SimulationSettings settings);

}  // namespace batchelor
