#include "batchelor/app/sampling.hpp"

namespace batchelor {

namespace {

MakeCompanion statistics_in(const std::vector<std::string>& groups) {
  return
      [groups](Simulation& simulation) { return std::make_shared<Statistics>(simulation, groups); };
}

}  // namespace

MakeCompanion statistics_of(const Deck& deck) {
  return deck.output.statistics_interval ? statistics_in(deck.output.statistics) : nullptr;
}

Plan plan_with_statistics(const SimulationSettings& settings,
                          const std::vector<std::string>& groups, int ranks) {
  return plan_simulation(settings, ranks, statistics_in(groups));
}

Plan plan_run(const Deck& deck, int ranks) {
  return plan_simulation(deck.simulation, ranks, statistics_of(deck));
}

Sample make_sample(Simulation& simulation, std::vector<Dataset> datasets) {
  Sample sample{.step = simulation.clock().step(),
                .time = simulation.clock().time(),
                .length = simulation.flow().site().grid.length,
                .viscosity = simulation.flow().settings().viscosity,
                .datasets = std::move(datasets)};
  for (const Scalar& scalar : simulation.scalars()) {
    if (scalar.started()) sample.scalars.push_back(scalar.settings());
  }
  return sample;
}

}  // namespace batchelor
