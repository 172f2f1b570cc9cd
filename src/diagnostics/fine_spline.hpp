#pragma once

#include "batchelor/numerics/spline.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// Evaluates one component of the velocity's spline, or its derivative, at the points of a scalar's
// grid. A column is the `refine` points that have the same x and y and lie in one cell along z.
// They share nearly all the work, so kernels take a column at a time.
class FineSpline {
 public:
  FineSpline(const VectorView& velocity, int component, const Scalar& scalar)
      : coefficients_(velocity.at(component)),
        refine_(int(scalar.settings().refine)),
        step_(1.0 / refine_) {
    for (int d = 0; d < 3; ++d) per_cell_.at(d) = step_ / scalar.grid().spacing(d);
  }

  // A block's columns, indexed by x, y and the cell.
  static Box columns(const Scalar& scalar) {
    const Box block = scalar.theta().box;
    const Index refine = scalar.settings().refine;
    return block.with(2, block.first[2] / refine, block.count[2] / refine);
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

  // The four coefficients of the spline along a column.
  BATCHELOR_PORTABLE spline::Weights along(const Index3& column) const {
    const int x = int(column[0]);
    const int y = int(column[1]);
    const spline::Weights along_x = weights(0, x % refine_);
    const spline::Weights along_y = weights(1, y % refine_);
    const double* corner = &coefficients_[{x / refine_ - 1, y / refine_ - 1, column[2] - 1}];
    spline::Weights planes{};
    BATCHELOR_UNROLL
    for (int k = 0; k < 4; ++k) {
      BATCHELOR_UNROLL
      for (int j = 0; j < 4; ++j) {
        const double* c = corner + j * coefficients_.stride[1] + k * coefficients_.stride[2];
        planes[k] = std::fma(along_y[j], spline::weigh(along_x, c[0], c[1], c[2], c[3]), planes[k]);
      }
    }
    return planes;
  }

  BATCHELOR_PORTABLE double at(const spline::Weights& c, int phase) const {
    return spline::weigh(weights(2, phase), c[0], c[1], c[2], c[3]);
  }

  BATCHELOR_PORTABLE double operator[](const Index3& i) const {
    return at(along({i[0], i[1], int(i[2]) / refine_}), int(i[2]) % refine_);
  }

 private:
  BATCHELOR_PORTABLE spline::Weights weights(int axis, int phase) const {
    const double t = phase * step_;
    if (axis != slope_axis_) return spline::weights(t);
    const double s = 1 - t;
    const double half = per_cell_[axis] / 2;
    return {-half * s * s, half * t * (3 * t - 4), half * s * (4 - 3 * s), half * t * t};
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
