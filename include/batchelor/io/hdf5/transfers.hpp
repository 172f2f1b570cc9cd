// Splits the reading or writing of a box into calls of bounded size. MPI-IO fails on calls
// over 2 GB, and a rank may have no room for a host copy of its whole box.
#pragma once

#include <optional>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/core/box.hpp"

namespace batchelor {

inline constexpr Index usual_piece_points = Index{1} << 21;
// Only some ranks hold part of the range that a collective call moves, and each of those may move
// up to this many times the usual number of points.
inline constexpr Index most_pieces_in_a_call = 8;

// One call to HDF5 or MPI-IO, which moves `part` of `piece`. A piece is one or more whole z planes
// of a box, and usually moves in one call. If a single plane exceeds the limit, it is split into
// parts that are whole rows, or stretches of one row.
struct Transfer {
  Box piece;
  Box part;
  std::optional<Box> stretch;  // in a collective transfer, what the ranks move together

  bool starts_piece() const { return !part.empty() && part.first == piece.first; }
  bool ends_piece() const {
    return !part.empty() && part.end(0) == piece.end(0) && part.end(1) == piece.end(1);
  }
};

// The transfers that cover `box` in order, each of at most `limit` points.
std::vector<Transfer> plan_transfers(const Box& box, Index limit);

// Plans for each rank to move its own box, at the same time as the others. Empty transfers make
// their number the same on all ranks. Collective.
std::vector<Transfer> plan_independent_transfers(const World& world, const Box& box, Index limit);

// Plans for an array of this shape that is stored in one stretch of a file. If every rank's box is
// itself one stretch, the transfers are independent. Otherwise they are collective, and in each the
// ranks together move one stretch, of `limit` points for each rank at most. MPI-IO divides the span
// of a call among its aggregators, so a call with gaps would leave most of them idle. Collective.
std::vector<Transfer> plan_transfers(const World& world, const Index3& shape, const Box& box,
                                     Index limit);

}  // namespace batchelor
