// What the two couplings of buoyancy share.
#pragma once

#include "batchelor/flow/modes.hpp"
#include "batchelor/numerics/spline.hpp"

namespace batchelor {

// Adds the force of one scalar, which is given as the flow's modes, to those of the others.
struct AddWeightOfMode {
  View<Mode> force;
  View<const Complex> theta;
  Real3 buoyancy;
  bool is_first;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Mode weight{{buoyancy[0] * theta[m], buoyancy[1] * theta[m], buoyancy[2] * theta[m]}};
    force[m] = is_first ? weight : force[m] + weight;
  }
};

// What the transform of a coarsened field is divided by, to give its mode m. Dividing by the
// spline's symbol turns values into coefficients, and is its own adjoint.
BATCHELOR_PORTABLE double spline_divisor(const Index3& m, const Index3& points) {
  double divisor = 1;
  for (int d = 0; d < 3; ++d) {
    divisor *= double(points[d]) * spline::symbol(two_pi * double(m[d]) / double(points[d]));
  }
  return divisor;
}

}  // namespace batchelor
