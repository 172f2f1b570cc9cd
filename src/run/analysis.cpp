#include "batchelor/run/analysis.hpp"

#include <fmt/format.h>

#include "batchelor/comm/log.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/io/fields/checkpoints.hpp"
#include "batchelor/io/fields/stored_fields.hpp"
#include "batchelor/planning/requirements.hpp"
#include "batchelor/planning/summary.hpp"
#include "batchelor/run/file_output.hpp"
#include "batchelor/run/lost_energy.hpp"

namespace batchelor {
namespace {

namespace fs = std::filesystem;

// A relative loss of energy above this draws a warning. It is far above the loss from rounding the
// velocity to single precision.
constexpr double noticeable_energy_loss = 1e-10;

// The last bits of a sum depend on the layout, so the run's own layout is used if it suits this
// number of ranks.
ParallelSettings layout_like(const SimulationSettings& run, int ranks) {
  const ParallelSettings same{.layout = run.parallel.layout,
                              .flow_layout = run.parallel.flow_layout,
                              .link = run.parallel.link,
                              .flow_ranks = run.parallel.flow_ranks};
  try {
    const Decomposition trial(run.grid.points, ranks, same);
  } catch (const InputError&) {
    return {};
  }
  return same;
}

SimulationSettings settings_of_checkpoint(FieldFileReader& file, SimulationSettings settings,
                                          int ranks) {
  settings.couplings.tracers.reset();
  settings.couplings.particles.clear();
  for (ScalarSettings& scalar : settings.scalars) {
    scalar.refine = stored_refine(file, scalar);
    scalar.initial = {};  // the deck's initial condition might not fit the stored grid
  }
  settings.parallel = layout_like(settings, ranks);
  return settings;
}

// The file says which fields there are, and the run's deck says which modes they have and
// which are buoyant.
SimulationSettings settings_of_snapshot(FieldFileReader& file, const SimulationSettings& run) {
  SimulationSettings settings = describe_stored_fields(file);
  settings.flow.dealias = run.flow.dealias;
  for (ScalarSettings& scalar : settings.scalars) {
    const auto own = std::ranges::find(run.scalars, scalar.name, &ScalarSettings::name);
    if (own == run.scalars.end()) continue;
    scalar.buoyancy = own->buoyancy;
    if (!own->traits().holds_modes || scalar.refine != 1) continue;
    scalar.scheme = own->scheme;
    scalar.radiation = own->radiation;
  }
  return settings;
}

void check_target(const fs::path& target, const AnalyzeOptions& options) {
  for (const fs::path& directory : {fs::path(options.output), target.parent_path()}) {
    const std::string why = why_unusable_directory(directory, true);
    if (!why.empty()) throw InputError("--output: " + why);
  }
  if (!fs::exists(target)) return;
  if (fs::equivalent(target, options.file)) {
    throw InputError(fmt::format("--output: the statistics would replace {}", options.file));
  }
  if (!options.overwrite) {
    throw InputError(
        fmt::format("{} exists. Choose another directory, or give --overwrite", target.string()));
  }
}

// Returns the rules to try, in order. All but the last are taken only if they keep the whole
// velocity, which is how the rule of a snapshot with no deck is found.
std::vector<Dealias> rules_to_try(FieldFileReader& file, const AnalyzeOptions& options,
                                  const Deck& run) {
  if (options.dealias || !run.text.empty() || !file.has_attribute("/", "code_version"))
    return {options.dealias.value_or(run.simulation.flow.dealias)};
  return {Dealias::two_thirds, Dealias::phase_shift, Dealias::two_thirds};
}

std::vector<std::string> chosen_groups(const AnalyzeOptions& options, bool has_tiles) {
  if (options.statistics == default_statistics_groups())
    return default_statistics_groups(has_tiles);
  try {
    return choose_statistics(options.statistics, "", has_tiles);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--statistics: {}", error.what()));
  }
}

}  // namespace

void analyze_file(const World& world, const AnalyzeOptions& options) {
  chosen_groups(options, false);  // A misspelt group is reported before any file is opened.
  FieldFileReader file(world, options.file, "");
  if (file.is_checkpoint() && options.dealias)
    file.refuse("--dealias does not apply to a checkpoint, which has its own");
  if (file.has_attribute("/", "partial"))
    file.refuse("it was extracted from a part of the domain, and statistics need the whole");
  const std::string deck = deck_of(file);
  const Deck run = deck.empty() ? Deck{} : parse_deck(deck, options.file + " (deck)");
  SimulationSettings settings = file.is_checkpoint()
                                    ? settings_of_checkpoint(file, run.simulation, world.size())
                                    : settings_of_snapshot(file, run.simulation);
  const Index step = file.read_integer("/", "step");
  const double time = file.read_real("/", "time");
  if (step < 0) file.refuse("attribute 'step' of / must be at least 0");
  const fs::path target = OutputDirectory(options.output).statistics(step);
  on_root(world, [&] {
    check_target(target, options);
    return "";
  });

  const std::vector<std::string> groups = chosen_groups(options, settings.has_tiles());
  StatisticsSettings sampling = run.output.sampling;
  sampling.max_order = options.max_order.value_or(sampling.max_order);
  Runtime runtime(world, options.device, settings.parallel);
  for (const std::string& warning : runtime.warnings()) warn(world, warning);
  const std::vector<Dealias> rules = rules_to_try(file, options, run);
  for (const Dealias& rule : rules) {
    settings.flow.dealias = rule;
    const Plan plan =
        plan_simulation(settings, world.size(),
                        {.statistics_interval = 1, .statistics = groups, .sampling = sampling});
    check_memory(world, settings, plan, runtime.available_bytes());
    Simulation simulation(runtime, settings);
    Statistics statistics(simulation, groups, sampling);
    if (file.is_checkpoint()) {
      simulation.restore(file);
    } else {
      simulation.initialise(field_file_opener(world, settings.grid.length));
    }
    simulation.synchronise();
    const LostEnergy& lost = simulation.flow().lost_energy();
    if (lost.to_truncation > noticeable_energy_loss && &rule != &rules.back()) continue;
    const std::string loss = describe_lost_energy(lost, noticeable_energy_loss, "--dealias");
    if (!loss.empty()) warn(world, "the statistics leave out " + loss);
    say(world, heading(settings, runtime, plan));

    Sample sample = make_sample(simulation, statistics.sample());
    sample.step = step;  // the clock of a plain file's simulation stands at zero
    sample.time = time;
    sample.deck = deck;
    if (world.is_root()) fs::create_directories(target.parent_path());
    world.barrier();
    write_statistics(world, target, sample);
    return say(world, fmt::format("wrote {}\n", target.string()));
  }
}

}  // namespace batchelor
