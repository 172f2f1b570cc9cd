#pragma once

#include "batchelor/numerics/spline_adjoint.hpp"
#include "context.hpp"

namespace batchelor {

// What one mode of the flow adds to the three components of <u theta'>.
struct FluxOfMode {
  View<const Mode> velocity;
  Spectrum<const Mode> theta;  // in the first component, and not yet normalised
  Index3 points;

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& m) const {
    if (m[0] == 0 && m[1] == 0 && m[2] == 0) return {};
    double divisor = 1;
    for (int d = 0; d < 3; ++d) {
      divisor *= double(points[d]) * spline::symbol(two_pi * double(m[d]) / double(points[d]));
    }
    const Complex scalar = multiplicity(m) / divisor * theta[m][0];
    const Mode u = velocity[m];
    return {{inner(u[0], scalar), inner(u[1], scalar), inner(u[2], scalar)}};
  }
};

// Shares a scalar's flux out among the flow's modes. The scalar is carried to them by the adjoint
// of each operation that carries the velocity the other way, so the shares add up exactly to the
// flux on the scalar's own grid. The adjoint reads the scalar as one dense array.
class FluxModes {
 public:
  explicit FluxModes(StatisticsContext& context);

  // The result is for use on the flow's stream, before the flow's next transform. Collective.
  FluxOfMode of(const Scalar& scalar);

 private:
  StatisticsContext& context_;
  Box cells_;
  Index slabs_;                              // the adjoint takes them in turn, to save memory
  std::map<Index, SplineAdjoint> adjoints_;  // by refine
  Redistribution to_pencils_;
};

}  // namespace batchelor
