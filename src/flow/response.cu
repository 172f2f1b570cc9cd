// How the flow answers a force over a whole step: how much of a scalar's gradient it feels, and the
// impulse by which it makes up for a force that its stages missed.
#include <cmath>

#include "batchelor/device/reduce.hpp"
#include "batchelor/flow/flow.hpp"
#include "batchelor/flow/forced_modes.hpp"
#include "batchelor/numerics/exponential.hpp"

namespace batchelor {
namespace {

struct LoadFeltGradient {
  Spectrum<Mode> spectrum;
  CarriedScalar scalar;
  ModeSet set;
  double viscosity_times_dt;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Real3 k = set.k(m);
    const double k2 = squared_length(k);
    const Real3 along = k2 > 0 ? k : scalar.mean_gradient;
    const Complex felt =
        k2 > 0 ? phi1(viscosity_times_dt * k2) * times_i(scalar.modes[m]) : Complex{1};
    spectrum.set(m, {{along[0] * felt, along[1] * felt, along[2] * felt}});
  }
};

struct SquaredLengthAt {
  FlowWorkspace::Components v;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    return {squared_length({v[0][i], v[1][i], v[2][i]})};
  }
};

// A frozen mode turns under the impulse, but keeps its energy.
struct KeepFrozenEnergy {
  View<const Mode> velocity;
  View<Mode> pushed;
  ForcedModes frozen;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const double squared = inner(pushed[m], pushed[m]);
    if (!frozen.has(m) || squared == 0) return;
    pushed[m] = std::sqrt(inner(velocity[m], velocity[m]) / squared) * pushed[m];
  }
};

// Without viscosity the impulse is half of the last force times dt.
struct PushMode {
  View<Mode> pushed;
  View<const Mode> velocity;
  View<const Mode> force;
  ModeSet set;
  double dt;
  double viscosity;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Real3 k = set.k(m);
    const double k2 = squared_length(k);
    const double lasting = k2 > 0 && set.keeps(m) ? dt * phi2(viscosity * k2 * dt) : 0;
    pushed[m] = velocity[m] + lasting * project(k, force[m]);
  }
};

struct TakePushedMode {
  View<Mode> velocity;
  View<const Mode> pushed;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    const Mode before = velocity[m];
    velocity[m] = pushed[m];
    return {{multiplicity(m) * inner(pushed[m] + -1.0 * before, pushed[m] + before) / 2}};
  }
};

}  // namespace

double Flow::felt_gradient(const CarriedScalar& scalar, double dt) {
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  const auto gradient = borrow_workspace("the gradient of a scalar");
  for_each(*stream_, modes_.box(),
           LoadFeltGradient{fft().spectrum<Mode>(), scalar, site_.modes, settings_.viscosity * dt});
  fft().inverse(gradient->front());
  std::array squared{reduce(*stream_, gradient->front().box, SquaredLengthAt{*gradient}).value};
  site_.runtime.comm().all_reduce(squared, Combine::maximum);
  return std::sqrt(squared[0]);
}

// Runge-Kutta's second array is free between steps.
double Flow::make_up_for(const View<const Mode>& force, double dt) {
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  const View<Mode> pushed = q_.view();
  for_each(*stream_, pushed.box,
           PushMode{pushed, modes(), force, site_.modes, dt, settings_.viscosity});
  if (const ForcedModes* frozen = forcing_->frozen_modes()) {
    for_each(*stream_, intersect(pushed.box, frozen->box()),
             KeepFrozenEnergy{modes(), pushed, *frozen});
  }
  Sums<1> gain = reduce(*stream_, pushed.box, TakePushedMode{modes_.view(), pushed});
  site_.runtime.comm().all_reduce(gain.value, Combine::sum);
  advection_->forget();
  return gain.value[0];
}

}  // namespace batchelor
