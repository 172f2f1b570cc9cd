#pragma once

#include "averages.hpp"
#include "batchelor/numerics/spline.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// A polynomial in the fraction t of a cell.
struct Cubic {
  std::array<double, 4> powers;

  // The spline that has these four coefficients.
  BATCHELOR_PORTABLE static Cubic of(const spline::Weights& c) {
    constexpr double sixth = 1.0 / 6;
    const double bend = (c[0] + c[2]) / 2 - c[1];
    return {{c[1] + 2 * sixth * bend, (c[2] - c[0]) / 2, bend,
             sixth * (c[3] - c[0]) + (c[1] - c[2]) / 2}};
  }

  BATCHELOR_PORTABLE Cubic slope(double per_cell) const {
    return {{per_cell * powers[1], 2 * per_cell * powers[2], 3 * per_cell * powers[3], 0}};
  }

  BATCHELOR_PORTABLE void add(const Cubic& other) {
    BATCHELOR_UNROLL
    for (int n = 0; n < 4; ++n) powers[n] += other.powers[n];
  }

  BATCHELOR_PORTABLE double operator()(double t) const {
    return std::fma(std::fma(std::fma(powers[3], t, powers[2]), t, powers[1]), t, powers[0]);
  }
};

// Evaluates one component of the velocity's spline, or its derivative, at the points of a scalar's
// grid. A column is the `refine` points that have the same x and y and lie in one cell along z, and
// a sheet is the columns that have the same x and lie in one cell. Such points share nearly all the
// work, so kernels take a sheet at a time, or a column if they need many components at once.
class FineSpline {
 public:
  using Patch = std::array<spline::Weights, 4>;  // the coefficients of a sheet, as [z][y]

  // `grid` is `refine` times as fine as the flow's.
  FineSpline(const VectorView& velocity, int component, const Grid& grid, Index refine)
      : coefficients_(velocity.at(component)), refine_(int(refine)), step_(1.0 / refine_) {
    for (int d = 0; d < 3; ++d) per_cell_.at(d) = step_ / grid.spacing(d);
  }

  // The columns that have points in a box, indexed by x, y and the cell.
  BATCHELOR_PORTABLE Box columns(const Box& box) const { return in_cells(box, 2); }
  // The sheets that have points in a box, indexed by x and the cell.
  BATCHELOR_PORTABLE Box sheets(const Box& box) const { return in_cells(columns(box), 1); }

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

  // The values along one of a sheet's rows, which run along y.
  BATCHELOR_PORTABLE Cubic row(const Patch& c, int z_phase) const {
    const spline::Weights along_z = weights(2, z_phase);
    spline::Weights found{};
    BATCHELOR_UNROLL
    for (int j = 0; j < 4; ++j)
      found[j] = spline::weigh(along_z, c[0][j], c[1][j], c[2][j], c[3][j]);
    const Cubic values = Cubic::of(found);
    return slope_axis_ == 1 ? values.slope(per_cell_[1]) : values;
  }

  // The three derivatives along a column.
  BATCHELOR_PORTABLE std::array<Cubic, 3> gradient_along(const Index3& column) const {
    const int x = int(column[0]);
    const int y = int(column[1]);
    const std::array along_x{value_weights(x % refine_), slope_weights(0, x % refine_)};
    const std::array along_y{value_weights(y % refine_), slope_weights(1, y % refine_)};
    const double* corner = &coefficients_[{x / refine_ - 1, y / refine_ - 1, column[2] - 1}];
    std::array<spline::Weights, 3> planes{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 16; ++n) {
      const double* c = corner + n % 4 * coefficients_.stride[1] + n / 4 * coefficients_.stride[2];
      const double value = spline::weigh(along_x[0], c[0], c[1], c[2], c[3]);
      const double slope = spline::weigh(along_x[1], c[0], c[1], c[2], c[3]);
      planes[0][n / 4] = std::fma(along_y[0][n % 4], slope, planes[0][n / 4]);
      planes[1][n / 4] = std::fma(along_y[1][n % 4], value, planes[1][n / 4]);
      planes[2][n / 4] = std::fma(along_y[0][n % 4], value, planes[2][n / 4]);
    }
    return {Cubic::of(planes[0]), Cubic::of(planes[1]), Cubic::of(planes[2]).slope(per_cell_[2])};
  }

  // The weights along any axis on which no derivative is taken. They cost an inner loop no branch.
  BATCHELOR_PORTABLE spline::Weights value_weights(int phase) const {
    return spline::weights(phase * step_);
  }

  BATCHELOR_PORTABLE double fraction(int phase) const { return phase * step_; }

 private:
  BATCHELOR_PORTABLE spline::Weights weights(int axis, int phase) const {
    return axis == slope_axis_ ? slope_weights(axis, phase) : value_weights(phase);
  }

  BATCHELOR_PORTABLE spline::Weights slope_weights(int axis, int phase) const {
    const double t = fraction(phase);
    const double s = 1 - t;
    const double half = per_cell_[axis] / 2;
    return {-half * s * s, half * t * (3 * t - 4), half * s * (4 - 3 * s), half * t * t};
  }

  BATCHELOR_PORTABLE Box in_cells(const Box& box, int axis) const {
    const Index first = int(box.first[axis]) / refine_;
    return box.with(axis, first, (int(box.end(axis)) + refine_ - 1) / refine_ - first);
  }

  View<const double> coefficients_;
  int refine_;
  double step_;
  Real3 per_cell_{};
  int slope_axis_ = -1;
};

inline std::array<FineSpline, 3> fine_velocity(const VectorView& velocity, const Scalar& scalar) {
  const auto of = [&](int d) {
    return FineSpline(velocity, d, scalar.grid(), scalar.settings().refine);
  };
  return {of(0), of(1), of(2)};
}

}  // namespace batchelor
