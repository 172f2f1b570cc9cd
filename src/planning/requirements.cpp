#include "batchelor/planning/requirements.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "batchelor/planning/summary.hpp"

namespace batchelor {
namespace {

constexpr double most_bytes = 0x1p61;

// Groups with the same interval share their files.
Index statistics_bytes(const Deck& deck, const Plan& plan, std::optional<double> steps) {
  constexpr double bytes_of_empty_file = 2500;
  constexpr double bytes_of_number_in_text = 23.5;
  double bytes = 0;
  std::set<double> intervals;
  for (const auto& [group, interval] : deck.output.group_intervals()) {
    bytes += (multiples_passed(deck, interval, steps) + 1) *
             (double(plan.samples.at(group).file_bytes) +
              (intervals.insert(interval).second ? bytes_of_empty_file : 0));
  }
  const auto columns = double(deck.output.probes.size() * (3 + deck.simulation.scalars.size()));
  if (columns > 0) bytes += steps.value_or(0) * (columns + 2) * bytes_of_number_in_text;
  return Index(std::min(bytes, most_bytes));
}

// A run from time zero keeps a checkpoint at each interval. When the one at its end is written, or
// another that is passing, `keep` older ones are still there.
Index field_bytes(const Deck& deck, const Plan& plan) {
  const auto multiples = [&](std::optional<double> interval) {
    return multiples_passed(deck, interval, {});
  };
  double bytes = 0;
  if (deck.checkpoint.enabled) {
    bytes += (multiples(deck.checkpoint.interval) + double(deck.checkpoint.keep) + 1) *
             double(plan.checkpoint.whole);
  }
  if (deck.output.snapshot_interval) {
    bytes += (multiples(deck.output.snapshot_interval) + 1) * double(plan.snapshot.whole);
  }
  if (deck.output.tracer_interval) {
    bytes += (multiples(deck.output.tracer_interval) + 1) * double(plan.particle_file_bytes);
  }
  return Index(std::min(bytes, most_bytes));
}

Index usable_bytes(const SimulationSettings& settings, const Machine& machine) {
  if (!settings.any_adapts()) return Index(machine.memory_bytes);
  return std::max<Index>(1, Index(memory_limit(machine.memory_bytes, settings.parallel)));
}

}  // namespace

Requirements find_requirements(const Deck& deck, int ranks, const Machine& machine) {
  Requirements needs{plan_simulation(deck.simulation, ranks, deck.output)};
  if (deck.checkpoint.host_copy != HostCopyChoice::never) {
    if (deck.output.snapshot_interval) needs.host_bytes = needs.plan.snapshot.on_rank;
    if (deck.checkpoint.enabled) needs.host_bytes = needs.plan.checkpoint.on_rank;
  }
  needs.expected = find_expectations(deck, needs.plan, machine);
  needs.statistics_bytes = statistics_bytes(deck, needs.plan, needs.expected.steps);
  needs.disk_bytes = field_bytes(deck, needs.plan) + needs.statistics_bytes;
  const Index usable = usable_bytes(deck.simulation, machine);
  needs.fits = needs.plan.bytes <= usable;
  needs.fewest_ranks = fewest_ranks(deck.simulation, usable, deck.output);
  needs.seconds_per_step = expected_step_seconds(deck.simulation, needs.plan, machine);
  return needs;
}

void check_memory(const World& world, const SimulationSettings& settings, const Plan& plan,
                  Index available_bytes) {
  std::array least{double(available_bytes)};
  world.all_reduce(least, Combine::minimum);
  if (double(plan.bytes) <= least[0]) return;

  // A scalar holds two words a point, so from refine 2 on it outweighs the flow.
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
                               describe_bytes(plan.bytes), describe_bytes(Index(least[0])),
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
    return fewest_ranks(settings, usable_bytes(settings, machine), deck.output);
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
