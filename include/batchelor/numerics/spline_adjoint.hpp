#pragma once

#include <array>

#include "batchelor/device/buffer.hpp"

namespace batchelor {

// The adjoint of evaluating a spline on a block of a fine grid. Given a field f on the block, it
// returns g on spline::support(cells) such that, for any coefficients c, sum(c g) equals sum(f s) /
// refine^3, where s is the spline of c at the fine points.
class SplineAdjoint {
 public:
  SplineAdjoint(Device& device, const Box& cells, Index refine, Stream& stream);

  // The field may be on any box of whole cells that is no larger than `cells`. The result is valid
  // until the next run. The field is what the array stores, without its base, less `origin`.
  View<const double> run(const ConstRealView& fine, double origin = 0);

 private:
  Stream& stream_;
  Index refine_;
  std::array<int, 3> axes_;
  std::array<Field<double>, 3> coarsened_;  // along one axis, two, and all three
};

}  // namespace batchelor
