#include "batchelor/app/forecast.hpp"

#include <algorithm>

#include "batchelor/app/file_output.hpp"
#include "batchelor/app/sampling.hpp"
#include "batchelor/simulation/clock.hpp"
#include "batchelor/simulation/grid_control.hpp"

namespace batchelor {
namespace {

// A run from time zero keeps a checkpoint at each interval. When the one at its end is written, or
// another that is passing, `keep` older ones are still there.
Index disk_bytes(const Deck& deck, Index checkpoint, Index snapshot) {
  const auto multiples = [&](const std::optional<double>& interval) {
    const double count = interval ? Clock::multiples(*interval, deck.time.end) : 0;
    return deck.time.max_steps ? std::min(count, double(*deck.time.max_steps)) : count;
  };
  double bytes = 0;
  if (deck.checkpoint.enabled) {
    bytes += (multiples(deck.checkpoint.interval) + double(deck.checkpoint.keep) + 1) *
             double(checkpoint);
  }
  if (deck.output.snapshot_interval) {
    bytes += (multiples(deck.output.snapshot_interval) + 1) * double(snapshot);
  }
  if (deck.output.tracer_interval) {
    bytes +=
        (multiples(deck.output.tracer_interval) + 1) * double(tracer_file_bytes(deck.simulation));
  }
  return Index(std::min(bytes, 0x1p62));
}

Index usable_bytes(const SimulationSettings& settings, const Machine& machine) {
  if (!settings.any_adapts()) return Index(machine.memory_bytes);
  return std::max<Index>(1, Index(memory_limit(machine.memory_bytes, settings.parallel)));
}

}  // namespace

Forecast forecast_run(const Deck& deck, int ranks, const Machine& machine) {
  Forecast forecast{plan_run(deck, ranks)};
  if (deck.checkpoint.host_copy != HostCopyChoice::never) {
    forecast.host_bytes = host_copy_bytes(deck, deck.simulation, ranks);
  }
  SimulationSettings whole = deck.simulation;
  whole.parallel = {};
  forecast.checkpoint_bytes = checkpoint_bytes(whole, 1);
  forecast.disk_bytes =
      disk_bytes(deck, forecast.checkpoint_bytes, snapshot_bytes(whole, 1, deck.output));
  const Index usable = usable_bytes(deck.simulation, machine);
  forecast.fits = forecast.plan.bytes <= usable;
  forecast.fewest_ranks = fewest_ranks(deck.simulation, usable, statistics_of(deck));
  forecast.seconds_per_step = expected_step_seconds(deck.simulation, forecast.plan, machine);
  return forecast;
}

std::vector<SizeRow> tabulate_sizes(const Deck& deck, const Machine& machine) {
  SimulationSettings settings = deck.simulation;
  Index finest = 1;
  for (const ScalarSettings& scalar : settings.scalars) finest = std::max(finest, scalar.refine);
  const auto fewest = [&](Precision precision) {
    for (ScalarSettings& scalar : settings.scalars) scalar.precision = precision;
    return fewest_ranks(settings, usable_bytes(settings, machine), statistics_of(deck));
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
