// The batches of lines that the kernels of the fused transforms are given. A column runs along y or
// z, and a row along x. They point to numbers of the kernels' precision, and count complex ones in
// the modes and the columns. NVRTC compiles this file too, so it includes nothing there.
#pragma once

#ifndef __CUDACC_RTC__
#include "batchelor/core/box.hpp"
#include "batchelor/core/complex.hpp"
#endif

namespace batchelor {

#ifdef __CUDACC_RTC__
using Index = long long;
#endif

enum class Direction : unsigned char { inverse, forward };

// There are `lines` bundles of columns. The `lanes` columns of a bundle are neighbours in memory.
// The modes and the points may be the same memory. In single precision a GPU takes two lanes at a
// time, so every line must start at an even place, and has room for an even number of lanes.
struct ColumnBatch {
  // For each mode of a column, in FFT order, its place in the first line, or null if it is not
  // kept.
  void* const* modes;
  Index first_line;   // of the modes
  Index modes_pitch;  // from line to line
  void* points;
  Index point_stride;  // along a column
  Index points_pitch;
  Index lanes;
  Index lines;
  const void* roots;  // exp(2 pi i n / N) for a line of N points; the GPU's launcher sets it
};

// The modes of rows. A row holds several fields, each with `width` places. On the way to the
// points, and for a vector field either way, three fields are interleaved mode by mode. The
// products follow each other whole.
struct RowModes {
  void* first;         // the first mode of the first row
  void* const* table;  // in place of that, the place of each mode, if ranks share the row
  Index y_pitch;
  Index z_pitch;
};

enum class RowWork : unsigned char {
  to_points,  // of a vector field
  to_modes,
  // From u, v, w and the gradient g of each scalar, to uu - ww, vv - ww, uv, uw, vw and each u.g
  products,
};

inline constexpr int stress_components = 5;

// The sum of |u_d| / h_d. Every way of finding the flow's speed rounds it alike, so that a resumed
// run takes the same steps.
BATCHELOR_PORTABLE double crossing_rate(double u, double v, double w, const double* per_spacing) {
  return fma(fabs(u), per_spacing[0], fma(fabs(v), per_spacing[1], fabs(w) * per_spacing[2]));
}

struct RowBatch {
  RowModes in;
  RowModes out;
  Index y_count;
  Index z_count;
  void* points;  // stored [component][z][y][x], from the first of these planes
  Index component_pitch;
  double scale;   // of the modes that come out
  Index scalars;  // at most those of the FusedShape
  // Unless it is null, the products raise `speed` to the largest crossing_rate of the velocity plus
  // the wind, or to infinity if one of those is not finite.
  double wind[3];
  double per_spacing[3];
  double* speed;
  const void* roots;  // as in ColumnBatch
};

}  // namespace batchelor
