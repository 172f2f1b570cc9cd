#pragma once

#include <algorithm>
#include <numbers>

#include "batchelor/core/box.hpp"

namespace batchelor {

inline constexpr double two_pi = 2 * std::numbers::pi;

// A uniform, triply periodic grid. Point i lies at i * spacing, so all grids share their origin.
struct Grid {
  Index3 points{};
  Real3 length{two_pi, two_pi, two_pi};

  constexpr Box box() const { return {{}, points}; }
  constexpr Index size() const { return box().volume(); }
  constexpr double spacing(int axis) const { return length[axis] / double(points[axis]); }
  constexpr Real3 per_spacing() const { return {1 / spacing(0), 1 / spacing(1), 1 / spacing(2)}; }

  constexpr Grid refined(Index refine) const {
    return {{points[0] * refine, points[1] * refine, points[2] * refine}, length};
  }

  // The wavenumber of mode 1 along each axis.
  constexpr Real3 fundamental() const {
    return {two_pi / length[0], two_pi / length[1], two_pi / length[2]};
  }

  // Shell j holds the modes with round(|k| / shell_width) = j.
  constexpr double shell_width() const {
    return two_pi / std::max(length[0], std::max(length[1], length[2]));
  }

  bool operator==(const Grid&) const = default;
};

}  // namespace batchelor
