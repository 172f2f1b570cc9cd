#pragma once

#include "batchelor/core/box.hpp"

namespace batchelor {

// Names the axes of a block that is swept as lines. The lines run in the direction `along`. Of the
// other two axes, `lane` is the one that varies faster in memory, and `plane` is the slower.
struct LineAxes {
  int along;
  int lane;
  int plane;

  BATCHELOR_PORTABLE constexpr explicit LineAxes(int axis)
      : along(axis), lane(axis == 0 ? 1 : 0), plane(axis == 2 ? 1 : 2) {}
};

// Counts, strides or a position, ordered by the axes of LineAxes instead of x, y and z.
struct LineIndex {
  Index along = 0;
  Index lane = 0;
  Index plane = 0;
};

constexpr LineIndex by_lines(int axis, const Index3& xyz) {
  const LineAxes axes(axis);
  return {xyz[axes.along], xyz[axes.lane], xyz[axes.plane]};
}

// A segment is this many consecutive points of a line, which are worked on together in registers.
inline constexpr int segment_points = 8;

}  // namespace batchelor
