#pragma once

#include <vector>

#include "batchelor/scalar/derivatives.hpp"
#include "batchelor/scalar/semi_lagrangian/pass.hpp"
#include "batchelor/scalar/tiles/replica.hpp"

namespace batchelor {

// Makes the passes of the scalars that share some tiles. A shift may span many tiles, so a pass
// cannot work in place. It drafts the tiles whose departure points come near a fine tile, or near a
// jump between uniform ones, and moves the rest on the small grid of the tiles themselves. Members
// that do work are collective.
class TiledPasses {
 public:
  // `scalars` are in the order of their fields.
  TiledPasses(std::vector<const Scalar*> scalars, Precision of_shifts);

  const std::vector<const Scalar*>& scalars() const { return scalars_; }
  // Measures the ranges by which the next three passes will judge the tiles.
  void begin_step();
  // `shift` has the coefficients on this rank's block, in cells, and none exceeds `largest_shift`.
  // Returns each scalar's sums over all the ranks.
  std::vector<PassSums<double>> run(int axis, const ConstRealView& shift, double largest_shift,
                                    double dt);

 private:
  std::vector<const Scalar*> scalars_;
  Replica shift_;
  std::vector<double> thresholds_;
  Buffer<std::array<double, 2>> line_ranges_;
};

}  // namespace batchelor
