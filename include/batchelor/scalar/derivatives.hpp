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

// Takes the CCD derivatives of a scalar in a borrowed workspace. All members are collective. A
// field that they return is the workspace's array, and lasts until the next call.
class Derivatives {
 public:
  Derivatives(const Scalar& scalar, Loan<ScalarWorkspace> workspace)
      : scalar_(scalar), workspace_(std::move(workspace)) {}

  // The workspace's array, for the borrower's own use.
  RealView array() const { return workspace_->array; }

  ConstRealView along(int axis) const;
  ConstRealView squared_gradient(bool with_sink = false) const;
  // <-theta D2 theta>, after a squared gradient that was made with it. Times 2 kappa, it is the
  // rate at which CCD's diffusion destroys variance.
  double mean_sink() const;
  // The share by which that exceeds <|D1 theta|^2>, beyond round-off. The two agree on what
  // the grid resolves, and their difference falls as h^8.
  double grid_error() const;

 private:
  void sweep(int axis, bool squared, const Update& update, bool with_sums) const;

  const Scalar& scalar_;
  Loan<ScalarWorkspace> workspace_;
};

// The grid error of a scalar, from averages that have been measured already.
double grid_error(const Scalar& scalar, double sink, double squared_gradient, double mean,
                  double variance);

}  // namespace batchelor
