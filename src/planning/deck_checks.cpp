#include "batchelor/planning/deck_checks.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/planning/time_model.hpp"

namespace batchelor {

void check_fixed_step(const Deck& deck, int ranks) {
  const SimulationSettings& settings = deck.simulation;
  if (!settings.stepping.dt || deck.time.max_steps == 0) return;
  Step step{.dt = std::min(*settings.stepping.dt, deck.time.end),
            .substeps = expected_substeps(settings)};
  const double end = deck.time.max_steps
                         ? std::min(deck.time.end, double(*deck.time.max_steps) * step.dt)
                         : deck.time.end;
  Runtime runtime(0, ranks);
  // A scalar that starts just as the run ends takes no step.
  const std::vector<StepLimit> limits = Simulation(runtime, settings)
                                            .expected_survey({}, std::nextafter(end, 0))
                                            .limits(step.substeps);
  // Half of the least limit leaves the other half of the scheme's range to advection.
  step.sound_dt = least_of(limits).adaptive() / 2;
  const std::string fault = fault_of_fixed_step(step, limits);
  if (!fault.empty()) throw InputError("time.dt", fault);
}

std::vector<std::string> foresee_resolution(const Deck& deck) {
  std::vector<std::string> warnings;
  for (const auto& [key, text] : expected_resolution_warnings(deck.simulation.at_finest())) {
    warnings.emplace_back(deck.locate({key, text}).what());
  }
  return warnings;
}

}  // namespace batchelor
