#pragma once

#include <map>
#include <memory>
#include <vector>

#include "batchelor/flow/nonlinear_term.hpp"
#include "batchelor/numerics/fused_fft.hpp"

namespace batchelor {

// Evaluates the flow's nonlinear term, and the advection of the spectral scalars, in one trip
// through the fused transforms. The phase-shift rule takes two trips, and averages them.
class FusedTerms {
 public:
  // The transform has room for that many scalars, and `carry` must be called for each.
  FusedTerms(const FlowSite& site, FusedFft& fft, const View<Mode>& velocity, Index scalars);

  // Returns where each evaluation will leave u . (grad theta + G) for a scalar with these modes.
  Spectrum<const Complex> carry(const View<const Complex>& theta, const Real3& mean_gradient);

  // Evaluates the flow's term, and those of the first `scalars` that it carries. The results last
  // until the next evaluation. Collective.
  void evaluate(Index scalars) { launch(scalars, false); }
  // The same for the flow alone. It waits for the stream, and returns what Flow::local_speed does.
  double evaluate_with_speed();
  NonlinearTerm of_velocity() const;
  Load load() const { return fft_.multiplying_load() * (shifts() ? 2 : 1); }

 private:
  struct Carried {
    View<const Complex> theta;
    Real3 mean_gradient;
  };

  bool shifts() const { return site_.modes.rule() == Dealias::phase_shift; }
  NonlinearTerm tensor() const;
  void launch(Index scalars, bool with_speed);
  void multiply(Index scalars, bool shifted, double* speed);

  const FlowSite& site_;
  FusedFft& fft_;
  View<const Mode> velocity_;
  std::vector<Carried> scalars_;
  // The averages of the phase-shift rule, in FFT order.
  Field<Mode> averaged_;
  std::vector<Field<Complex>> averaged_advection_;
  Buffer<double> speed_;
  std::map<std::pair<Index, bool>, std::unique_ptr<LaunchGraph>> graphs_;  // by launch's arguments
};

}  // namespace batchelor
