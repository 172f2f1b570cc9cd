// The impulse by which the flow makes up, between steps, for a force that its stages missed.
#include <cmath>

#include "batchelor/device/reduce.hpp"
#include "batchelor/flow/flow.hpp"
#include "batchelor/flow/forced_modes.hpp"
#include "batchelor/numerics/exponential.hpp"

namespace batchelor {
namespace {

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
