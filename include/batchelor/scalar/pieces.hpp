// Code that looks at a field one point at a time sees it as pieces, and does not know what holds
// them. walk.hpp runs a kernel over them.
#pragma once

#include <vector>

#include "batchelor/core/precision.hpp"

namespace batchelor {

// Returns the points of a box whose indices are multiples of `stride`, as the quotients.
Box every_nth(const Box& box, const Index3& stride);
// The same for a field.
ConstRealView every_nth(const ConstRealView& field, const Index3& stride);

// This rank's part of a field, as views of boxes that do not overlap and together fill its block.
// A piece may have any size and any strides, and need not hold whole cells of the flow's grid. The
// ranks may have different numbers of pieces, so nothing collective belongs in a loop over them.
class Pieces {
 public:
  // Cuts an array into that many parts along each axis.
  explicit Pieces(const ConstRealView& array, const Index3& parts = {1, 1, 1});

  auto begin() const { return views_.begin(); }
  auto end() const { return views_.end(); }

  // The same field on a grid that has only every nth point.
  Pieces every_nth(const Index3& stride) const;

 private:
  std::vector<ConstRealView> views_;
};

// A box that lies within one piece of each of two fields.
struct PieceOfPair {
  Box box;
  ConstRealView first;
  ConstRealView second;
};

// The pieces of two fields on one grid, for a kernel that reads both.
std::vector<PieceOfPair> paired(const Pieces& first, const Pieces& second);

}  // namespace batchelor
