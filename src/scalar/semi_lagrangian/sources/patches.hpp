#pragma once

#include <span>

#include "batchelor/numerics/formula_bounds.hpp"

namespace batchelor {

// A scalar's grid, cut into cubes from its origin, so that they are the same however the ranks
// divide it. Bounds on a source over each cube say how many nodes the paths from there need.
class Patches {
 public:
  Patches(const Grid& grid, const Box& block);

  Index side() const { return side_; }       // in points
  const Box& held() const { return held_; }  // the patches that meet the block

  // Raises `rates`, which has a number for each patch that is held, to the nodes that the source's
  // shape needs in a unit of time. It leaves alone those from which no path meets the source. The
  // paths last for at most `duration` within the region's times, at velocities up to `fastest`. A
  // sine may turn by `angle` from one node to the next.
  void raise(std::span<float> rates, const FormulaBounds& source, const Region& region,
             const Real3& fastest, double duration, double angle) const;

 private:
  Grid grid_;
  Index side_;
  Box all_;
  Box held_;
};

}  // namespace batchelor
