#pragma once

#include <map>

#include "batchelor/numerics/library_fft.hpp"
#include "batchelor/scalar/scheme.hpp"
#include "batchelor/scalar/spectral/modes.hpp"

namespace batchelor {

// Advances scalars as Fourier modes, on the flow's grid and with its dealiasing. Between steps a
// scalar is held as values on its blocks, like any other, so that nothing else need know of its
// modes. The work is on the flow's stream.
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

  // What a stage leaves for one scalar's budgets. A Sums<2> for each of its sources follows.
  struct StageSums {
    std::array<ScalarModes::ModeSums, 2> modes;  // for each evaluation of the dealiasing rule
    double offset;                               // only the first rank writes it
  };

 private:
  struct Member {
    Scalar* scalar = nullptr;
    Index first_sum = 0;  // the place of its StageSums among those of a stage
    std::unique_ptr<ScalarModes> modes;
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
