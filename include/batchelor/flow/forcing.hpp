#pragma once

#include <limits>
#include <memory>

#include "batchelor/flow/modes.hpp"

namespace batchelor {

// A force on the lowest modes, which is part of the rate. This base class is no force at all.
// Every member that does work is collective.
class Forcing {
 public:
  virtual ~Forcing() = default;

  // Raises an InputError if it cannot act on this initial velocity.
  virtual void initialise(const View<const Mode>& /*velocity*/) {}
  // The force at one stage, on a box of this rank's modes outside which it is zero. The body
  // force's box may be empty.
  virtual View<const Mode> force(const View<const Mode>& /*velocity*/,
                                 const Spectrum<const Mode>& /*nonlinear*/,
                                 const View<const Mode>& /*body_force*/) {
    return {};
  }
  virtual Load load() const { return {}; }  // of one such call
  virtual void finish_step(double /*dt*/, Index /*step*/) {}
  // A bound on an adaptive step, which matters where the flow is still weak.
  virtual double longest_step(const View<const Mode>& /*velocity*/) const {
    return std::numeric_limits<double>::infinity();
  }

  virtual void save(ArchiveWriter& /*archive*/) const {}
  virtual void restore(ArchiveReader& /*archive*/) {}
};

// Raises an InputError if no mode would be forced.
std::unique_ptr<Forcing> make_forcing(const FlowSite& site, const FlowSettings& settings);

// Whether both forcings are stochastic, and the amplitudes of one are a fair sample of the other's.
bool same_random_process(const FlowSite& site, const ForcingSettings& settings,
                         const FlowSite& other_site, const ForcingSettings& other_settings);

}  // namespace batchelor
