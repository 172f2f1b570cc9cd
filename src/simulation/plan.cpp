#include "batchelor/simulation/plan.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// The plan is the solver itself, built on a device that only counts. The first rank of each team
// holds that team's largest boxes.
Plan plan_simulation(const SimulationSettings& settings, int ranks,
                     const MakeCompanion& make_companion) {
  const Decomposition decomposition(settings.grid.points, ranks, settings.parallel);
  Plan plan{.layout = decomposition.layout(),
            .flow_ranks = decomposition.flow_team().size,
            .ranks = ranks,
            .cells = decomposition.block(0).count};
  Index finest = 1;
  for (const ScalarSettings& scalar : settings.scalars) finest = std::max(finest, scalar.refine);
  for (const int rank : std::set{0, decomposition.flow_team().first}) {
    Runtime runtime(rank, ranks);
    Simulation simulation(runtime, settings);
    const std::shared_ptr<void> companion = make_companion ? make_companion(simulation) : nullptr;
    for (const Scalar& scalar : simulation.scalars()) {
      rehearse_initial(scalar, simulation.scalar_site(), finest);
    }
    if (Tracers* tracers = simulation.tracers()) tracers->rehearse(finest);
    plan.bytes = std::max(plan.bytes, runtime.device().peak_bytes());
    const StageLoad load = simulation.stage_load();
    if (rank == 0) plan.faces = load.faces;
    if (rank == decomposition.flow_team().first) {
      plan.flow = load.flow;
      plan.flow_points = simulation.flow().fft().local_points().volume();
    }
  }
  return plan;
}

// Uneven blocks make the memory rise and fall with the count, so counts are tried in turn. Most are
// ruled out by a lower bound, without a plan: a rank holds its block of each scalar, and at least
// its share of the flow's twelve arrays of points. If the bound is poor, the search takes longer
// strides.
std::optional<int> fewest_ranks(SimulationSettings settings, Index bytes,
                                const MakeCompanion& make_companion) {
  constexpr int most_ranks = 1 << 16;
  constexpr int most_plans = 500;
  settings.parallel.layout.reset();
  const int own = settings.parallel.flow_ranks;
  double per_cell = (own > 0 ? 0 : 12.0) * sizeof(double);
  for (const ScalarSettings& scalar : settings.scalars) {
    per_cell += 2 * std::pow(double(scalar.refine), 3) * double(word_bytes(scalar.precision));
  }
  const double least = per_cell * double(settings.grid.size()) / double(bytes);
  int plans = 0;
  for (int ranks = own + int(std::clamp<double>(least, 1, most_ranks)); ranks < most_ranks;
       ranks += plans < most_plans ? 1 : 1 + ranks / 16) {
    try {
      const Index cells =
          Decomposition(settings.grid.points, ranks, settings.parallel).block(0).volume();
      if (per_cell * double(cells) > double(bytes)) continue;
    } catch (const InputError&) {
      continue;  // no layout has that many ranks
    }
    if (plan_simulation(settings, ranks, make_companion).bytes <= bytes) return ranks;
    if (++plans == 2 * most_plans) break;
  }
  return std::nullopt;
}

}  // namespace batchelor
