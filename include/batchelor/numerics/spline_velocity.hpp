#pragma once

#include <array>
#include <type_traits>

#include "batchelor/device/buffer.hpp"
#include "batchelor/numerics/lines.hpp"
#include "batchelor/numerics/spline.hpp"

namespace batchelor {

// One component of the velocity, ready for the sweep along its own axis. From plane to plane it
// is already on the fine grid; from lane to lane it is still the coarse spline; along a line it is
// a spline with knots `spacing` = gcd(refine, 8) points apart, so that every segment of a line
// has the same weights. With a spacing of one the knots are the values themselves.
struct Knots {
  const double* data = nullptr;
  LineIndex stride;
  int refine = 1;
  int spacing = 1;

  struct Line {
    const double* data;
    Index along_stride;
    Index lane_stride;
    spline::Weights weights;

    BATCHELOR_PORTABLE double operator[](Index knot) const {
      const double* c = data + knot * along_stride;
      return spline::weigh(weights, c[0], c[lane_stride], c[2 * lane_stride], c[3 * lane_stride]);
    }
  };

  BATCHELOR_PORTABLE Line line(int lane, Index plane) const {
    return {data + plane * stride.plane + lane / refine * stride.lane, stride.along, stride.lane,
            spline::weights(double(lane % refine) / refine)};
  }

  // How many knots the first `points` of a line need, counted in whole segments.
  static constexpr Index needed(Index points, int spacing) {
    return ceil_div(points, segment_points) * segment_points / spacing + (spacing == 1 ? 0 : 3);
  }
};

// The values on a segment that starts at point p, given the knots from number p / Spacing on.
template <int Spacing, class T>
BATCHELOR_PORTABLE void refine_segment(const T* knots, T* values) {
  BATCHELOR_UNROLL
  for (int i = 0; i < segment_points; ++i) {
    const T* c = knots + i / Spacing;
    if constexpr (Spacing == 1) {
      values[i] = c[0];
    } else {
      values[i] =
          spline::weigh(spline::weights(double(i % Spacing) / Spacing), c[0], c[1], c[2], c[3]);
    }
  }
}

// Calls work(std::integral_constant<int, spacing>).
template <class Work>
void with_spacing(int spacing, const Work& work) {
  if (spacing == 8) {
    work(std::integral_constant<int, 8>{});
  } else if (spacing == 4) {
    work(std::integral_constant<int, 4>{});
  } else if (spacing == 2) {
    work(std::integral_constant<int, 2>{});
  } else {
    work(std::integral_constant<int, 1>{});
  }
}

// The velocity on one block of a fine grid. For refine 8 it takes 3/64 of a field.
class SplineVelocity {
 public:
  SplineVelocity(Device& device, const Box& cells, Index refine);

  // Each component's coefficients cover spline::support(cells).
  void update(const std::array<View<const double>, 3>& coefficients, Stream& stream);
  Knots knots(int axis) const;

 private:
  Box cells_;
  int refine_;
  int spacing_;
  std::array<Field<double>, 3> knots_;
};

}  // namespace batchelor
