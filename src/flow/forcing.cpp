#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/core/overloaded.hpp"
#include "forced_modes.hpp"

namespace batchelor {

// The margin lets a limit that lies on a mode's wavenumber take that mode in.
ForcedModes::ForcedModes(const FlowSite& site, double max_wavenumber)
    : set_(site.modes), limit_(max_wavenumber * (1 + 1e-12)) {
  if (limit_ < site.grid.shell_width()) {
    throw InputError("flow.forcing.max_wavenumber",
                     fmt::format("{} forces no mode: the lowest wavenumber in this box is {:.6g}",
                                 max_wavenumber, site.grid.shell_width()));
  }
  Index3 highest{};
  for (int d = 0; d < 3; ++d) {
    highest[d] =
        Index(std::min(limit_ / site.grid.fundamental()[d], double(set_.box().end(d) - 1)));
  }
  box_ = modes_up_to(highest);
}

double ForcedModes::largest_wavenumber() const {
  return std::min(limit_, std::sqrt(squared_length(k({box_.end(0), box_.end(1), box_.end(2)}))));
}

std::unique_ptr<Forcing> make_forcing(const FlowSite& site, const FlowSettings& settings) {
  return std::visit(
      Overloaded{
          [](const forcing::None&) { return std::make_unique<Forcing>(); },
          [&](const forcing::ConstantPower& kind) { return make_constant_power(site, kind); },
          [&](const forcing::FrozenShells& kind) {
            return make_frozen_shells(site, kind, settings.viscosity);
          },
          [&](const forcing::Stochastic& kind) { return make_stochastic(site, kind); },
      },
      settings.forcing);
}

}  // namespace batchelor
