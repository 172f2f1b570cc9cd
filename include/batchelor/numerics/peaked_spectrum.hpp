#pragma once

#include <cmath>
#include <numbers>

#include "batchelor/core/grid.hpp"

namespace batchelor {

// A flow's grid with so few points along an axis is meant for fields that hardly vary along it.
constexpr bool is_thin(const Grid& flow_grid, int axis) { return flow_grid.points[axis] < 8; }

// Returns the share of the shell spectrum k^4 exp(-2 (k / peak)^2) that lies outside the box of
// wavenumbers |k_d| < reach[d]. Thin axes are taken to have no limit.
inline double peaked_share_beyond(const Grid& flow_grid, const Real3& reach, double peak) {
  // A mode's variance is the sum over the axes of k_d^2 times a Gaussian, so the integrals factor.
  double gaussians = 1;
  double second_moments = 0;
  for (int d = 0; d < 3; ++d) {
    const double c = is_thin(flow_grid, d) ? 10 : std::numbers::sqrt2 * reach.at(d) / peak;
    gaussians *= std::erf(c);
    second_moments += 1 - 2 * std::numbers::inv_sqrtpi * c * std::exp(-c * c) / std::erf(c);
  }
  return 1 - gaussians * second_moments / 3;
}

// Returns the wavenumbers half way between the highest modes that a grid holds, and the next.
constexpr Real3 reach_of_modes(const Grid& grid, const Index3& highest) {
  Real3 reach = grid.fundamental();
  for (int d = 0; d < 3; ++d) reach[d] *= double(highest[d]) + 0.5;
  return reach;
}

// Returns the highest modes of which a grid's points hold both the sine and the cosine.
constexpr Index3 highest_modes(const Grid& grid) {
  return {grid.points[0] / 2 - 1, grid.points[1] / 2 - 1, grid.points[2] / 2 - 1};
}

}  // namespace batchelor
