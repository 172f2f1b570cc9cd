// Interpolation between the points of a line, by the polynomial of degree 7 that matches f and
// CCD's f' and f'' at the two ends of a cell, and f at the next point on either side.
//
// One array is enough for all of that. Let the coefficients c solve (3, 33, 68, 33, 3) * c = 140 f,
// which takes only CCD's two poles. Then f' and f'' are short stencils of c, and the polynomial is
// a fixed matrix times c at the eight nearest points. Lengths here are in units of the spacing, and
// T is a number, or a vector of numbers on neighbouring lines.
#pragma once

#include <array>

#include "batchelor/numerics/ccd.hpp"

namespace batchelor::ccd {

// The sums of f r^n over the points on one side of a place, where n counts from the nearest point,
// for the slow and the fast pole r.
template <class T>
struct FilterSums {
  T slow{};
  T fast{};

  // Moves past a point that holds `value`.
  BATCHELOR_PORTABLE void add(T value) {
    slow = multiply_add(as<T>(slow_pole), slow, value);
    fast = multiply_add(as<T>(fast_pole), fast, value);
  }

  // A point's coefficient is begun from the sums over it and the points before it. It is finished
  // from the sums over the points after it.
  BATCHELOR_PORTABLE T begin_coefficient() const {
    return multiply_add(as<T>(slow_residue), slow, as<T>(fast_residue) * fast);
  }
  BATCHELOR_PORTABLE T finish_coefficient(T begun) const {
    return multiply_add(as<T>(slow_residue * slow_pole), slow,
                        multiply_add(as<T>(fast_residue * fast_pole), fast, begun));
  }

 private:
  // These come from the partial fractions of the filter.
  static constexpr double slow_residue = 5.64840447153914802237;
  static constexpr double fast_residue = -0.901619781418078718265;
};

// CCD's derivatives at the point whose coefficient is c[0].
template <class T>
BATCHELOR_PORTABLE T first_derivative(const T* c) {
  return multiply_add(
      as<T>(39.0 / 112), c[1] - c[-1],
      multiply_add(as<T>(3.0 / 40), c[2] - c[-2], as<T>(1.0 / 1680) * (c[3] - c[-3])));
}
template <class T>
BATCHELOR_PORTABLE T second_derivative(const T* c) {
  T sum = multiply_add(as<T>(15.0 / 112), c[1] + c[-1], as<T>(-173.0 / 252) * c[0]);
  sum = multiply_add(as<T>(57.0 / 280), c[2] + c[-2], sum);
  return multiply_add(as<T>(29.0 / 5040), c[3] + c[-3], sum);
}

// The eighth difference of the coefficients there, scaled so that it returns a wave of two points
// to a period whole.
template <class T>
BATCHELOR_PORTABLE T shortest_waves(const T* c) {
  T sum = multiply_add(as<T>(70), c[0], c[4] + c[-4]);
  sum = multiply_add(as<T>(-56), c[1] + c[-1], sum);
  sum = multiply_add(as<T>(28), c[2] + c[-2], sum);
  return as<T>(1.0 / 4480) * multiply_add(as<T>(-8), c[3] + c[-3], sum);
}

// The polynomial of the cell between c[3] and c[4], at a distance x from the middle of that cell,
// after it has diffused until its variance in position is `spread`, which is 2 kappa t.
template <class T>
BATCHELOR_PORTABLE T interpolate(const std::array<T, 8>& c, T x, T spread) {
  // Row p gives the factor of x^p from the sums, if p is even, or else from the differences, of the
  // four pairs of coefficients about the middle. The fifth number is the row's denominator.
  constexpr double matrix[8][5] = {{29141, 6527, 173, -1, 71680},
                                   {31275, 23051, 1431, -9, 107520},
                                   {-31085, 26433, 4675, -23, 161280},
                                   {-14165, 387, 2591, 7, 80640},
                                   {311, -459, 143, 5, 8064},
                                   {1015, -441, 35, 19, 20160},
                                   {-5, 9, -5, 1, 1440},
                                   {-35, 21, -7, 1, 5040}};
  std::array<std::array<T, 4>, 2> pairs;
  BATCHELOR_UNROLL
  for (int j = 0; j < 4; ++j) {
    pairs[0][j] = c[4 + j] + c[3 - j];
    pairs[1][j] = c[4 + j] - c[3 - j];
  }
  // Diffusion turns x^p into the heat polynomial H_p, for which H_{p+1} = x H_p + p spread H_{p-1}.
  // Clenshaw's recurrence sums them.
  T next{};
  T after_next{};
  BATCHELOR_UNROLL
  for (int p = 7; p >= 0; --p) {
    T sum = as<T>(matrix[p][0] / matrix[p][4]) * pairs[p % 2][0];
    BATCHELOR_UNROLL
    for (int j = 1; j < 4; ++j) {
      sum = multiply_add(as<T>(matrix[p][j] / matrix[p][4]), pairs[p % 2][j], sum);
    }
    if (p < 6) sum = multiply_add(as<T>(p + 1) * spread, after_next, sum);
    if (p < 7) sum = multiply_add(x, next, sum);
    after_next = next;
    next = sum;
  }
  return next;
}

}  // namespace batchelor::ccd
