#pragma once

#include <map>
#include <optional>
#include <utility>

#include "batchelor/scalar/semi_lagrangian/local_terms.hpp"
#include "batchelor/scalar/semi_lagrangian/mass_keeper.hpp"
#include "batchelor/scalar/semi_lagrangian/passes.hpp"
#include "batchelor/scalar/semi_lagrangian/trajectories.hpp"
#include "batchelor/scalar/tiles/passes.hpp"

namespace batchelor {

// Advances scalars along the fluid's trajectories, once the flow has taken all the substeps of a
// step. The step's length is then set by the strain, and does not shrink as the scalar's grid is
// refined. A step is three passes, one along each axis, between two halves of the reactions and
// sources. The order of the passes is reversed at every step, which makes diffusion of second
// order. A MassKeeper ends the step of a scalar with no mean gradient.
class SemiLagrangianScheme final : public Scheme {
 public:
  SemiLagrangianScheme(std::span<Scalar* const> scalars, Flow& flow);

  void release_arrays(const Scalar& scalar) override;
  void allocate_arrays(const Scalar& scalar) override;
  Loan<ScalarWorkspace> lend_workspace(const Scalar& scalar, const char* purpose) override;
  void reserve_whole_workspace(const Scalar& scalar) override;
  void adopt(Scalar& scalar) override;
  double keep_bounds(const Scalar& scalar) override;

  void measure(StepSurvey& survey) override;
  void limit_step(StepSurvey& survey) const override;
  Cost cost() const override;

  void advect_and_diffuse(const Stage& stage, const Substep& substep, double* sums) override;
  void finish_substeps(const Step& step, Index done) override;
  void finish_step(const Step& step, std::span<ScalarBudgets> budgets) override;
  void book_step() override;

  ScalarBudgets empty_budgets(const Scalar& scalar) const override;
  void book(const Scalar& scalar, const FinishedSubstep& substep,
            ScalarBudgets& budgets) const override;

  void save(ArchiveWriter& archive) const override;
  void restore(ArchiveReader& archive) override;

 private:
  struct Member {
    Scalar* scalar = nullptr;
    Index first_sum =
        0;  // the place in `sums_` of its three passes, which are in the order x, y, z
    std::unique_ptr<Passes> passes;      // unless it is in tiles
    Lender lender;                       // if it is
    std::unique_ptr<MassKeeper> keeper;  // unless it has a mean gradient
    std::optional<double> kept_mean;     // from its first step on
    double put_back = 0;                 // the last step's change in the mean by the keeper,
    double by_bounds = 0;                // and in the variance by the bounds
    double decay_rate = 0;               // as decay_rate_of last found it
    bool has_whole_workspace = false;
  };

  // Passes that have been queued, and whose sums have yet to be read.
  struct Pending {
    Index step = 0;
    double dt = 0;
    PassOrder order{};
    ShiftBounds shifts;
    std::vector<const Scalar*> scalars;
    std::span<ScalarBudgets> budgets;
  };

  // Scalars of the same `refine` and precision share the knots of their shifts.
  using GridKind = std::pair<Index, Precision>;

  static void allocate_passes(Member& member);
  void allocate_shifts();
  std::vector<const Scalar*> started_scalars() const;
  PassOrder order() const { return reversed_ ? PassOrder{2, 1, 0} : PassOrder{0, 1, 2}; }
  void advance_part(const Step& step, double from, double to, std::span<ScalarBudgets> budgets);
  std::string limit_passed_by(const ShiftBounds& shifts, double dt) const;
  void queue_knots();
  bool may_put_off_passes() const;
  void queue_passes(const Pending& part);
  void queue_pass(const Pending& part, const Scalar& scalar, int axis);
  void make_tiled_pass(const Pending& part, TiledPasses& passes, int axis);
  double covariance_with_shift(const Scalar& scalar, int axis) const;
  void book_scalar(const Scalar& scalar, const Pending& part);
  static void begin_to_keep_mass(Member& member);
  void keep_mass(Member& member, const Pending& part);
  void keep_mass_of_second_half(Member& member, double added);

  ScalarSite site_;
  Flow& flow_;
  LocalTerms local_terms_;
  std::unique_ptr<Trajectories> trajectories_;
  bool has_starting_velocity_ = false;
  Real3 wind_{};  // of the flow, in the last step
  bool reversed_ = false;
  std::map<std::size_t, Member> members_;  // by the scalar's number
  std::map<GridKind, SplineVelocity> shifts_;
  std::map<const Tiles*, TiledPasses> tiled_passes_;
  Buffer<PassSums<double>> sums_;  // in pinned memory
  std::optional<Pending> pending_;
  std::unique_ptr<Event> passes_done_;
  Backlog backlog_;           // the passes of the last step that have yet to be queued
  Index stages_in_step_ = 1;  // in the last step
  Index stages_since_step_ = 0;
};

}  // namespace batchelor
