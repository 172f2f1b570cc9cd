#include "batchelor/planning/plan.hpp"

#include <algorithm>
#include <set>

#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/flow/transform_choice.hpp"
#include "batchelor/io/fields/snapshots.hpp"
#include "batchelor/planning/expected_grids.hpp"
#include "batchelor/scalar/initial.hpp"

namespace batchelor {
namespace {

// A random field is drawn on the flow's grid, and a copy comes from its original's. If a grid
// adapts, the two may differ when the copy is made, although they are the same in the plan.
Index source_refine(const ScalarSettings& scalar, const std::vector<ScalarSettings>& scalars) {
  const auto* copy = std::get_if<scalar_initial::Copy>(&scalar.initial);
  if (copy == nullptr) return 1;
  const ScalarSettings& original = *std::ranges::find(scalars, copy->of, &ScalarSettings::name);
  const bool may_differ = original.adaptation || scalar.adaptation;
  return may_differ && original.refine == scalar.refine ? 1 : original.refine;
}

// Scalars that start in the same way on the same grid need the same memory to do so.
void count_initial_conditions(Simulation& simulation) {
  std::set<Index3> counted;
  for (const Scalar& scalar : simulation.scalars()) {
    const ScalarSettings& settings = scalar.settings();
    const Index source = source_refine(settings, simulation.settings().scalars);
    if (counted.insert({Index(settings.initial.index()), source, settings.refine}).second) {
      count_initial_memory(scalar, source);
    }
  }
}

Index count_memory(Simulation& simulation, const OutputSettings& output, Plan& plan) {
  std::optional<Statistics> statistics;
  const std::vector<std::string> groups = output.sampled_groups();
  if (!groups.empty()) statistics.emplace(simulation, groups, output.sampling);
  for (const std::string& group : groups) plan.samples.emplace(group, statistics->cost(group));
  count_initial_conditions(simulation);
  simulation.particles().count_peak_memory();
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

}  // namespace

// The first rank of each team holds that team's largest boxes.
Plan plan_simulation(const SimulationSettings& settings, int ranks, const OutputSettings& output) {
  const Decomposition decomposition(settings.grid.points, ranks, settings.parallel);
  Plan plan{.ranks = ranks,
            .layout = decomposition.layout(),
            .flow_ranks = decomposition.flow_team().size};
  if (output.has_default_groups && std::ranges::count(output.sampled_groups(), "pdfs") == 0)
    plan.description = "statistics leave out the pdfs, which would not fit in memory\n";
  for (const int rank : std::set{0, decomposition.flow_team().first}) {
    Runtime runtime(rank, ranks);
    Simulation simulation(runtime, settings);
    plan.bytes = std::max(plan.bytes, count_memory(simulation, output, plan));
    measure_files(simulation, output, plan);
    if (rank == 0) {
      plan.cost = simulation.cost();
      plan.description += simulation.description();
      plan.particle_file_bytes = simulation.particles().file_bytes();
      plan.input_files = simulation.particles().input_files();
      for (const Scalar& scalar : simulation.scalars())
        plan.scalar_points += scalar.block().volume();
    }
    if (rank == decomposition.flow_team().first) {
      plan.cost.flow = simulation.cost().flow;
      plan.cost.long_step.flow = simulation.cost().long_step.flow;
      const Pencils& pencils = simulation.flow().site().pencils;
      plan.flow_layout = {1, pencils.columns(), pencils.rows()};
      plan.flow_points = simulation.flow().fft().local_points().volume();
    }
  }
  return plan;
}

void economise(Deck& deck, int ranks, Index bytes) {
  SimulationSettings trial = with_expected_grids(deck.simulation);
  const TransformChoice given = trial.parallel.transforms;
  std::vector choices{given};
  if (given == TransformChoice::automatic) choices.push_back(TransformChoice::library);
  for (const TransformChoice transforms : choices) {
    trial.parallel.transforms = transforms;
    for (const OutputSettings& output : {deck.output, deck.output.lean()}) {
      if (plan_simulation(trial, ranks, output).bytes > bytes) continue;
      deck.output = output;
      deck.simulation.parallel.transforms = transforms;
      deck.simulation.spares_memory = transforms != given;
      return;
    }
  }
}

std::set<int> planned_peers(const SimulationSettings& settings, int rank, int ranks,
                            const OutputSettings& output) {
  Runtime runtime(rank, ranks);
  Simulation simulation(runtime, settings);
  Plan unused;
  count_memory(simulation, output, unused);
  return runtime.comm().peers();
}

double memory_limit(double free, const ParallelSettings& parallel) {
  // The rest is for the work areas of the libraries and of regridding.
  const double usable = 0.95 * free;
  return parallel.memory_gib ? std::min(usable, *parallel.memory_gib * (1 << 30)) : usable;
}

Index usable_bytes(const SimulationSettings& settings, double free) {
  if (!settings.any_adapts()) return Index(free);
  return std::max<Index>(1, Index(memory_limit(free, settings.parallel)));
}

}  // namespace batchelor
