#pragma once

#include <map>

#include "batchelor/flow/advection.hpp"
#include "batchelor/numerics/library_fft.hpp"
#include "batchelor/scalar/scheme.hpp"

namespace batchelor {

// Advances scalars as Fourier modes, on the flow's grid and with its dealiasing. Diffusion and
// radiation damp each mode at a rate lambda, which is integrated exactly and so limits no step:
//
//   q <- a q + dt rate,    theta <- exp(-z) theta + phi1(z) b q,    z = lambda dt (to - from).
//
// An integrating factor would lose the balance between the damping and a source once lambda dt is
// large. A stiff mode would still lag behind its rate by up to 0.9 of a step, so the last stage
// makes that up. Between steps a scalar is held as values on its blocks, like any other, so that
// nothing else need know of its modes. The work is on the flow's stream.
class SpectralScheme final : public Scheme {
 public:
  SpectralScheme(std::span<Scalar* const> scalars, Flow& flow);

  Loan<ScalarWorkspace> lend_workspace(const Scalar& scalar, const char* purpose) override;
  void adopt(Scalar& scalar) override;

  void limit_step(StepSurvey& survey) const override;
  Cost cost() const override;

  void advect_and_diffuse(const Stage& stage, const Substep& substep, double* sums) override;
  void finish_step(const Step& step, std::span<ScalarBudgets> budgets) override;

  ScalarBudgets empty_budgets(const Scalar& scalar) const override;
  void book(const Scalar& scalar, const FinishedSubstep& substep,
            ScalarBudgets& budgets) const override;

  // Sums over the modes: the rate's gain of variance; the losses by diffusion and by radiation of
  // the modes that are not stiff; those of the stiff ones; and, of the slow ones alone, the net
  // rate and the change that the stage really makes.
  using ModeSums = Sums<7>;

  // What a stage leaves for one scalar's budgets. A Sums<2> for each of its sources follows.
  struct StageSums {
    std::array<ModeSums, 2> modes;  // for each evaluation of the dealiasing rule
    double offset;                  // only the first rank writes it
  };

 private:
  struct Member {
    Scalar* scalar = nullptr;
    Index first_sum = 0;  // the place of its StageSums among those of a stage
    Field<Complex> modes;
    Field<Complex> q;
    Field<Complex> lag;       // what the last stage will add to a stiff mode
    Index carried_as = 0;     // its place among the scalars that the flow carries
    Field<double> radiation;  // each mode's rate of damping, if the scalar radiates
    bool has_table = false;   // whether that has been filled in
    RealField block;          // for the sum of its sources, and to lend
    std::unique_ptr<Sweeper> sweeper;
    Lender lender;
  };

  std::vector<Member*> started();
  double fastest_decay(const Scalar& scalar) const;
  void to_modes(Member& member);
  void to_blocks(std::span<Member* const> members);
  bool add_sources(Member& member, double time, StageSums* sums);
  void update(Member& member, const Stage& stage, const Substep& substep, bool shifted,
              const ScalarRate& rate, StageSums* sums);

  ScalarSite site_;
  const FlowSite& flow_;
  Advection& advection_;
  LibraryFft fft_;        // of one component
  Field<double> pencil_;  // a scalar or its rate, at the flow's points
  Redistribution to_pencils_;
  Redistribution to_blocks_;
  std::unique_ptr<Event> blocks_free_;     // on the scalars' stream
  std::unique_ptr<Event> blocks_written_;  // on the flow's stream
  std::map<std::size_t, Member> members_;  // by the scalar's number
  // Whether a source reads the scalars' values at every stage.
  bool needs_values_ = false;
  bool is_in_step_ = false;
};

}  // namespace batchelor
