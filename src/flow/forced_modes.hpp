#pragma once

#include "batchelor/flow/forcing.hpp"

namespace batchelor {

// The modes with 0 < |k| <= max_wavenumber that dealiasing keeps, and their bounding box.
class ForcedModes {
 public:
  // Raises an InputError if there are none.
  ForcedModes(const FlowSite& site, double max_wavenumber);

  const Box& box() const { return box_; }
  BATCHELOR_PORTABLE Real3 k(const Index3& m) const { return set_.k(m); }
  double largest_wavenumber() const;

  // Whether mode m is forced. It must be in the box.
  BATCHELOR_PORTABLE bool has(const Index3& m) const {
    const double k2 = squared_length(k(m));
    return k2 > 0 && k2 <= limit_ * limit_ && set_.keeps(m);
  }

 private:
  ModeSet set_;
  double limit_;
  Box box_;
};

std::unique_ptr<Forcing> make_constant_power(const FlowSite& site,
                                             const forcing::ConstantPower& settings);
std::unique_ptr<Forcing> make_frozen_shells(const FlowSite& site,
                                            const forcing::FrozenShells& settings,
                                            double viscosity);
std::unique_ptr<Forcing> make_stochastic(const FlowSite& site, const forcing::Stochastic& settings);

}  // namespace batchelor
