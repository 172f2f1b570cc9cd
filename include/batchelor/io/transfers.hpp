// MPI-IO fails on calls over 2 GB, and a rank has no room for a host copy of its whole box.
#pragma once

#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/box.hpp"

namespace batchelor {

inline constexpr Index usual_piece_points = Index{1} << 23;

// One call to HDF5. A piece is some whole z planes of a box. It moves in one part, unless it is a
// single plane over the limit: then each part is some whole rows of it, or a stretch of one.
struct Transfer {
  Box piece;
  Box part;

  bool starts_piece() const { return !part.empty() && part.first == piece.first; }
  bool ends_piece() const {
    return !part.empty() && part.end(0) == piece.end(0) && part.end(1) == piece.end(1);
  }
};

// The transfers that cover `box` in order, each of at most `limit` points.
std::vector<Transfer> plan_transfers(const Box& box, Index limit);

// The same, followed by empty ones until every rank has as many. Collective.
std::vector<Transfer> plan_transfers(const World& world, const Box& box, Index limit);

}  // namespace batchelor
