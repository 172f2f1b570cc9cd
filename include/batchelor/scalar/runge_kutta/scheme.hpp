#pragma once

#include <map>
#include <utility>

#include "batchelor/numerics/spline_velocity.hpp"
#include "batchelor/scalar/hand_over.hpp"
#include "batchelor/scalar/scheme.hpp"

namespace batchelor {

// Advances scalars through the same Runge-Kutta stages as the flow. With phi = theta - offset,
//
//   d theta / dt = -(u . D1 phi + D1 . (u phi)) / 2 + kappa D2 phi - G . u + sources,
//
// where D1 and D2 are CCD's derivatives. A stage is three sweeps, one along each axis.
class RungeKuttaScheme final : public Scheme {
 public:
  explicit RungeKuttaScheme(std::span<Scalar* const> scalars);

  void release_arrays(const Scalar& scalar) override;
  void allocate_arrays(const Scalar& scalar) override;
  Loan<ScalarWorkspace> lend_workspace(const Scalar& scalar, const char* purpose) override;

  void limit_step(StepSurvey& survey) const override;
  Cost cost() const override;

  void fetch_velocity(HandOver& hand_over) override;
  VelocityForm velocity_form() const;
  // The velocity covers spline::support of the rank's block, and may be overwritten as soon as the
  // work that this queues is done.
  void take_velocity(const VectorView& velocity, VelocityForm form);
  void advect_and_diffuse(const Stage& stage, const Substep& substep, double* sums) override;

  ScalarBudgets empty_budgets(const Scalar& scalar) const override;
  void book(const Scalar& scalar, const FinishedSubstep& substep,
            ScalarBudgets& budgets) const override;

 private:
  // What a stage leaves for one scalar's budgets. A SourceSums for each of its other sources
  // follows.
  struct StageSums {
    BudgetSums sweeps;
    double offset;  // only the first rank writes it, so that the sum over the ranks is the offset
  };

  struct SourceSums {
    Sums<2> in_stage;
    Sums<3> of_impulse;  // only the first stage and the last have one
  };

  struct Member {
    const Scalar* scalar = nullptr;
    Index first_sum = 0;  // the place of its StageSums among those of a stage
    RealField q;          // the Runge-Kutta register, which is free between steps
    std::unique_ptr<Sweeper> sweeper;
    Lender lender;
  };

  // Scalars of the same `refine` and precision share their velocity.
  using GridKind = std::pair<Index, Precision>;
  struct FineVelocity {
    SplineVelocity velocity;
    std::unique_ptr<LaunchGraph> interpolate;
  };

  static GridKind kind_of(const Member& member);
  void allocate_velocities();
  void begin_stage(Member& member, const Stage& stage, const Substep& substep, StageSums* sums);
  void give_impulses(const Scalar& scalar, const Substep& substep, StageSums* sums) const;

  ScalarSite site_;
  std::map<std::size_t, Member> members_;  // by the scalar's number
  std::map<GridKind, FineVelocity> velocities_;
  VectorView coarse_velocity_;   // it is always in the same place, as the graphs require
  Buffer<Sums<3>> unread_sums_;  // of the impulses, if no budgets are kept
};

}  // namespace batchelor
