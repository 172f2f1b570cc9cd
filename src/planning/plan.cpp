#include "batchelor/planning/plan.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/io/snapshots.hpp"
#include "batchelor/scalar/initial.hpp"

namespace batchelor {
namespace {

Index count_memory(Simulation& simulation, const OutputSettings& output) {
  std::optional<Statistics> statistics;
  if (output.statistics_interval) statistics.emplace(simulation, output.statistics);
  const Index finest = finest_refine(simulation.scalars());
  for (const Scalar& scalar : simulation.scalars()) count_initial_memory(scalar, finest);
  for (const auto& coupling : simulation.couplings()) coupling->count_peak_memory();
  return simulation.runtime().device().peak_bytes();
}

void measure_files(Simulation& simulation, const OutputSettings& output, Plan& plan) {
  const auto measure = [](const Save& save, ArchiveSize& size) {
    const ArchiveSize here = measure_archive(save);
    size = {here.whole, std::max(size.on_rank, here.on_rank)};
  };
  const Save checkpoint = [&](ArchiveWriter& archive) { simulation.save(archive); };
  measure(checkpoint, plan.checkpoint);
  measure(as_snapshot(checkpoint, {output.snapshot_stride, output.single_precision_snapshots}, {}),
          plan.snapshot);
}

void ask_couplings(Simulation& simulation, Plan& plan) {
  for (const auto& coupling : simulation.couplings()) {
    plan.particle_file_bytes += coupling->particle_file_bytes();
    plan.description += coupling->description();
    std::ranges::move(coupling->input_files(), std::back_inserter(plan.input_files));
  }
}

}  // namespace

// The first rank of each team holds that team's largest boxes.
Plan plan_simulation(const SimulationSettings& settings, int ranks, const OutputSettings& output) {
  const Decomposition decomposition(settings.grid.points, ranks, settings.parallel);
  Plan plan{.ranks = ranks,
            .layout = decomposition.layout(),
            .flow_ranks = decomposition.flow_team().size};
  for (const int rank : std::set{0, decomposition.flow_team().first}) {
    Runtime runtime(rank, ranks);
    Simulation simulation(runtime, settings);
    plan.bytes = std::max(plan.bytes, count_memory(simulation, output));
    measure_files(simulation, output, plan);
    if (rank == 0) {
      plan.cost = simulation.cost();
      ask_couplings(simulation, plan);
    }
    if (rank == decomposition.flow_team().first) {
      plan.cost.flow = simulation.cost().flow;
      plan.cost.long_step.flow = simulation.cost().long_step.flow;
      plan.flow_points = simulation.flow().fft().local_points().volume();
    }
  }
  return plan;
}

double memory_limit(double free, const ParallelSettings& parallel) {
  // The rest is for the work areas of the libraries and of regridding.
  const double usable = 0.95 * free;
  return parallel.memory_gib ? std::min(usable, *parallel.memory_gib * (1 << 30)) : usable;
}

// Uneven blocks make the memory rise and fall with the count, so counts are tried in turn. Most are
// ruled out by a lower bound, without a plan: a rank holds its block of each scalar, and at least
// its share of the flow's twelve arrays of points. If the bound is poor, the search takes longer
// strides.
std::optional<int> fewest_ranks(SimulationSettings settings, Index bytes,
                                const OutputSettings& output) {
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
    if (plan_simulation(settings, ranks, output).bytes <= bytes) return ranks;
    if (++plans == 2 * most_plans) break;
  }
  return std::nullopt;
}

}  // namespace batchelor
