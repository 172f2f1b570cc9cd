#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "batchelor/numerics/budget.hpp"
#include "batchelor/numerics/cost.hpp"
#include "batchelor/scalar/derivatives.hpp"

namespace batchelor {

// What the length of an adaptive step depends on, for one scalar.
struct StepBounds {
  double cfl = 0;        // the deck's
  double speed = 0;      // the largest sum of |u_d| / h_d on the flow's grid
  double frequency = 0;  // of the fastest waves that the couplings make
  double rate = 0;       // of this scalar's fastest reaction or source
};

// How the velocity on the flow's grid is given to the blocks. A spline serves for values too.
enum class VelocityForm : std::uint8_t { none, values, spline };

struct ScalarBudgets {
  bool open = false;
  Budget mean;
  Budget variance;
};

// A finished substep, as a scheme needs it to keep its budgets.
struct FinishedSubstep {
  double dt = 0;
  const double* sums = nullptr;  // what the scheme left there, added up over the ranks
  std::array<Real3, stage_count> mean_velocity{};
};

// One way of advancing scalars in time. It serves all the scalars whose settings choose it, and
// owns the arrays that it needs beside their fields. Members that do work are collective, and queue
// it on the scalars' stream.
class Scheme {
 public:
  virtual ~Scheme() = default;

  virtual bool advances(const Scalar& scalar) const = 0;

  // These come before and after a scalar changes its grid, so that the arrays of both grids are
  // never held together. No exchange is in flight.
  virtual void release_arrays(const Scalar& scalar) = 0;
  virtual void allocate_arrays(const Scalar& scalar) = 0;
  // Between steps. The loan must end before the next.
  virtual Loan<ScalarWorkspace> lend_workspace(const Scalar& scalar, const char* purpose) = 0;

  // The longest substep that is stable and accurate for this scalar.
  virtual double longest_substep(const Scalar& scalar, const StepBounds& bounds) const = 0;
  virtual Cost cost() const = 0;

  // A stage calls these three in turn. The velocity covers spline::support of the rank's block, and
  // may be overwritten as soon as the work that take_velocity queues is done.
  virtual VelocityForm velocity_needed(const Stage& stage, const Substep& substep) const = 0;
  virtual void take_velocity(const VectorView& velocity, VelocityForm form) = 0;
  // If `sums` is not null, it is pinned memory for budget_sum_count() numbers, zero at the start of
  // the substep, in which the scheme leaves this rank's share of what `book` will need.
  virtual void advance_stage(const Stage& stage, const Substep& substep, double* sums) = 0;

  virtual Index budget_sum_count() const = 0;
  // Budgets with the scheme's terms for this scalar, which `book` adds to.
  virtual ScalarBudgets empty_budgets(const Scalar& scalar) const = 0;
  virtual void book(const Scalar& scalar, const FinishedSubstep& substep,
                    ScalarBudgets& budgets) const = 0;
};

// The schemes that these scalars choose. Their sources must have been attached.
std::vector<std::unique_ptr<Scheme>> make_schemes(std::span<Scalar> scalars);
Scheme& scheme_of(std::span<const std::unique_ptr<Scheme>> schemes, const Scalar& scalar);

}  // namespace batchelor
