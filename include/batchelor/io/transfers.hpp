// Splits the reading or writing of a box into HDF5 calls of bounded size. MPI-IO fails on calls
// over 2 GB, and a rank may have no room for a host copy of its whole box.
#pragma once

#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/box.hpp"

namespace batchelor {

inline constexpr Index usual_piece_points = Index{1} << 23;

// One call to HDF5, which moves `part` of `piece`. A piece is one or more whole z planes of a box,
// and usually moves in one call. If a single plane exceeds the limit, it is split into parts that
// are whole rows, or stretches of one row.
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

// Plans this rank's transfers, and appends empty ones until all ranks have the same number, as
// collective HDF5 calls require. Collective.
std::vector<Transfer> plan_transfers(const World& world, const Box& box, Index limit);

}  // namespace batchelor
