#include "batchelor/simulation/plan.hpp"

#include <algorithm>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// The plan is the solver itself, built on a device that only counts. The first rank of each team
// holds that team's largest boxes.
Plan plan_simulation(const SimulationSettings& settings, int ranks,
                     const MakeCompanion& make_companion) {
  const Decomposition decomposition(settings.grid.points, ranks, settings.parallel);
  Plan plan{decomposition.layout(), decomposition.flow_team().size};
  Index finest = 1;
  for (const ScalarSettings& scalar : settings.scalars) finest = std::max(finest, scalar.refine);
  for (const int rank : {decomposition.scalar_team().first, decomposition.flow_team().first}) {
    Runtime runtime(rank, ranks);
    Simulation simulation(runtime, settings);
    const std::shared_ptr<void> companion = make_companion ? make_companion(simulation) : nullptr;
    for (const Scalar& scalar : simulation.scalars()) {
      rehearse_initial(scalar, simulation.scalar_site(), finest);
    }
    plan.bytes = std::max(plan.bytes, runtime.device().peak_bytes());
  }
  return plan;
}

}  // namespace batchelor
