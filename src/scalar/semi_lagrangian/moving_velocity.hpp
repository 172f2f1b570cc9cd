// The velocity at any place near a block and at any time of a step, from its splines at three
// moments.
#pragma once

#include "batchelor/numerics/spline.hpp"
#include "factoring.hpp"

namespace batchelor {

// The velocity at a fraction of the step is the sum of its three moments with these weights.
inline Real3 weights_of_moments(double t) {
  return {(1 - t) * (1 - 2 * t), 4 * t * (1 - t), t * (2 * t - 1)};
}

struct MovingVelocity {
  View<const double> layout;             // of the first component of every moment
  std::array<const double*, 3> moments;  // the components follow each other in memory

  BATCHELOR_PORTABLE Index place(const Index3& i) const { return &layout[i] - layout.data; }

  // The velocity at `distance` cells from the point that has this place in the arrays. Three taps
  // along each axis will do if that distance is zero.
  template <int Taps = 4>
  BATCHELOR_PORTABLE Real3 at(Index place, const Real3& distance, const Real3 time) const {
    std::array<spline::Weights, 3> w;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const double held = within_travel(distance[d]);
      const double whole = std::floor(held);
      w[d] = spline::weights(held - whole);
      place += (Index(whole) - 1) * layout.stride[d];
    }
    Real3 u{};
    for (int moment = 0; moment < 3; ++moment) {
      const double weight = moment == 0 ? time[0] : moment == 1 ? time[1] : time[2];
      if (weight == 0) continue;
      const double* c = (moment == 0 ? moments[0] : moment == 1 ? moments[1] : moments[2]) + place;
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) u[d] += weight * evaluate<Taps>(w, c + d * layout.box.volume());
    }
    return u;
  }

  template <int Taps>
  BATCHELOR_PORTABLE double evaluate(const std::array<spline::Weights, 3>& w,
                                     const double* corner) const {
    double sum = 0;
    BATCHELOR_UNROLL
    for (int z = 0; z < Taps; ++z) {
      double plane = 0;
      BATCHELOR_UNROLL
      for (int y = 0; y < Taps; ++y) {
        const double* c = corner + z * layout.stride[2] + y * layout.stride[1];
        plane =
            std::fma(w[1][y], spline::weigh(w[0], c[0], c[1], c[2], Taps > 3 ? c[3] : 0.0), plane);
      }
      sum = std::fma(w[2][z], plane, sum);
    }
    return sum;
  }
};

}  // namespace batchelor
