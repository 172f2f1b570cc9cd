#include "batchelor/planning/requirements.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "batchelor/planning/file_model.hpp"
#include "batchelor/planning/summary.hpp"

namespace batchelor {
namespace {

// A run that does not fit on the ranks that were planned can only be made on others.
Expectations expect_where_it_fits(Deck deck, const Requirements& needs, const Machine& machine) {
  if (needs.fits) return find_expectations(deck, needs.plan, machine);
  if (!needs.fewest_ranks) {
    Expectations expected = find_expectations(deck, needs.plan, machine);
    expected.cost.reset();
    return expected;
  }
  SimulationSettings& settings = deck.simulation;
  settings.parallel.layout.reset();
  economise(deck, *needs.fewest_ranks, usable_bytes(settings, machine.memory_bytes));
  return find_expectations(deck, plan_simulation(settings, *needs.fewest_ranks, deck.output),
                           machine);
}

}  // namespace

Requirements find_requirements(const Deck& deck, int ranks, const Machine& machine) {
  const Index usable = usable_bytes(deck.simulation, machine.memory_bytes);
  Deck fitted = deck;
  economise(fitted, ranks, usable);
  Requirements needs{fitted.simulation, plan_simulation(fitted.simulation, ranks, fitted.output)};
  needs.fits = needs.plan.bytes <= usable;
  needs.fewest_ranks = fewest_ranks(deck.simulation, usable, deck.output.lean());
  needs.expected = expect_where_it_fits(fitted, needs, machine);
  for (const auto& [name, tiles] : needs.expected.tiles) {
    for (ArchiveSize* size : {&needs.plan.checkpoint, &needs.plan.snapshot})
      *size = {size->whole + tiles.stored_bytes, size->on_rank + tiles.stored_bytes / ranks};
  }
  if (deck.checkpoint.host_copy != HostCopyChoice::never) {
    if (deck.output.snapshot_interval) needs.host_bytes = needs.plan.snapshot.on_rank;
    if (deck.checkpoint.enabled) needs.host_bytes = needs.plan.checkpoint.on_rank;
  }
  needs.statistics_bytes = statistics_bytes(fitted, needs.plan, needs.expected.steps);
  needs.disk_bytes = field_bytes(deck, needs.plan, needs.expected.steps) + needs.statistics_bytes;
  needs.seconds_per_step = expected_step_seconds(needs.settings, needs.plan, machine);
  return needs;
}

void fit_in_memory(const World& world, Deck& deck, Plan& plan, Index available_bytes) {
  const double least = world.combined(double(available_bytes), Combine::minimum);
  economise(deck, world.size(), usable_bytes(deck.simulation, least));
  plan = plan_simulation(deck.simulation, world.size(), deck.output);
}

void check_memory(const World& world, const SimulationSettings& settings, const Plan& plan,
                  Index available_bytes) {
  const double least = world.combined(double(available_bytes), Combine::minimum);
  if (double(plan.bytes) <= least) return;

  // A scalar on a finer grid is taken to outweigh the flow.
  std::string key = "grid.points";
  Grid largest = settings.grid;
  for (const ScalarSettings& scalar : settings.scalars) {
    const Grid grid = settings.grid.refined(scalar.refine);
    if (grid.points[0] <= largest.points[0]) continue;
    key = fmt::format("scalars.{}.refine", scalar.name);
    largest = grid;
  }
  for (const ParticleSettings& kind : settings.couplings.all_particles()) {
    if (kind.count > largest.size()) key = kind.key() + ".count";
  }
  throw InputError(key,
                   fmt::format("the run needs {} of memory on a rank, but only {} is free; its "
                               "largest grid is {}. Use more ranks or fewer points",
                               describe_bytes(plan.bytes), describe_bytes(Index(least)),
                               fmt::join(largest.points, " x ")));
}

std::vector<SizeRow> tabulate_sizes(const Deck& deck, const Machine& machine) {
  SimulationSettings settings = deck.simulation;
  Index finest = 1;
  for (const ScalarSettings& scalar : settings.scalars) finest = std::max(finest, scalar.refine);
  const auto fewest = [&](Precision precision) {
    for (ScalarSettings& scalar : settings.scalars) {
      if (!scalar.traits().holds_modes) scalar.precision = precision;
    }
    return fewest_ranks(settings, usable_bytes(settings, machine.memory_bytes), deck.output.lean());
  };
  std::vector<SizeRow> table;
  for (const Index side : {1024, 2048, 4096, 8192, 16384}) {
    settings.grid.points.fill(2 * ceil_div(side, 2 * finest));
    table.push_back(
        {settings.grid.refined(finest).points, fewest(Precision::fp64), fewest(Precision::fp32)});
  }
  return table;
}

}  // namespace batchelor
