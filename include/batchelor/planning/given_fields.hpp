// Checks that the box and the grids can hold the fields that a deck gives: its forces, sources and
// initial conditions.
#pragma once

#include <string>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/deck/deck.hpp"

namespace batchelor {

// The fields that a job takes from a checkpoint, so that their initial conditions play no part.
struct StoredFields {
  bool flow = false;
  std::vector<std::string> scalars;
  bool resumes = false;  // a run that has begun is only warned, and goes on as it began
};

// The least refine that holds a scalar's source, and the least that holds its initial field too.
struct LeastRefine {
  Index always = 1;
  Index at_start = 1;
};

// Raises an InputError if a field would not be the one that the deck describes. A grid that adapts
// need only be able to hold its fields, so this returns what each scalar needs.
std::vector<LeastRefine> check_given_fields(const World& world, const Deck& deck,
                                            const StoredFields& stored = {});

}  // namespace batchelor
