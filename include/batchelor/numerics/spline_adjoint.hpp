#pragma once

#include <array>

#include "batchelor/device/buffer.hpp"

namespace batchelor {

// The adjoint of evaluating a spline on a block of a fine grid. For a field f there it gives g on
// spline::support(cells), such that the sum of c g over any coefficients c is the sum of f times
// their spline, over refine^3.
class SplineAdjoint {
 public:
  SplineAdjoint(Device& device, const Box& cells, Index refine, Stream& stream);

  // The result lasts until the next run.
  View<const double> run(const ConstRealView& fine);

 private:
  Stream& stream_;
  Index refine_;
  std::array<int, 3> axes_;
  std::array<Field<double>, 3> passes_;  // what is left after each axis
};

}  // namespace batchelor
