#pragma once

#include "batchelor/core/workspace.hpp"
#include "batchelor/scalar/scalar.hpp"
#include "batchelor/scalar/sweeps/sweeper.hpp"

namespace batchelor {

// What a scheme lends between steps, for one of its scalars.
struct ScalarWorkspace {
  RealView array;    // in theta's precision, on the first part of its block along x
  Sweeper* sweeper;  // for the whole block
  Index parts = 1;   // of the block, of which the array holds any one. All ranks have as many

  // The array as a block like theta's. It raises an Error unless the scheme has reserved that much.
  const RealView& whole() const;
};

struct GradientMeans {
  double squared_gradient = 0;  // <|D1 theta|^2>
  // <-theta D2 theta>. Times 2 kappa, it is the rate at which CCD's diffusion destroys variance.
  double sink = 0;
};

// Takes the CCD derivatives of a scalar's whole block at once. All members are collective. Only
// those that make a field need the workspace to be whole, and the field lasts until the next call.
class Derivatives {
 public:
  Derivatives(const Scalar& scalar, Loan<ScalarWorkspace> workspace)
      : scalar_(scalar), workspace_(std::move(workspace)) {}

  const ScalarWorkspace& workspace() const { return *workspace_; }

  ConstRealView along(int axis) const;
  ConstRealView laplacian() const;
  // Adds dt times one axis's share of the advection term, -(u D1 phi + D1(u phi)) / 2, to the
  // array. Here phi is theta less `mean`.
  void add_advection(int axis, const Knots& velocity, double mean, double dt) const;

  // Returns the means of the last first derivative that was taken along each axis.
  GradientMeans means() const;
  // Measures along all three axes. The rounding of D2's weights then meets only theta less its
  // `mean`, however far that has moved from the offset.
  GradientMeans measure_about(double mean) const;
  // The share by which the sink exceeds the squared gradient, beyond round-off. The two agree on
  // what the grid resolves, and their difference falls as h^8.
  double grid_error() const;

 private:
  void sweep(int axis, Derivative::Kind kind, const Update& update) const;
  void sweep(int axis, Derivative::Kind kind, const Update& update, double origin) const;

  const Scalar& scalar_;
  Loan<ScalarWorkspace> workspace_;
};

// The grid error of a scalar, from the result of `measure_about` and the field's moments.
double grid_error(const Scalar& scalar, const GradientMeans& means, double mean, double variance);

}  // namespace batchelor
