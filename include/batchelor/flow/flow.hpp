#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "batchelor/flow/advection.hpp"
#include "batchelor/flow/body_force.hpp"
#include "batchelor/flow/forcing.hpp"
#include "batchelor/flow/transform_choice.hpp"
#include "batchelor/numerics/budget.hpp"
#include "batchelor/numerics/step_survey.hpp"

namespace batchelor {

// The fractions of a stored velocity's energy that the flow cannot hold: that of the modes which
// dealiasing removes, and that of the part of the others which is not solenoidal.
struct LostEnergy {
  double to_truncation = 0;
  double to_projection = 0;
};

// What the choice of a step needs to know of the flow's modes.
struct FlowSummary {
  double energy = 0;
  double fluctuation_energy = 0;  // which leaves out the mean flow
  double enstrophy = 0;
  double sweeping = 0;  // as in StepSurvey
  Real3 mean{};
};

// The incompressible flow, du/dt = P[u x curl u + f] + nu lap u, by the Fourier pseudo-spectral
// method with an integrating factor. A rank outside the flow's team holds none of it. Members
// that do work are collective, and queue it on the flow's own stream.
class Flow {
 public:
  using MakeForcing = std::function<std::unique_ptr<Forcing>(const FlowSite&, const FlowSettings&)>;

  Flow(Runtime& runtime, const Team& team, const Grid& grid, FlowSettings settings,
       const MakeForcing& make = make_forcing, const ParallelSettings& parallel = {},
       const FusedFft::Options& fusing = {});

  const FlowSettings& settings() const { return settings_; }
  const FlowSite& site() const { return site_; }
  const ChosenTransforms& transforms() const { return transforms_; }
  View<const Mode> modes() const { return modes_.view(); }

  // Adds a body force to the equation. The force must outlive the flow's last step.
  void attach(Force& force);

  void initialise(const ArchiveOpener& open);
  // What `initialise` removed from a velocity that it took from a file or from formulas.
  const LostEnergy& lost_energy() const { return lost_energy_; }
  // Advances the modes by one stage. If `sums` is not null, the stage writes this rank's share of
  // the budget's terms there. It must be pinned memory for budget_sum_count() numbers, and be zero
  // at the start of the substep.
  void advance(const Stage& stage, const Substep& substep, double* sums = nullptr);
  void finish_substep(const Substep& substep) { forcing_->finish_substep(substep); }
  // Makes up for a force that the last stages missed, and that grew steadily from nothing to
  // `force` during a time dt. Returns the energy that this adds, and waits.
  double make_up_for(const View<const Mode>& force, double dt);

  // A flow in single precision needs this whenever a step has changed its modes. The mean flow
  // becomes the wind of the FlowSite if it holds most of the energy. It raises a SharedError if
  // products that are too small for floats would have mattered by this time.
  void fit_into_floats(const FlowSummary& summary, double time);
  // Returns the largest sum of |u_d| / h_d over this rank's points, or infinity if a value is not
  // finite. It waits for the stream.
  double local_speed();
  // Adds the limits that the survey's rates set. They need no fields, so a plan can use them too.
  void limit_substep(StepSurvey& survey) const;
  // Adds the limits within which the forcing and the viscosity change the flow only a little. They
  // matter while the flow is weak.
  void limit_step(const FlowSummary& summary, StepSurvey& survey) const;
  // The largest length of a scalar's gradient, mean gradient included, as far as the flow can
  // answer its force within a time dt. Viscosity weakens the answer to each mode. It waits.
  double felt_gradient(const CarriedScalar& scalar, double dt);
  Cost cost() const;

  FlowSummary summarise() const;
  double energy() const { return summarise().energy; }
  double dissipation() const { return 2 * settings_.viscosity * summarise().enstrophy; }
  std::vector<std::string> budget_terms() const;
  Index budget_sum_count() const { return stage_count * sums_per_stage(); }
  // These three read the sums of a finished substep, added up over the ranks.
  void book(const double* sums, double dt, Budget& energy) const;
  // What the nonlinear term added, which floats do not keep at zero. It is zero for doubles.
  double energy_by_rounding(const double* sums, double dt) const;
  std::array<Real3, stage_count> mean_velocities(const double* sums) const;

  // Returns the nonlinear term of the present state, not yet projected. It is valid until the next
  // transform.
  NonlinearTerm nonlinear_term() { return advection_->of_velocity(); }
  // The spectral scalars find their own advection here.
  Advection& advection() { return *advection_; }
  // The forcing of the present state, which is zero outside its box. If the forcing balances the
  // other terms, the couplings must first have read the fields.
  View<const Mode> forcing(double time);
  bool forcing_balances_other_terms() const { return forcing_->frozen_modes() != nullptr; }

  // The workspace has room for one vector field at this rank's points, in the flow's precision.
  // These three lend it, and the nonlinear term may need it too, so end one loan before the next or
  // before a stage. Whatever is queued on the flow's stream during a loan may use its memory.
  Loan<FlowWorkspace::Components> borrow_workspace(const char* purpose) {
    return advection_->workspace().borrow(purpose);
  }
  Loan<RealVectorView> velocity() { return advection_->velocity(); }
  Loan<RealVectorView> spline_coefficients() {
    return advection_->workspace().spline(spline_factors_);
  }
  // Lends the spline of the fluid's acceleration, -grad p + nu lap u + f, in the same way. Call it
  // between steps, once the couplings have read the fields.
  Loan<FlowWorkspace::Components> acceleration_spline(double time);
  // Other code may use the transform between stages, and inside Force::add_to.
  DistributedFft& fft() { return advection_->fft(); }
  const DistributedFft& fft() const { return advection_->fft(); }

  void save(ArchiveWriter& archive);
  void restore(ArchiveReader& archive);
  // Loads the modes that this flow has in common with a saved one, whose grid and settings may
  // differ. The other modes become zero.
  void continue_from(ArchiveReader& archive, const Grid& grid, const FlowSettings& before);

 private:
  Index sums_per_stage() const;
  ForcingInputs other_terms(double time, double* powers);
  View<const Mode> evaluate_forcing(const ForcingInputs& inputs);

  FlowSettings settings_;
  std::unique_ptr<Stream> stream_;
  ChosenTransforms transforms_;
  FlowSite site_;
  Field<Mode> modes_;
  Field<Mode> q_;
  SplineFactors spline_factors_;
  LostEnergy lost_energy_;
  std::unique_ptr<Forcing> forcing_;
  std::unique_ptr<Advection> advection_;
  std::vector<Force*> forces_;
  Field<Mode> body_force_;  // the sum of forces_
};

}  // namespace batchelor
