// Checks that the box and the grids can hold the fields that a deck gives: its forces, sources and
// initial conditions.
#pragma once

#include <functional>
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

// Says what a scalar's grid cannot hold of a field at some refine, or returns an empty string. A
// finer grid need not hold what a coarser one does, since a sharp shape's amount depends on where
// the points fall. Every rank gets the same answers.
using RefineFault = std::function<std::string(Index)>;

// What the fields of a deck ask of a scalar's grid, if that adapts.
struct GridNeeds {
  RefineFault source = no_fault;
  RefineFault initial = no_fault;
  Index first_refine = 1;  // the least that holds both, of those at which the scalar may begin

  static std::string no_fault(Index /*refine*/) { return ""; }
};

// Raises an InputError if a field would not be the one that the deck describes. A grid that adapts
// need only be able to hold its fields, so this returns what each scalar needs.
std::vector<GridNeeds> check_given_fields(const World& world, const Deck& deck,
                                          const StoredFields& stored = {});

}  // namespace batchelor
