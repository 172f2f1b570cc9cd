#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/core/overloaded.hpp"
#include "forced_modes.hpp"

namespace batchelor {

// The small margin includes a mode whose wavenumber equals max_wavenumber, despite round-off.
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

bool same_random_process(const FlowSite& site, const ForcingSettings& settings,
                         const FlowSite& other_site, const ForcingSettings& other_settings) {
  const auto* one = std::get_if<forcing::Stochastic>(&settings);
  const auto* other = std::get_if<forcing::Stochastic>(&other_settings);
  if (one == nullptr || other == nullptr || one->power != other->power ||
      one->correlation_time != other->correlation_time ||
      site.grid.length != other_site.grid.length) {
    return false;
  }
  const ForcedModes forced(site, one->max_wavenumber);
  const ForcedModes other_forced(other_site, other->max_wavenumber);
  const Box& box = forced.box();
  bool same = box == other_forced.box();
  for (Index z = box.first[2]; same && z < box.end(2); ++z) {
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      for (Index x = 0; x < box.end(0); ++x)
        same &= forced.has({x, y, z}) == other_forced.has({x, y, z});
    }
  }
  return same;
}

}  // namespace batchelor
