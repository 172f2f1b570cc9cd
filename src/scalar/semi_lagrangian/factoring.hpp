// The kernel that factors a displacement into shifts along the axes, on the flow's grid.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "batchelor/scalar/semi_lagrangian/trajectories.hpp"

namespace batchelor {

// Holds a distance within the halos, even if it is not a number. A step in which that matters is
// never taken, because the bounds on its shifts show it.
BATCHELOR_PORTABLE double within_travel(double cells) {
  return cells > longest_travel    ? longest_travel
         : cells > -longest_travel ? cells
                                   : -longest_travel;
}

// The polynomial through the eight points about one cell of a line, in Newton's form. Four points
// would make the scheme's error five times as large on a coarse flow.
class CellPolynomial {
 public:
  // The cell starts at f[0].
  BATCHELOR_PORTABLE CellPolynomial(const double* f, Index stride) {
    BATCHELOR_UNROLL
    for (int n = 0; n < 8; ++n) differences_[n] = f[(n - 3) * stride];
    BATCHELOR_UNROLL
    for (int order = 1; order < 8; ++order) {
      BATCHELOR_UNROLL
      for (int n = 7; n >= order; --n) differences_[n] -= differences_[n - 1];
    }
  }

  // The value and the slope at the fraction t of the cell.
  BATCHELOR_PORTABLE std::array<double, 2> at(double t) const {
    constexpr double factorials[] = {1, 1, 2, 6, 24, 120, 720, 5040};
    double value = differences_[7] * (1 / factorials[7]);
    double slope = 0;
    BATCHELOR_UNROLL
    for (int n = 6; n >= 0; --n) {
      const double distance = t - (n - 3);
      slope = std::fma(slope, distance, value);
      value = std::fma(value, distance, differences_[n] * (1 / factorials[n]));
    }
    return {value, slope};
  }

 private:
  std::array<double, 8> differences_;
};

// Finds the place on a point's line that a shift takes to that point, and reads `Count` other
// fields there. If Newton's method fails, the shift folds the line, and the results are not
// numbers.
template <int Count>
struct UndoShift {
  View<const double> shift;
  Index stride;  // along the shift's axis, in all the fields
  std::array<View<const double>, Count> from;
  std::array<View<double>, Count> to;

  BATCHELOR_PORTABLE std::array<double, 2> read(const double* f, double distance) const {
    const double whole = std::floor(distance);
    return CellPolynomial(f + Index(whole) * stride, stride).at(distance - whole);
  }

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    constexpr int most_iterations = 20;
    constexpr double small = 1e-8;  // the error after a correction is about its square
    double distance = within_travel(-shift[i]);
    bool found = false;
    for (int n = 0; n < most_iterations && !found; ++n) {
      const auto [value, slope] = read(&shift[i], distance);
      const double correction = (distance + value) / (1 + slope);
      distance = within_travel(distance - correction);
      found = std::fabs(correction) < small;
    }
    BATCHELOR_UNROLL
    for (int n = 0; n < Count; ++n) {
      to[n][i] = found ? read(&from[n][i], distance)[0] : std::numeric_limits<double>::quiet_NaN();
    }
  }
};

}  // namespace batchelor
