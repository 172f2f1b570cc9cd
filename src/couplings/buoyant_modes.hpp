// What the two couplings of buoyancy share.
#pragma once

#include "batchelor/couplings/coupling.hpp"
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

// Adds the limits that a buoyant scalar with these modes and that range of values sets on a long
// step. Its steepest gradient bounds the frequency of the waves, for which the step is taken to be
// as long as the last. Its range bounds the acceleration, by which fluid at rest must not come to
// cross too many cells.
inline void limit_long_step(const Scalar& scalar, const View<const Complex>& modes, double range,
                            Flow& flow, const Clock& clock, StepSurvey& survey) {
  const double buoyancy = std::sqrt(squared_length(scalar.settings().buoyancy));
  const double steepest = flow.felt_gradient({modes, scalar.settings().mean_gradient},
                                             survey.follows_event ? 0 : clock.dt());
  survey.add_waves(std::sqrt(buoyancy * steepest));
  const double per_cell = std::ranges::max(flow.site().grid.per_spacing());
  const double to_cross = 1 / std::sqrt(buoyancy * range * per_cell);
  const std::string cause = "the buoyancy of scalar " + scalar.settings().name;
  survey.of_substep.push_back({cause, survey.control.cfl * to_cross});
  survey.of_step.push_back({cause, 3 * to_cross});
}

}  // namespace batchelor
