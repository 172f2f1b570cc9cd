// Integer indices and rectangular boxes of grid points, with which every array is addressed.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "batchelor/core/portable.hpp"

namespace batchelor {

using Index = std::int64_t;
using Index3 = std::array<Index, 3>;  // x, y, z
using Real3 = std::array<double, 3>;

BATCHELOR_PORTABLE constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// The remainder in [0, period), also for negative `i`.
BATCHELOR_PORTABLE constexpr Index wrap(Index i, Index period) {
  return (i % period + period) % period;
}

// The points first[d] <= i[d] < first[d] + count[d]. Indices may be negative.
struct Box {
  Index3 first{};
  Index3 count{};

  constexpr Index end(int axis) const { return first[axis] + count[axis]; }
  constexpr Index volume() const { return count[0] * count[1] * count[2]; }
  constexpr bool empty() const { return volume() == 0; }

  constexpr bool contains(const Index3& i) const {
    return i[0] >= first[0] && i[0] < end(0) && i[1] >= first[1] && i[1] < end(1) &&
           i[2] >= first[2] && i[2] < end(2);
  }

  // This box with another range along one axis.
  constexpr Box with(int axis, Index new_first, Index new_count) const {
    Box box = *this;
    box.first[axis] = new_first;
    box.count[axis] = new_count;
    return box;
  }

  // Cuts the box into `parts` slices along an axis, and returns slice number `index`. Their
  // thicknesses differ by at most one.
  constexpr Box part(int axis, Index index, Index parts) const {
    const Index base = count[axis] / parts;
    const Index thicker = count[axis] % parts;
    return with(axis, first[axis] + index * base + std::min(index, thicker),
                base + (index < thicker ? 1 : 0));
  }

  constexpr Box shifted(const Index3& by) const {
    return {{first[0] + by[0], first[1] + by[1], first[2] + by[2]}, count};
  }

  constexpr Box scaled(const Index3& by) const {
    return {{first[0] * by[0], first[1] * by[1], first[2] * by[2]},
            {count[0] * by[0], count[1] * by[1], count[2] * by[2]}};
  }

  bool operator==(const Box&) const = default;
};

constexpr Box intersect(const Box& a, const Box& b) {
  Box both;
  for (int axis = 0; axis < 3; ++axis) {
    both.first[axis] = std::max(a.first[axis], b.first[axis]);
    both.count[axis] = std::max<Index>(0, std::min(a.end(axis), b.end(axis)) - both.first[axis]);
  }
  return both;
}

}  // namespace batchelor
