#pragma once

#include <array>
#include <optional>

#include "batchelor/scalar/derivatives.hpp"
#include "batchelor/scalar/semi_lagrangian/ghost_exchange.hpp"

namespace batchelor {

// Makes the passes of one scalar on its present grid. They work in place, so the only other large
// array is the workspace. It holds the ghosts during a step, then serves the MassKeeper, and is
// lent between steps. It has room for only a part of the block, unless it is asked to be whole.
// Members that do work are collective, and queue it on the scalar's stream.
class Passes {
 public:
  explicit Passes(const Scalar& scalar, bool has_whole_workspace = false);

  // Makes the pass along one axis for a step of dt. No shift exceeds `largest_shift` cells on any
  // rank, or stretches a line by more than `stretch`. `sums`, in pinned memory, gets this rank's.
  void run(int axis, const Knots& shift, double largest_shift, double stretch, double dt,
           bool with_budgets, PassSums<double>* sums);

  Loan<ScalarWorkspace> lend_workspace(const char* purpose);
  void* scratch() const { return workspace_.data(); }
  void require_free(const char* purpose) const { lender_.require_free(purpose); }

  // What this rank sends in three passes, with shifts of up to that many cells.
  Load load(double largest_shift) const;

 private:
  const Scalar& scalar_;
  Index workspace_parts_;
  Buffer<char> workspace_;
  Lender lender_;
  Sweeper sweeper_;  // for the derivatives that a borrower takes
  Buffer<PassSums<double>> parts_;
  std::array<std::optional<GhostExchange>, 3> ghosts_;  // absent where the block is empty
};

// What the passes take from the array's values to make phi. A source or a reaction can take theta
// far from its offset within a step. The passes keep a uniform field uniform with any offset, and
// with none their round-off fades as the field does.
inline double offset_of_passes(const Scalar& scalar) {
  return scalar.rate_laws().empty() ? scalar.in_array(scalar.offset()) : 0;
}

// kappa dt / h^2 along an axis.
inline double diffusion_number(const Scalar& scalar, int axis, double dt) {
  const double h = scalar.grid().spacing(axis);
  return scalar.diffusivity() * dt / (h * h);
}

// The mean gradient times h along an axis.
inline double rise_per_point(const Scalar& scalar, int axis) {
  return scalar.settings().mean_gradient.at(axis) * scalar.grid().spacing(axis);
}

}  // namespace batchelor
