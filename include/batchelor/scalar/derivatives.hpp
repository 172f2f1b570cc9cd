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
  ConstRealView squared_gradient() const;

  // -2 kappa <theta D2 theta>, which is the rate at which CCD's diffusion destroys variance. It
  // leaves the array as it is.
  double variance_sink() const;
  // The share by which that exceeds 2 kappa <|D1 theta|^2>, beyond round-off. The two agree on what
  // the grid resolves, and their difference falls as h^8.
  double grid_error() const;

 private:
  void sweep(int axis, bool squared, const Update& update, bool with_sums) const;
  double summed_sink() const;

  const Scalar& scalar_;
  Loan<ScalarWorkspace> workspace_;
};

// The grid error of a scalar that diffuses, from averages that have been measured already.
double grid_error(const Scalar& scalar, double variance_sink, double chi, double mean,
                  double variance);

}  // namespace batchelor
