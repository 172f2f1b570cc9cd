// What can be told of a run from its deck alone: its stability, its resolution, and keys that would
// not do what they seem to.
#pragma once

#include <string>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/deck/deck.hpp"

namespace batchelor {

// Raises an InputError, with a step that would do, if time.dt is sure to give a wrong result.
void check_fixed_step(const Deck& deck, int ranks);

// Raises an InputError for a constant that no formula uses, if that is surely a slip, and warns of
// any other.
void check_constants(const World& world, const Deck& deck);

// Warns of each scalar or kind of particle that a fixed step starts noticeably late.
void warn_of_late_starts(const World& world, const Deck& deck);

// Returns a warning for each field that the deck's grids cannot resolve.
std::vector<std::string> foresee_resolution(const Deck& deck);

}  // namespace batchelor
