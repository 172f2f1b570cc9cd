#pragma once

#include <limits>
#include <memory>

#include "batchelor/flow/nonlinear_term.hpp"
#include "batchelor/numerics/cost.hpp"
#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {

class ForcedModes;

// What a forcing may depend on at one stage.
struct ForcingInputs {
  double time = 0;
  View<const Mode> velocity;
  // These two are set only if the forcing has frozen modes. `body_force` has an
  // empty box if there is no body force.
  NonlinearTerm nonlinear;
  View<const Mode> body_force;
};

// The force that keeps the turbulence going, which acts on the lowest modes. The base class applies
// no force, and serves unforced runs. Every member that does work is collective.
class Forcing {
 public:
  virtual ~Forcing() = default;

  // Raises an InputError if it cannot act on this initial velocity.
  virtual void initialise(const View<const Mode>& /*velocity*/) {}
  // The modes whose energy it keeps by balancing the other terms, or null.
  virtual const ForcedModes* frozen_modes() const { return nullptr; }
  // Returns the force at one stage, on a box of this rank's modes. It is zero outside that box.
  virtual View<const Mode> force(const ForcingInputs& /*inputs*/) { return {}; }
  virtual void finish_substep(const Substep& /*substep*/) {}
  // Returns a bound on an adaptive step. It matters while the flow is too weak for the CFL limit to
  // restrict the step.
  virtual double longest_step(const View<const Mode>& /*velocity*/) const {
    return std::numeric_limits<double>::infinity();
  }
  virtual Cost cost() const { return {}; }

  virtual void save(ArchiveWriter& /*archive*/) const {}
  virtual void restore(ArchiveReader& /*archive*/) {}
};

// Raises an InputError if no mode would be forced.
std::unique_ptr<Forcing> make_forcing(const FlowSite& site, const FlowSettings& settings);

// Whether both forcings are stochastic with the same statistics on the same modes, so that a run
// can keep the saved amplitudes of the other.
bool same_random_process(const FlowSite& site, const ForcingSettings& settings,
                         const FlowSite& other_site, const ForcingSettings& other_settings);

}  // namespace batchelor
