// The periodic interpolating cubic B-spline, which carries the velocity to the scalars' grids.
#pragma once

#include <array>
#include <cmath>
#include <type_traits>
#include <vector>

#include "batchelor/core/box.hpp"
#include "batchelor/numerics/multiply_add.hpp"

namespace batchelor::spline {

using Weights = std::array<double, 4>;

// Returns the weights of coefficients i - 1 to i + 2 in the value at fraction t of cell i.
template <class T = double>
BATCHELOR_PORTABLE constexpr std::array<T, 4> weights(std::type_identity_t<T> t) {
  const T s = 1 - t;
  constexpr T sixth = 1.0 / 6;
  return {sixth * s * s * s, sixth * (4 - 3 * t * t * (1 + s)), sixth * (4 - 3 * s * s * (1 + t)),
          sixth * t * t * t};
}

// The same for the derivative with t.
template <class T = double>
BATCHELOR_PORTABLE constexpr std::array<T, 4> slope_weights(std::type_identity_t<T> t) {
  const T s = 1 - t;
  return {-s * s / 2, t * (T{1.5} * t - 2), s * (2 - T{1.5} * s), t * t / 2};
}

// If 1 / delta is a whole number, the same curve is also a spline on finer knots, `delta` cells
// apart. This returns the weights that give the finer spline's coefficient at t, which is the value
// minus delta^2 / 6 times the second derivative.
BATCHELOR_PORTABLE constexpr Weights subdivision_weights(double t, double delta) {
  const Weights second{1 - t, 3 * t - 2, 1 - 3 * t, t};
  Weights w = weights(t);
  for (int j = 0; j < 4; ++j) w[j] -= delta * delta * (1.0 / 6) * second[j];
  return w;
}

template <class Weight, class T>
BATCHELOR_PORTABLE T weigh(const std::array<Weight, 4>& w, T c0, T c1, T c2, T c3) {
  return multiply_add(
      as<T>(w[0]), c0,
      multiply_add(as<T>(w[1]), c1, multiply_add(as<T>(w[2]), c2, as<T>(w[3]) * c3)));
}

// Returns the ratio of a Fourier mode's values at the grid points to its spline coefficients.
// `angle` is k h.
BATCHELOR_PORTABLE double symbol(double angle) { return (4 + 2 * std::cos(angle)) / 6; }

// Returns the box of the coefficients on which the spline in these cells depends.
constexpr Box support(const Box& cells) {
  if (cells.empty()) return {};
  return {cells.shifted({-1, -1, -1}).first,
          {cells.count[0] + 3, cells.count[1] + 3, cells.count[2] + 3}};
}

inline std::vector<Box> supports(std::vector<Box> blocks) {
  std::ranges::transform(blocks, blocks.begin(), support);
  return blocks;
}

}  // namespace batchelor::spline
