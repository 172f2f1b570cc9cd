// Reads the deck's table `output`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "batchelor/deck/keys.hpp"
#include "batchelor/diagnostics/registry.hpp"

namespace batchelor::deck {
namespace {

constexpr size_t max_probes = 1000;
constexpr size_t max_cut_planes = 100;

// Reads a time into `interval`, or else one of two words. Returns whether that is "auto".
bool read_interval(Table& table, const std::string& name, std::optional<double>& interval,
                   bool is_automatic) {
  if (table.has(name) && !table.has_word(name)) {
    table.read(name, interval, positive);
    return false;
  }
  is_automatic = is_automatic && !table.is_stored();  // an older run that names none had none
  table.choose(name, is_automatic, {{"auto", true}, {"none", false}});
  return is_automatic;
}

// Whether the run may keep a rhythm: that of a formula in t, or of sources that couple scalars into
// an oscillator. The steps follow it, so rows that are several steps apart could always meet it at
// the same phases, and their average would be wrong.
bool may_have_rhythm(const SimulationSettings& simulation) {
  const auto reads_time = [](const Formula& formula) { return formula.reads(Operation::time); };
  const auto& force = simulation.couplings.body_force;
  return (force && std::ranges::any_of(*force, reads_time)) ||
         std::ranges::any_of(simulation.scalars, [&](const ScalarSettings& scalar) {
           return scalar.source &&
                  (reads_time(*scalar.source) || scalar.source->scalars.size() > 1);
         });
}

void read_groups(Table& table, const SimulationSettings& simulation, OutputSettings& output) {
  // A deck that names only groups with intervals of their own gets only those.
  output.automatic_statistics =
      read_interval(table, "statistics_interval", output.statistics_interval,
                    table.has("statistics") || !table.has("statistics_intervals"));
  std::vector<std::string> groups = default_statistics_groups();
  if (output.automatic_statistics) groups = {"spectra", "moments", "pdfs", "conditional"};
  if (std::ranges::any_of(simulation.scalars, &ScalarSettings::is_buoyant)) {
    groups.emplace_back("potential_energy");
  }
  if (simulation.has_tiles()) std::erase_if(groups, needs_whole_lines);
  output.has_default_groups = output.automatic_statistics && !table.has("statistics");
  if (table.has_word("statistics")) {
    std::string word;
    table.read("statistics", word);
    if (word != "all") table.refuse("statistics", "expected a list of groups, or \"all\"");
    groups = {word};
  } else {
    table.read("statistics", groups);
  }
  output.statistics = choose_statistics(groups, "output.statistics", simulation.has_tiles());
  Table intervals = table.table("statistics_intervals");
  for (const std::string& group : intervals.names()) {
    if (group == "all") intervals.refuse(group, "output.statistics_interval serves all the groups");
    choose_statistics({group}, intervals.key_of(group), simulation.has_tiles());
    intervals.read(group, output.statistics_intervals[group], positive);
  }
}

std::array<std::vector<double>, 3> read_cut_planes(Table& output, const Grid& grid) {
  Table table = output.table("cut_planes");
  std::array<std::vector<double>, 3> planes;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name(1, "xyz"[axis]);
    const Range box{.low = 0, .high = grid.length.at(axis)};
    if (table.has_number(name)) {
      table.read(name, planes.at(axis).emplace_back(), box);
    } else if (table.has(name)) {
      table.read(name, planes.at(axis), box);
    }
    if (planes.at(axis).size() > max_cut_planes) {
      table.refuse(name, fmt::format("an axis may have at most {} planes", max_cut_planes));
    }
  }
  table.refuse_unknown_keys();
  if (std::ranges::all_of(planes, &std::vector<double>::empty)) {
    output.refuse("cut_planes", "name at least one plane, as in { z = [1.5] }");
  }
  return planes;
}

ConcentrationBins read_bins(Table table) {
  constexpr Range safe{.low = -1e150, .high = 1e150};
  ConcentrationBins bins;
  table.require("from", bins.from, safe);
  table.require("to", bins.to, safe);
  table.read("count", bins.count, {.low = 1, .high = ConcentrationBins::most});
  table.choose("spacing", bins.is_logarithmic, {{"linear", false}, {"log", true}});
  if (bins.is_logarithmic && std::min(bins.from, bins.to) <= 0) {
    table.refuse(bins.from <= 0 ? "from" : "to",
                 "logarithmic bins cannot reach zero; give the least concentration that matters, "
                 "or spacing = \"linear\"");
  }
  if (bins.to <= bins.from)
    table.refuse("to", fmt::format("must be above `from`, which is {}", bins.from));
  if (bins.level(1) - bins.from < 1e-12 * std::abs(bins.from) + 1e-300)
    table.refuse("to", "is so near to `from` that the bins would be lost in round-off");
  return bins;
}

void read_all_bins(Table table, const SimulationSettings& simulation,
                   StatisticsSettings& sampling) {
  for (const std::string& name : table.names()) {
    if (std::ranges::count(simulation.scalars, name, &ScalarSettings::name) == 0) {
      table.refuse(name,
                   "there is no scalar of this name; write `bins.NAME = { from = ..., to = "
                   "... }` for the scalar NAME");
    }
    sampling.bins[name] = read_bins(table.table(name));
  }
}

void read_probes(Table& table, const Grid& grid, std::vector<Real3>& probes) {
  table.read("probes", probes);
  if (probes.size() > max_probes) {
    table.refuse("probes", fmt::format("a deck may have at most {} probes", max_probes));
  }
  std::set<Real3> seen;
  for (const Real3& probe : probes) {
    for (int axis = 0; axis < 3; ++axis) {
      if (probe.at(axis) >= 0 && probe.at(axis) <= grid.length.at(axis)) continue;
      table.refuse("probes",
                   fmt::format("the probe at {} is outside the box, where {} runs from 0 to {}",
                               probe, "xyz"[axis], grid.length.at(axis)));
    }
    if (!seen.insert(probe).second)
      table.refuse("probes", fmt::format("two probes are at {}", probe));
  }
}

}  // namespace

