// What can be told of a run's stability and resolution from its deck alone.
#pragma once

#include <string>
#include <vector>

#include "batchelor/deck/deck.hpp"

namespace batchelor {

// Raises an InputError, with a step that would do, if time.dt is sure to make the run unstable. The
// semi-Lagrangian scheme ends such a run itself, at its first step, so for its limits this returns
// warnings instead.
std::vector<std::string> check_fixed_step(const Deck& deck, int ranks);

// Returns a warning for each field that the deck's grids cannot resolve.
std::vector<std::string> foresee_resolution(const Deck& deck);

}  // namespace batchelor
