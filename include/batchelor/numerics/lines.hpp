#pragma once

#include "batchelor/core/box.hpp"

namespace batchelor {

// A block seen as lines along one axis. Lines that are neighbours in memory are lanes of a plane.
struct LineAxes {
  int along;
  int lane;
  int plane;

  BATCHELOR_PORTABLE constexpr explicit LineAxes(int axis)
      : along(axis), lane(axis == 0 ? 1 : 0), plane(axis == 2 ? 1 : 2) {}
};

// Counts, strides or a position, in those terms.
struct LineIndex {
  Index along = 0;
  Index lane = 0;
  Index plane = 0;
};

constexpr LineIndex by_lines(int axis, const Index3& xyz) {
  const LineAxes axes(axis);
  return {xyz[axes.along], xyz[axes.lane], xyz[axes.plane]};
}

// The points of a line that are worked on together, in registers.
inline constexpr int segment_points = 8;

}  // namespace batchelor
