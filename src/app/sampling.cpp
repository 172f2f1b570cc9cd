#include "batchelor/app/sampling.hpp"

namespace batchelor {

Plan plan_with_statistics(const SimulationSettings& settings,
                          const std::vector<std::string>& groups, int ranks) {
  return plan_simulation(settings, ranks, [&](Simulation& simulation) {
    return std::make_shared<Statistics>(simulation, groups);
  });
}

Plan plan_run(const Deck& deck, int ranks) {
  if (!deck.output.statistics_interval) return plan_simulation(deck.simulation, ranks);
  return plan_with_statistics(deck.simulation, deck.output.statistics, ranks);
}

Sample take_sample(Simulation& simulation, Statistics& statistics) {
  Sample sample{.step = simulation.clock().step(),
                .time = simulation.clock().time(),
                .length = simulation.flow().site().grid.length,
                .viscosity = simulation.flow().settings().viscosity,
                .datasets = statistics.sample()};
  for (const Scalar& scalar : simulation.scalars()) {
    if (scalar.started()) sample.scalars.push_back(scalar.settings());
  }
  return sample;
}

}  // namespace batchelor
