// What every kernel that evaluates a formula on a grid needs. NVRTC compiles this file too.
//
// A point takes the formula's value there, unless an edge crosses its cell. It then takes
// the mean over the cell, so that a shape holds its true amount wherever it lies between the
// points.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>

#include "batchelor/core/portable.hpp"
#endif

namespace batchelor {

constexpr int cell_samples = 128;

// Returns a coordinate of one of the places from which the mean over a cell is taken. They form a
// lattice that is evenly spaced along each axis, so they find a face of a box to 1/256 of a
// spacing.
BATCHELOR_PORTABLE double sample_of_cell(int sample, int axis, double centre, double spacing,
                                         double length) {
  const int generator = axis == 0 ? 1 : axis == 1 ? 19 : 31;
  const int odd = (2 * sample + 1) * generator % (2 * cell_samples);
  const double place = centre + spacing * (odd * (0.5 / cell_samples) - 0.5);
  return place + (place < 0 ? length : 0) - (place >= length ? length : 0);
}

// Returns a coordinate of one of a cell's corners, which has a bit for each axis.
BATCHELOR_PORTABLE double corner_of_cell(int corner, int axis, double centre, double spacing) {
  return centre + ((corner >> axis & 1) != 0 ? 0.5 : -0.5) * spacing;
}

// A cell that reaches out of the box has an image beyond the opposite face, where an edge may cross
// it too. This returns the distance to that image along an axis, or zero.
BATCHELOR_PORTABLE double shift_to_image(double centre, double spacing, double length) {
  return centre < spacing / 2 ? length : centre > length - spacing / 2 ? -length : 0;
}

// A point at which a formula was not finite.
struct FaultRecord {
  long long point = -1;  // in the order x, y, z of the whole grid
  double time = 0;
};

// A rank's block of a grid, at one time.
struct FormulaBlock {
  long long first[3]{};
  int count[3]{};
  long long points[3]{};  // of the whole grid
  double spacing[3]{};
  double length[3]{};
  double time = 0;
  FaultRecord* fault = nullptr;

  // Records a point of the whole grid if its value is the first that is not finite.
  BATCHELOR_PORTABLE void check(double value, long long x, long long y, long long z) const {
    if (fabs(value) <= 1.7976931348623157e308 || fault->point >= 0) return;
    *fault = {x + points[0] * (y + points[1] * z), time};
  }
};

}  // namespace batchelor
