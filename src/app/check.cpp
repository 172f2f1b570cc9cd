#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "batchelor/app/commands.hpp"
#include "batchelor/app/preflight.hpp"
#include "batchelor/app/sampling.hpp"
#include "batchelor/deck/deck.hpp"

namespace batchelor {
namespace {

std::string plan_as_json(const SimulationSettings& settings, const Plan& plan, int ranks) {
  using Json = nlohmann::ordered_json;
  Json scalars = Json::object();
  for (const ScalarSettings& scalar : settings.scalars) {
    scalars[scalar.name] = settings.grid.refined(scalar.refine).points;
  }
  const Json report{
      {"ranks", ranks},
      {"layout", plan.layout},
      {"flow_ranks", settings.parallel.flow_ranks},
      {"points", {{"flow", settings.grid.points}, {"scalars", scalars}}},
      {"device_bytes", plan.bytes},
  };
  return report.dump(2);
}

}  // namespace

void check_command(const World& world, const CheckOptions& options) {
  const Deck deck = read_deck(options.deck, options.overrides);
  Plan plan;
  try {
    plan = plan_run(deck, options.ranks);
    check_input_files(world, deck.simulation);
  } catch (const InputError& error) {
    throw deck.locate(error);
  }
  if (!world.is_root()) return;
  if (options.json) {
    fmt::print("{}\n", plan_as_json(deck.simulation, plan, options.ranks));
  } else {
    fmt::print("{} is valid\n{}output     {}\n", options.deck,
               describe_plan(deck.simulation, plan, options.ranks), deck.output.directory.string());
  }
}

}  // namespace batchelor
