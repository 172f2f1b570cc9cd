// The kernels that factor a displacement into shifts along the axes, on the flow's grid, and make
// their splines. T is the trajectories' precision.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/semi_lagrangian/trajectories.hpp"

namespace batchelor {

template <class T>
using Triple = std::array<T, 3>;

// Holds a distance within the halos, even if it is not a number. A step in which that matters is
// never taken, because the bounds on its shifts show it.
template <class T>
BATCHELOR_PORTABLE T within_travel(T cells) {
  return std::fmin(T{longest_travel}, std::fmax(-T{longest_travel}, cells));
}

// The polynomial through the eight points about one cell of a line, in Newton's form. Four points
// would make the scheme's error five times as large on a coarse flow.
template <class T>
class CellPolynomial {
 public:
  // The cell starts at f[0].
  BATCHELOR_PORTABLE CellPolynomial(const T* f, Index stride) {
    BATCHELOR_UNROLL
    for (int n = 0; n < 8; ++n) differences_[n] = f[(n - 3) * stride];
    BATCHELOR_UNROLL
    for (int order = 1; order < 8; ++order) {
      BATCHELOR_UNROLL
      for (int n = 7; n >= order; --n) differences_[n] -= differences_[n - 1];
    }
  }

  // The value and the slope at the fraction t of the cell.
  BATCHELOR_PORTABLE std::array<T, 2> at(T t) const {
    constexpr double factorials[] = {1, 1, 2, 6, 24, 120, 720, 5040};
    T value = differences_[7] * T(1 / factorials[7]);
    T slope = 0;
    BATCHELOR_UNROLL
    for (int n = 6; n >= 0; --n) {
      const T distance = t - T(n - 3);
      slope = std::fma(slope, distance, value);
      value = std::fma(value, distance, differences_[n] * T(1 / factorials[n]));
    }
    return {value, slope};
  }

 private:
  std::array<T, 8> differences_;
};

// Finds the place on a point's line that a shift takes to that point, and reads `Count` other
// fields there. If Newton's method fails, the shift folds the line, and the results are not
// numbers.
template <class T, int Count>
struct UndoShift {
  View<const T> shift;
  Index stride;  // along the shift's axis, in all the fields
  std::array<View<const T>, Count> from;
  std::array<View<T>, Count> to;

  BATCHELOR_PORTABLE std::array<T, 2> read(const T* f, T distance) const {
    const T whole = std::floor(distance);
    return CellPolynomial<T>(f + int(whole) * stride, stride).at(distance - whole);
  }

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    constexpr int most_iterations = 20;
    // The error after a correction is about its square.
    constexpr T small = std::is_same_v<T, float> ? 3e-4 : 1e-8;
    T distance = within_travel(-shift[i]);
    bool found = false;
    for (int n = 0; n < most_iterations && !found; ++n) {
      const auto [value, slope] = read(&shift[i], distance);
      const T correction = (distance + value) / (1 + slope);
      distance = within_travel(distance - correction);
      found = std::fabs(correction) < small;
    }
    std::array<T, Count> values;
    BATCHELOR_UNROLL
    for (int n = 0; n < Count; ++n) values[n] = read(&from[n][i], distance)[0];
    BATCHELOR_UNROLL
    for (int n = 0; n < Count; ++n)
      to[n][i] = found ? values[n] : std::numeric_limits<T>::quiet_NaN();
  }
};

// Turns values into the coefficients of their spline along one axis, for three fields. The exact
// filter is 1 / (1 + D / 6), where D is the second difference. This is its series as far as D^4,
// which has nine points and so needs no more halo than the factoring.
template <class T>
struct Prefilter {
  Triple<View<T>> from;
  Triple<View<T>> to;
  Index stride;

  static constexpr Index reach = 4;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    constexpr double weights[] = {-506, 100, -14, 1};  // of each neighbour's excess, over 6^4
    const Index place = &from[0][i] - from[0].data;    // all the fields are laid out alike
    Triple<T> c;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const T* f = from[d].data + place;
      T sum = 0;
      BATCHELOR_UNROLL
      for (int n = reach; n > 0; --n) {
        sum = std::fma(T(weights[n - 1] / 1296), (f[n * stride] - f[0]) + (f[-n * stride] - f[0]),
                       sum);
      }
      c[d] = f[0] + sum;
    }
    // A write among the reads would hold back those after it.
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) to[d].data[place] = c[d];
  }
};

// A spline lies between its coefficients, and its slope between their differences. For each axis
// this holds the largest size, rise and fall of the coefficients.
struct CoefficientBounds {
  std::array<Largest, 9> largest;

  BATCHELOR_PORTABLE void merge(const CoefficientBounds& other) {
    BATCHELOR_UNROLL
    for (int n = 0; n < 9; ++n) largest[n].merge(other.largest[n]);
  }
};

template <class T>
struct BoundCoefficients {
  Triple<View<T>> shifts;

  BATCHELOR_PORTABLE CoefficientBounds operator()(const Index3& i) const {
    CoefficientBounds bounds;
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const T* c = &shifts[d][i];
      const T rise = c[shifts[d].stride[d]] - c[0];
      bounds.largest[d] = {std::fabs(c[0])};
      bounds.largest[3 + d] = {rise};
      bounds.largest[6 + d] = {-rise};
    }
    return bounds;
  }
};

}  // namespace batchelor
