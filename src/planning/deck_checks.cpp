#include "batchelor/planning/deck_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>
#include <set>

#include "batchelor/comm/log.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/deck/spelling.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/planning/time_model.hpp"
#include "batchelor/planning/turbulence_model.hpp"

namespace batchelor {
namespace {

std::set<std::string> names_in_formulas(const SimulationSettings& settings) {
  std::set<std::string> names;
  const auto add = [&](const Formula& formula) {
    static const std::regex name(R"(\b[A-Za-z_]\w*)");
    names.insert(std::sregex_token_iterator(formula.text.begin(), formula.text.end(), name), {});
  };
  if (const auto* initial = std::get_if<flow_initial::Formulas>(&settings.flow.initial))
    std::ranges::for_each(initial->components, add);
  if (settings.couplings.body_force) std::ranges::for_each(*settings.couplings.body_force, add);
  for (const ScalarSettings& scalar : settings.scalars) {
    if (scalar.source) add(*scalar.source);
    if (const auto* initial = std::get_if<Formula>(&scalar.initial)) add(*initial);
  }
  return names;
}

}  // namespace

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

// A deck may keep a constant for formulas that it has switched off, but an override is meant to
// act.
void check_constants(const World& world, const Deck& deck) {
  const std::string table = "constants.";
  const std::set<std::string> names = names_in_formulas(deck.simulation);
  std::vector<std::string> used;
  std::vector<std::string> unused;
  for (const auto& [key, words] : deck.vocabulary) {
    if (!key.starts_with(table)) continue;
    const std::string name = key.substr(table.size());
    (names.contains(name) ? used : unused).push_back(name);
  }
  for (const std::string& name : unused) {
    const std::string nearest = used.empty() ? "" : deck::nearest(name, used);
    const InputError error(
        table + name,
        "no formula uses this constant" +
            (used.empty() ? "" : fmt::format("; the nearest that one does use is `{}`", nearest)));
    const std::string located = deck.locate(error).what();
    if (located.starts_with("--set") || deck::same_but_for_case(name, nearest))
      throw InputError(error);
    warn(world, located);
  }
}

void warn_of_late_starts(const World& world, const Deck& deck) {
  const std::optional<double> dt = deck.simulation.stepping.dt;
  const auto check = [&](const std::string& table, double start) {
    if (!dt || start >= deck.time.end) return;
    const double actual = std::min(deck.time.end, *dt * std::ceil(start / *dt - 1e-6));
    if (actual - start <= 0.01 * (deck.time.end - start)) return;
    const std::string cause = fmt::format(
        "falls between two fixed steps, so the start will be at {:.6g}. Choose a time.dt that "
        "divides it, or none",
        actual);
    warn(world, deck.locate({table + ".start_time", cause}).what());
  };
  for (const ScalarSettings& scalar : deck.simulation.scalars)
    check("scalars." + scalar.name, scalar.start_time);
  for (const ParticleSettings& kind : deck.simulation.couplings.all_particles())
    check(kind.key(), kind.start_time);
}

std::vector<std::string> foresee_resolution(const Deck& deck) {
  std::vector<std::string> warnings;
  for (const auto& [key, text] : expected_resolution_warnings(deck.simulation.at_finest())) {
    warnings.emplace_back(deck.locate({key, text}).what());
  }
  // The estimate is rough, so this leaves a margin above the 2% by which a run is judged.
  constexpr double most_unresolved_work = 0.025;
  if (const double share = expected_unresolved_work(deck.simulation);
      share > most_unresolved_work) {
    const std::string cause = fmt::format(
        "the flow will be under-resolved: its grid will leave out work of buoyancy that is about "
        "{:.1g} of the dissipation; {:.2g} times the points along each axis would do",
        share, std::sqrt(2 * share / most_unresolved_work));
    warnings.emplace_back(deck.locate({"grid.points", cause}).what());
  }
  return warnings;
}

}  // namespace batchelor
