#include "batchelor/planning/file_model.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace batchelor {
namespace {

constexpr double most_bytes = 0x1p61;
// These are assumed, in bytes a second. A file system gains less from each further rank.
constexpr double write_bandwidth_of_one_rank = 1e9;
constexpr double growth_with_ranks = 2.0 / 3;
constexpr double host_copy_bandwidth = 2.5e10;

// How many multiples of the interval a run of that many steps passes after time zero.
double multiples_passed(const Deck& deck, std::optional<double> interval,
                        std::optional<double> steps) {
  const double count = interval ? Clock::multiples(*interval, deck.time.end) : 0;
  return std::min(
      {count, steps.value_or(count), deck.time.max_steps ? double(*deck.time.max_steps) : count});
}

// The same, with the one at time zero.
double files_at(const Deck& deck, std::optional<double> interval, std::optional<double> steps) {
  return interval ? multiples_passed(deck, interval, steps) + 1 : 0;
}

double particle_bytes(const Deck& deck, const Plan& plan, std::optional<double> steps) {
  const double files = deck.output.automatic_paths
                           ? automatic_samples(steps.value_or(0))
                           : files_at(deck, deck.output.tracer_interval, steps);
  return files * double(plan.particle_file_bytes);
}

}  // namespace

// Groups with the same interval share their files.
Index statistics_bytes(const Deck& deck, const Plan& plan, std::optional<double> steps) {
  constexpr double bytes_of_empty_file = 2500;
  constexpr double bytes_of_number_in_text = 23.5;
  double bytes = 0;
  std::set<double> intervals;
  for (const auto& [group, interval] : deck.output.group_intervals()) {
    bytes += files_at(deck, interval, steps) *
             (double(plan.samples.at(group).file_bytes) +
              (intervals.insert(interval).second ? bytes_of_empty_file : 0));
  }
  if (const std::vector<std::string> groups = deck.output.automatic_groups(); !groups.empty()) {
    double sample = bytes_of_empty_file;
    for (const std::string& group : groups) sample += double(plan.samples.at(group).file_bytes);
    bytes += automatic_samples(steps.value_or(0)) * sample;
  }
  const auto columns = double(deck.output.probes.size() * (3 + deck.simulation.scalars.size()));
  if (columns > 0) bytes += steps.value_or(0) * (columns + 2) * bytes_of_number_in_text;
  return Index(std::min(bytes, most_bytes));
}

// A run keeps a checkpoint at each interval. When the one at its end is written, or another that is
// passing, `keep` older ones are still there. The steps are only an estimate, so they do not limit
// the number of files at intervals.
Index field_bytes(const Deck& deck, const Plan& plan, std::optional<double> steps) {
  double bytes = files_at(deck, deck.output.snapshot_interval, {}) * double(plan.snapshot.whole) +
                 particle_bytes(deck, plan, steps);
  if (deck.checkpoint.enabled) {
    bytes +=
        (multiples_passed(deck, deck.checkpoint.interval, {}) + double(deck.checkpoint.keep) + 1) *
        double(plan.checkpoint.whole);
  }
  return Index(std::min(bytes, most_bytes));
}

double write_bandwidth(const Machine& machine, int ranks) {
  return machine.write_bandwidth.value_or(write_bandwidth_of_one_rank *
                                          std::pow(ranks, growth_with_ranks));
}

// The run stalls while its fields are copied to the host, and they are then written beside the
// steps, unless the file system cannot keep up. It waits for the whole of the last checkpoint.
double file_seconds(const Deck& deck, const Plan& plan, const Machine& machine, double steps,
                    double busy_seconds) {
  const CheckpointSettings& settings = deck.checkpoint;
  const double rate = write_bandwidth(machine, plan.ranks);
  const double snapshots = files_at(deck, deck.output.snapshot_interval, steps);
  const double before_last =
      settings.enabled ? std::min(std::max(steps - 1, 0.0),
                                  std::max(multiples_passed(deck, settings.interval, steps),
                                           std::floor(busy_seconds / settings.wall_interval)))
                       : 0;
  const auto of_fields = [&](Index ArchiveSize::* size) {
    return before_last * double(plan.checkpoint.*size) + snapshots * double(plan.snapshot.*size);
  };
  const double stalled = settings.host_copy == HostCopyChoice::never
                             ? of_fields(&ArchiveSize::whole) / rate
                             : of_fields(&ArchiveSize::on_rank) / host_copy_bandwidth;
  const double writing = (of_fields(&ArchiveSize::whole) + particle_bytes(deck, plan, steps) +
                          double(statistics_bytes(deck, plan, steps))) /
                         rate;
  return std::max(stalled, writing - busy_seconds) +
         (settings.enabled ? double(plan.checkpoint.whole) / rate : 0);
}

}  // namespace batchelor
