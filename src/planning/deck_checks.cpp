#include "batchelor/planning/deck_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"

namespace batchelor {

std::vector<std::string> check_fixed_step(const Deck& deck, int ranks) {
  const std::optional<double> fixed = deck.simulation.stepping.dt;
  if (!fixed || deck.time.max_steps == 0) return {};
  const double dt = std::min(*fixed, deck.time.end);
  const double end = deck.time.max_steps
                         ? std::min(deck.time.end, double(*deck.time.max_steps) * dt)
                         : deck.time.end;
  Runtime runtime(0, ranks);
  const std::vector<DeckLimit> limits = Simulation(runtime, deck.simulation).deck_limits(end);
  // Half of the least limit leaves the other half of the scheme's range to advection.
  const double advice = std::ranges::min(limits, {}, &DeckLimit::longest_step).longest_step / 2;
  std::vector<std::string> warnings;
  for (const DeckLimit& limit : limits) {
    if (dt <= limit.longest_step * (1 + 1e-12)) continue;
    const InputError error(
        "time.dt",
        fmt::format(
            "a step of {} is unstable, because the limit for {} is {:.3g}. time.dt = {:.2g} "
            "would do unless the flow is fast, or leave time.dt out to let the step adapt",
            *fixed, limit.cause, limit.longest_step, as_advised(advice)));
    if (!limit.is_of_long_steps) throw InputError(error);
    warnings.emplace_back(deck.locate(error).what());
  }
  return warnings;
}

std::vector<std::string> foresee_resolution(const Deck& deck) {
  std::vector<std::string> warnings;
  for (const auto& [key, text] : expected_resolution_warnings(deck.simulation.at_finest())) {
    warnings.emplace_back(deck.locate({key, text}).what());
  }
  return warnings;
}

}  // namespace batchelor
