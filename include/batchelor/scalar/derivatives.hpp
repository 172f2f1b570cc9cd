#pragma once

#include "batchelor/core/workspace.hpp"
#include "batchelor/scalar/scalar.hpp"
#include "batchelor/scalar/sweeps/sweeper.hpp"

namespace batchelor {

// What a scheme lends between steps, for one of its scalars.
struct ScalarWorkspace {
  RealView array;    // a block like theta's, in the same precision
  Sweeper* sweeper;  // for such a block
};

struct GradientMeans {
  double squared_gradient = 0;  // <|D1 theta|^2>
  // <-theta D2 theta>. Times 2 kappa, it is the rate at which CCD's diffusion destroys variance.
  double sink = 0;
};

// Takes the CCD derivatives of a scalar in a borrowed workspace. All members are collective. A
// field that they return lies in the workspace, in pieces like theta's, and lasts until the next
// call.
class Derivatives {
 public:
  Derivatives(const Scalar& scalar, Loan<ScalarWorkspace> workspace)
      : scalar_(scalar), workspace_(std::move(workspace)) {}

  // The workspace as one dense array, for the borrower's own use.
  RealView array() const { return workspace_->array; }
  Pieces last_field() const { return scalar_.pieces_of(array()); }

  Pieces along(int axis) const;
  Pieces squared_gradient() const;
  Pieces laplacian() const;
  // Adds dt times one axis's share of the advection term, -(u D1 phi + D1(u phi)) / 2, to the
  // array. Here phi is theta less `mean`.
  void add_advection(int axis, const Knots& velocity, double mean, double dt) const;

  // Takes the first derivative for the sake of `means` alone, and leaves the array as it is.
  void measure(int axis) const;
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
