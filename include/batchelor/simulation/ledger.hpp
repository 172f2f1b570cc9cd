#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "batchelor/flow/flow.hpp"
#include "batchelor/scalar/scheme.hpp"

namespace batchelor {

// A quantity at the end of a step, beside what its budget has booked until then.
struct Reading {
  std::string quantity;  // such as "the variance of scalar dye"
  Content content;
  std::vector<double> terms;
  bool is_damped_by_scheme = false;
  bool is_constant = false;  // whether its equation has no term that changes it
  // The energy of a mean flow, against which the error is judged if there are no eddies.
  double uniform_content = 0;

  // The error that the steps have made in it, and what has been dissipated, since the budget
  // opened.
  double error = 0;
  double dissipated = 0;
  double noise = 0;  // round-off may add this much to the error in a substep
  // Round-off also parts a scalar's mean from that of its books. The error then gains up to
  // `noise_per_rise` times the change in the mean.
  double mean = 0;
  double noise_per_rise = 0;
};

// Keeps the budgets of the energy and of each scalar. The kernels of a substep leave their sums in
// pinned memory. While the next substep runs, the ledger adds those up over the ranks, and has the
// flow and the schemes book them. Substeps are booked one at a time, so the budgets do not depend
// on when they are read. Members that do work are collective.
class Ledger {
 public:
  Ledger(const ScalarSite& site, Flow& flow, std::span<const Scalar> scalars,
         const Schemes& schemes, bool is_reported);

  // Opens the flow's budget, and those of the scalars that have started, unless they are open.
  void open_budgets();

  // Where the flow and a scheme leave the sums of the present substep.
  double* flow_sums() const { return present_.sums.data(); }
  double* scheme_sums(const Scheme& scheme) const {
    return present_.sums.data() + first_sums_.at(&scheme);
  }
  void finish_substep(double dt);
  // A scheme or a coupling that works once a step adds to these itself.
  Budget& energy() { return energy_; }
  std::span<ScalarBudgets> scalar_budgets() { return scalar_budgets_; }
  void book_regridding(const Scalar& scalar, double variance_gained);

  // Books every finished substep. The budgets are up to date after this.
  void catch_up();
  // Books those of the substeps, but does not wait for the passes of a long step.
  void book_previous_substep();
  const Budget& energy() const { return energy_; }
  const ScalarBudgets& scalar(std::size_t number) const { return scalar_budgets_.at(number); }
  // The scalar's next reading then comes from its field, and not from the sums of its last passes.
  void forget_passes(std::size_t number) { scalar_budgets_.at(number).after_passes.reset(); }
  // These read the energy of the flow's fluctuations, a scalar's variance, and then its mean
  // square. `pushed` is the speed that the largest force could have given the flow by now.
  Reading read_flow(const FlowSummary& flow, double pushed) const;
  Reading read(const Scalar& scalar) const;
  Reading read_mean(const Scalar& scalar, const Reading& variance) const;

  void save(ArchiveWriter& archive);
  void restore(ArchiveReader& archive);

 private:
  struct SubstepSums {
    Buffer<double> sums;  // the flow's, and then each scheme's
    std::unique_ptr<Event> flow_done;
    std::unique_ptr<Event> scalars_done;
    double dt = 0;  // zero once it has been booked
  };

  template <class Visit>
  void for_each_entry(const Visit& visit);

  ScalarSite site_;
  Flow& flow_;
  std::span<const Scalar> scalars_;
  const Schemes& schemes_;
  std::map<const Scheme*, Index> first_sums_;
  SubstepSums present_;
  SubstepSums previous_;
  bool energy_open_ = false;
  Budget energy_;
  double energy_by_rounding_ = 0;  // the part of its residual that is no error of the step
  std::vector<ScalarBudgets> scalar_budgets_;
};

}  // namespace batchelor
