#pragma once

#include <limits>

#include "batchelor/core/sums.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor {

// A tile stays fine while the field varies over it and over this many points beyond each face.
inline constexpr int tile_margin = 4;

// All that the other ranks need to know of a tile that has just been made.
template <class T>
struct Outline {
  // The parts of a tile are the margins within its six faces, and then the whole.
  static constexpr int whole = 6;
  static constexpr T none = std::numeric_limits<T>::infinity();

  std::array<T, 7> lowest{none, none, none, none, none, none, none};
  std::array<T, 7> highest{-none, -none, -none, -none, -none, -none, -none};
  // Of phi = theta - offset, of its square, and of the squares of its slope and its curvature, as
  // PassSums has them.
  Sums<4> sums;
  double offset = 0;

  BATCHELOR_PORTABLE double mean() const {
    return std::clamp<double>(offset + sums.value[0] / tile_points, lowest[whole], highest[whole]);
  }

  BATCHELOR_PORTABLE void merge(const Outline& other) {
    BATCHELOR_UNROLL
    for (int part = 0; part <= whole; ++part) {
      lowest[part] = std::min(lowest[part], other.lowest[part]);
      highest[part] = std::max(highest[part], other.highest[part]);
    }
    sums.merge(other.sums);
  }
};

}  // namespace batchelor
