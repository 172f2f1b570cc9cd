// What can be told of a run's stability and resolution from its deck alone.
#pragma once

#include <string>
#include <vector>

#include "batchelor/deck/deck.hpp"

namespace batchelor {

// Raises an InputError, with a step that would do, if time.dt is sure to give a wrong result.
void check_fixed_step(const Deck& deck, int ranks);

// Returns a warning for each field that the deck's grids cannot resolve.
std::vector<std::string> foresee_resolution(const Deck& deck);

}  // namespace batchelor
