#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "batchelor/numerics/clock.hpp"
#include "batchelor/numerics/cost.hpp"
#include "batchelor/numerics/mode_set.hpp"
#include "batchelor/numerics/step_survey.hpp"
#include "batchelor/scalar/budgets.hpp"
#include "batchelor/scalar/derivatives.hpp"

namespace batchelor {

class Flow;
class HandOver;

// One way of advancing scalars in time. It serves all the scalars whose settings choose it, and
// owns the arrays that it needs beside their fields. A scheme moves them either stage by stage with
// the flow, or once at the end of each step, and overrides only the members that it needs. Those
// that do work are collective, and their results are ordered on the scalars' stream.
class Scheme {
 public:
  virtual ~Scheme() = default;

  // These come before and after a scalar changes its grid, so that the arrays of both grids are
  // never held together. No exchange is in flight.
  virtual void release_arrays(const Scalar& /*scalar*/) {}
  virtual void allocate_arrays(const Scalar& /*scalar*/) {}
  // This is called between steps, and the loan must end before the next step.
  virtual Loan<ScalarWorkspace> lend_workspace(const Scalar& scalar, const char* purpose) = 0;
  // A workspace may hold only a part of the block, unless this has been called. It may allocate, so
  // no exchange may be in flight.
  virtual void reserve_whole_workspace(const Scalar& /*scalar*/) {}
  // Called when a scalar has been given its field, and before it starts. The scheme may change the
  // field into one that it can hold.
  virtual void adopt(Scalar& /*scalar*/) {}
  // Brings a field that has been given or resampled within the deck's bounds, keeping its mean.
  // Returns the change in its variance.
  virtual double keep_bounds(const Scalar& /*scalar*/) { return 0; }

  // Before each step, a scheme measures here whatever its own limits depend on.
  virtual void measure(StepSurvey& /*survey*/) {}
  // Adds the limits that its scalars set at the survey's rates. It needs no fields.
  virtual void limit_step(StepSurvey& survey) const = 0;
  virtual Cost cost() const = 0;

  // A stage calls these two in turn, and the couplings find their forces between them.
  virtual void fetch_velocity(HandOver& /*hand_over*/) {}
  // If `sums` is not null, it is pinned memory for budget_sum_count() numbers, zero at the start of
  // the substep, in which the scheme leaves this rank's share of what `book` will need.
  virtual void advect_and_diffuse(const Stage& /*stage*/, const Substep& /*substep*/,
                                  double* /*sums*/) {}

  // This follows each substep, with the number of them that the flow has taken in this step.
  virtual void finish_substeps(const Step& /*step*/, Index /*done*/) {}
  // Brings the scalars to the end of the step. The scheme may add to its scalars' budgets, which
  // are listed by number, until `book_step` returns.
  virtual void finish_step(const Step& /*step*/, std::span<ScalarBudgets> /*budgets*/) {}
  // Waits for whatever finish_step left pending. Raises a SharedError if a scalar went wrong in it.
  virtual void book_step() {}

  Index budget_sum_count() const { return stage_count * sums_per_stage_; }
  // Budgets with the scheme's terms for this scalar, which `book` adds to after each substep.
  virtual ScalarBudgets empty_budgets(const Scalar& scalar) const = 0;
  virtual void book(const Scalar& scalar, const FinishedSubstep& substep,
                    ScalarBudgets& budgets) const = 0;

  // The archive may come from a run that did not use this scheme.
  virtual void save(ArchiveWriter& /*archive*/) const {}
  virtual void restore(ArchiveReader& /*archive*/) {}

 protected:
  Index sums_per_stage_ = 0;  // NOLINT(*-non-private-member-variables-in-classes)
};

using Schemes = std::map<SchemeKind, std::unique_ptr<Scheme>>;

// The schemes that these scalars choose. Their sources must have been attached.
Schemes make_schemes(std::span<Scalar> scalars, Flow& flow);

// The error for a field, such as "the velocity", that stopped being finite at that step.
SharedError not_finite(const std::string& field, Index step);

}  // namespace batchelor
