// The kernels of the fused transforms. Each pass transforms whole lines along one axis, and reads
// or writes only the modes that are kept. A column runs along y or z, and a row along x.
#pragma once

#include <cstdint>

#include "batchelor/core/box.hpp"
#include "batchelor/core/complex.hpp"

namespace batchelor {

enum class Direction : std::uint8_t { inverse, forward };

// A pass over `lines` bundles of columns. The `lanes` columns of a bundle are neighbours in memory.
// The modes and the points may be the same memory.
struct ColumnPass {
  // For each mode of a column, in FFT order, its place in the first line, or null if it is not
  // kept.
  Complex* const* modes;
  Index first_line;   // of the modes
  Index modes_pitch;  // from line to line
  Complex* points;
  Index point_stride;  // along a column
  Index points_pitch;
  Index lanes;
  Index lines;
};

// The modes of rows. A row holds several fields, each with `width` places. On the way to the
// points, and for a vector field either way, three fields are interleaved mode by mode. The
// products follow each other whole.
struct RowModes {
  Complex* first;         // the first mode of the first row
  Complex* const* table;  // in place of that, the place of each mode, if ranks share the row
  Index y_pitch;
  Index z_pitch;
};

enum class RowWork : std::uint8_t {
  to_points,  // of a vector field
  to_modes,
  // From u, v, w and the gradient g of each scalar, to uu - ww, vv - ww, uv, uw, vw and each u.g
  products,
};

inline constexpr Index stress_components = 5;

// The sum of |u_d| / h_d. Every way of finding the flow's speed rounds it alike, so that a resumed
// run takes the same steps.
BATCHELOR_PORTABLE double crossing_rate(double u, double v, double w, const Real3& per_spacing) {
  return std::fma(std::fabs(u), per_spacing[0],
                  std::fma(std::fabs(v), per_spacing[1], std::fabs(w) * per_spacing[2]));
}

struct RowPass {
  RowModes in;
  RowModes out;
  Index y_count;
  Index z_count;
  double* points;  // stored [component][z][y][x], from the first of these planes
  Index component_pitch;
  double scale;   // of the modes that come out
  Index scalars;  // at most those of the PassShape
  // Unless it is null, the products raise `speed` to the largest crossing_rate, or to infinity if
  // one of those is not finite.
  Real3 per_spacing;
  double* speed;
};

struct PassShape {
  Index3 points;
  Index row_modes;  // that are kept along x
  Index width;
  Index scalars;
  bool rows_are_shared;
};

class FusedPasses {
 public:
  // Such a line takes 72 KiB of shared memory, which every GPU that the program accepts has.
  static constexpr Index longest = 4096;
  // Whether the passes can transform lines of this length. A row's length must also be even.
  static bool serve(Index length) {
    if (length < 4 || length > longest) return false;
    for (const Index prime : {2, 3, 5, 7}) {
      while (length % prime == 0) length /= prime;
    }
    return length == 1;
  }

  virtual ~FusedPasses() = default;

  virtual void columns(int axis, Direction direction, const ColumnPass& pass) = 0;
  virtual void rows(RowWork work, const RowPass& pass) = 0;
};

}  // namespace batchelor