void read_output(Table table, SimulationSettings& simulation, OutputSettings& output) {
  const Grid& grid = simulation.grid;
  std::string directory = output.directory.string();
  table.read("directory", directory);
  output.directory = directory;
  if (may_have_rhythm(simulation)) output.series_every = 1;
  table.read("series_every", output.series_every, positive);
  read_groups(table, simulation, output);
  StatisticsSettings& sampling = output.sampling;
  table.read("max_order", sampling.max_order, {.low = lowest_max_order, .high = highest_max_order});
  table.read("line_stride", sampling.line_stride, {.low = 1, .high = max_points_per_axis});
  read_all_bins(table.table("bins"), simulation, sampling);
  if (table.has_word("cut_planes")) {
    table.choose("cut_planes", sampling.cuts_follow_cloud, {{"middle", false}, {"cloud", true}});
  } else if (table.has("cut_planes")) {
    sampling.cut_planes = read_cut_planes(table, grid);
  }
  if (table.has("cut_stride") && !table.has_word("cut_stride")) {
    table.read("cut_stride", sampling.cut_stride, {.low = 1, .high = max_points_per_axis});
  } else {
    table.read_word("cut_stride", {"auto"});
  }
  if (table.has("probes")) read_probes(table, grid, output.probes);
  table.read("snapshot_interval", output.snapshot_interval, positive);
  table.read("snapshot_stride", output.snapshot_stride, {.low = 1, .high = max_points_per_axis});
  if (output.snapshot_stride > 1 && simulation.has_tiles()) {
    table.refuse("snapshot_stride",
                 "a snapshot holds whole tiles; `batchelor extract` can thin it afterwards");
  }
  table.choose("snapshot_precision", output.single_precision_snapshots,
               {{"double", false}, {"single", true}});
  output.automatic_paths = read_interval(table, "tracer_interval", output.tracer_interval, true) &&
                           !simulation.couplings.all_particles().empty();
  table.read("budgets", simulation.budgets);
}

}  // namespace batchelor::deck

namespace batchelor {

std::map<std::string, double> OutputSettings::group_intervals() const {
  std::map<std::string, double> intervals = statistics_intervals;
  for (const std::string& group : statistics) {
    if (statistics_interval) intervals.emplace(group, *statistics_interval);
  }
  return intervals;
}

std::vector<std::string> OutputSettings::automatic_groups() const {
  std::vector<std::string> groups;
  for (const std::string& group : statistics) {
    if (automatic_statistics && !statistics_intervals.contains(group)) groups.push_back(group);
  }
  return groups;
}

std::vector<std::string> OutputSettings::sampled_groups() const {
  std::vector<std::string> groups = automatic_groups();
  for (const auto& [group, interval] : group_intervals()) groups.push_back(group);
  return groups;
}

OutputSettings OutputSettings::lean() const {
  OutputSettings lean = *this;
  if (has_default_groups) std::erase(lean.statistics, "pdfs");
  return lean;
}

// The nth automatic step, counted from zero, is n (n + 1) / 2.
double automatic_samples(double steps) { return std::floor((std::sqrt(8 * steps + 1) + 1) / 2); }

bool is_automatic_step(Index step) {
  const auto count = Index(automatic_samples(double(step)));
  return count * (count - 1) / 2 == step;
}

}  // namespace batchelor
