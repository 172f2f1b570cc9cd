#pragma once

#include "averages.hpp"
#include "batchelor/numerics/spline.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// Evaluates one component of the velocity's spline, or its derivative, at the points of a scalar's
// grid. A column is the `refine` points that have the same x and y and lie in one cell along z, and
// a sheet is the columns that have the same x and lie in one cell. Such points share nearly all the
// work, so kernels take a sheet at a time, or a column if they need many components at once.
class FineSpline {
 public:
  using Patch = std::array<spline::Weights, 4>;  // the coefficients of a sheet, as [z][y]

  FineSpline(const VectorView& velocity, int component, const Scalar& scalar)
      : coefficients_(velocity.at(component)),
        refine_(int(scalar.settings().refine)),
        step_(1.0 / refine_) {
    for (int d = 0; d < 3; ++d) per_cell_.at(d) = step_ / scalar.grid().spacing(d);
  }

  // The columns that have points in a box, indexed by x, y and the cell.
  Box columns(const Box& box) const { return in_cells(box, 2); }
  // The sheets that have points in a box, indexed by x and the cell.
  Box sheets(const Box& box) const { return in_cells(columns(box), 1); }

  // A point's phase is its place in its cell. Returns those that a box has, along one axis.
  BATCHELOR_PORTABLE Run phases(const Box& box, int axis, Index cell) const {
    const int first = int(box.first[axis]) - int(cell) * refine_;
    const int end = first + int(box.count[axis]);
    return {first > 0 ? first : 0, end < refine_ ? end : refine_};
  }

  BATCHELOR_PORTABLE FineSpline derivative(int axis) const {
    FineSpline slope = *this;
    slope.slope_axis_ = axis;
    return slope;
  }

  BATCHELOR_PORTABLE int refine() const { return refine_; }
  BATCHELOR_PORTABLE Index3 point(const Index3& column, int phase) const {
    return {column[0], column[1], column[2] * refine_ + phase};
  }

  BATCHELOR_PORTABLE Index3 point(const Index3& sheet, int y_phase, int z_phase) const {
    return {sheet[0], sheet[1] * refine_ + y_phase, sheet[2] * refine_ + z_phase};
  }

  BATCHELOR_PORTABLE Patch over(const Index3& sheet) const {
    const int x = int(sheet[0]);
    const spline::Weights along_x = weights(0, x % refine_);
    const double* corner = &coefficients_[{x / refine_ - 1, sheet[1] - 1, sheet[2] - 1}];
    Patch patch{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 16; ++n) {
      const double* c = corner + n % 4 * coefficients_.stride[1] + n / 4 * coefficients_.stride[2];
      patch[n / 4][n % 4] = spline::weigh(along_x, c[0], c[1], c[2], c[3]);
    }
    return patch;
  }

  // The four coefficients of the spline along one of a sheet's rows, which run along y.
  BATCHELOR_PORTABLE spline::Weights row(const Patch& c, int z_phase) const {
    const spline::Weights along_z = weights(2, z_phase);
    spline::Weights found{};
    BATCHELOR_UNROLL
    for (int j = 0; j < 4; ++j)
      found[j] = spline::weigh(along_z, c[0][j], c[1][j], c[2][j], c[3][j]);
    return found;
  }

  BATCHELOR_PORTABLE double in_row(const spline::Weights& c, int y_phase) const {
    return spline::weigh(weights(1, y_phase), c[0], c[1], c[2], c[3]);
  }

  // The four coefficients of the spline along a column.
  BATCHELOR_PORTABLE spline::Weights along(const Index3& column) const {
    const int y = int(column[1]);
    const Patch c = over({column[0], y / refine_, column[2]});
    const spline::Weights along_y = weights(1, y % refine_);
    spline::Weights planes{};
    BATCHELOR_UNROLL
    for (int k = 0; k < 4; ++k)
      planes[k] = spline::weigh(along_y, c[k][0], c[k][1], c[k][2], c[k][3]);
    return planes;
  }

  BATCHELOR_PORTABLE double at(const spline::Weights& c, int phase) const {
    return spline::weigh(weights(2, phase), c[0], c[1], c[2], c[3]);
  }

  BATCHELOR_PORTABLE double operator[](const Index3& i) const {
    return at(along({i[0], i[1], int(i[2]) / refine_}), int(i[2]) % refine_);
  }

  // The weights along any axis on which no derivative is taken. They cost an inner loop no branch.
  BATCHELOR_PORTABLE spline::Weights value_weights(int phase) const {
    return spline::weights(phase * step_);
  }

  BATCHELOR_PORTABLE spline::Weights weights(int axis, int phase) const {
    if (axis != slope_axis_) return value_weights(phase);
    const double t = phase * step_;
    const double s = 1 - t;
    const double half = per_cell_[axis] / 2;
    return {-half * s * s, half * t * (3 * t - 4), half * s * (4 - 3 * s), half * t * t};
  }

 private:
  Box in_cells(const Box& box, int axis) const {
    const Index first = box.first.at(axis) / refine_;
    return box.with(axis, first, ceil_div(box.end(axis), refine_) - first);
  }

  View<const double> coefficients_;
  int refine_;
  double step_;
  Real3 per_cell_{};
  int slope_axis_ = -1;
};

inline std::array<FineSpline, 3> fine_velocity(const VectorView& velocity, const Scalar& scalar) {
  return {{{velocity, 0, scalar}, {velocity, 1, scalar}, {velocity, 2, scalar}}};
}

}  // namespace batchelor
