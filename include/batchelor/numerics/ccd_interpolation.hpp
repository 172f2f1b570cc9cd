// Interpolation between the points of a line, by the polynomial of degree 7 that matches f and
// CCD's f' and f'' at the two ends of a cell, and f at the next point on either side.
//
// One array is enough for all of that. Let the coefficients c solve (3, 33, 68, 33, 3) * c = 70 f,
// which takes only CCD's two poles. Then f' and f'' are short stencils of c, and the polynomial is
// a fixed matrix times c at the eight nearest points. Lengths here are in units of the spacing, and
// T is a number, or a vector of numbers on neighbouring lines.
#pragma once

#include <array>

#include "batchelor/numerics/ccd.hpp"

namespace batchelor::ccd {

// These come from the partial fractions of the filter.
inline constexpr double slow_residue = 2.82420223576957401119;
inline constexpr double fast_residue = -0.450809890709039359133;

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
};

// CCD's derivatives at the point whose coefficient is c[0], in units that save a multiplication.
inline constexpr double first_derivative_unit = 39.0 / 56;
inline constexpr double second_derivative_unit = 15.0 / 56;
template <class T>
BATCHELOR_PORTABLE T first_derivative(const T* c) {
  constexpr double unit = first_derivative_unit;
  const T sum = multiply_add(as<T>(3.0 / 20 / unit), c[2] - c[-2], c[1] - c[-1]);
  return multiply_add(as<T>(1.0 / 840 / unit), c[3] - c[-3], sum);
}
template <class T>
BATCHELOR_PORTABLE T second_derivative(const T* c) {
  constexpr double unit = second_derivative_unit;
  T sum = multiply_add(as<T>(-173.0 / 126 / unit), c[0], c[1] + c[-1]);
  sum = multiply_add(as<T>(57.0 / 140 / unit), c[2] + c[-2], sum);
  return multiply_add(as<T>(29.0 / 2520 / unit), c[3] + c[-3], sum);
}

// The eighth difference of the coefficients there, scaled so that it returns a wave of two points
// to a period whole.
template <class T>
BATCHELOR_PORTABLE T shortest_waves(const T* c) {
  T sum = multiply_add(as<T>(70), c[0], c[4] + c[-4]);
  sum = multiply_add(as<T>(-56), c[1] + c[-1], sum);
  sum = multiply_add(as<T>(28), c[2] + c[-2], sum);
  return as<T>(1.0 / 2240) * multiply_add(as<T>(-8), c[3] + c[-3], sum);
}

// The derivatives of order 0 to 7 of the polynomial, at the middle of the cell between c[3] and
// c[4]. Those of odd order come out halved.
template <class T>
BATCHELOR_PORTABLE std::array<T, 8> derivatives_at_middle(const std::array<T, 8>& c) {
  // A central difference of order p is a pair of coefficients, plus these multiples of the pairs
  // that lie nearer the middle. The pairs are sums if p is even, and differences if it is odd.
  constexpr double inner_pairs[8][3] = {{},      {},       {-1},        {-3},
                                        {2, -3}, {10, -5}, {-5, 9, -5}, {-35, 21, -7}};
  // A derivative is the difference of its own order p, plus these multiples of those of order
  // p + 2, p + 4 and p + 6.
  constexpr double higher_differences[6][3] = {{11.0 / 56, 3.0 / 640, -1.0 / 35840},
                                               {47.0 / 168, 57.0 / 4480, -3.0 / 35840},
                                               {19.0 / 168, -23.0 / 40320},
                                               {11.0 / 56, 1.0 / 1920},
                                               {5.0 / 168},
                                               {19.0 / 168}};
  std::array<T, 8> d;
  BATCHELOR_UNROLL
  for (int p = 0; p < 8; ++p) {
    d[p] = p % 2 == 0 ? c[4 + p / 2] + c[3 - p / 2] : c[4 + p / 2] - c[3 - p / 2];
  }
  BATCHELOR_UNROLL
  for (int p = 7; p > 1; --p) {
    BATCHELOR_UNROLL
    for (int j = 0; j < p / 2; ++j) {
      d[p] = multiply_add(as<T>(inner_pairs[p][j]), d[p % 2 + 2 * j], d[p]);
    }
  }
  BATCHELOR_UNROLL
  for (int p = 0; p < 6; ++p) {
    BATCHELOR_UNROLL
    for (int j = 0; j < (7 - p) / 2; ++j) {
      d[p] = multiply_add(as<T>(higher_differences[p][j]), d[p + 2 + 2 * j], d[p]);
    }
  }
  return d;
}

// The polynomial at the fraction t of that cell, after it has diffused until its variance in
// position is `spread`, which is 2 kappa times the time.
template <class T>
BATCHELOR_PORTABLE T interpolate(const std::array<T, 8>& c, T t, T spread) {
  const std::array<T, 8> derivatives = derivatives_at_middle(c);
  // This is the distance x from the middle, scaled to make up for the halving of the odd orders.
  const std::array<T, 2> x{multiply_add(as<T>(2), t, as<T>(-1)),
                           multiply_add(as<T>(0.5), t, as<T>(-0.25))};
  // Diffusion turns the term x^p / p! of Taylor's series into the heat polynomial H_p, for which
  // p H_p = x H_{p-1} + spread H_{p-2}. Clenshaw's recurrence sums them.
  T next{};
  T after_next{};
  BATCHELOR_UNROLL
  for (int p = 7; p >= 0; --p) {
    T sum = derivatives[p];
    if (p < 6) sum = multiply_add(spread, after_next, sum);
    if (p < 7) sum = multiply_add(x[p % 2], next, sum);
    after_next = next;
    next = p > 1 ? as<T>(1.0 / p) * sum : sum;
  }
  return next;
}

}  // namespace batchelor::ccd
