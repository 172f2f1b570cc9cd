#include "batchelor/run/analysis.hpp"

#include <fmt/format.h>

#include "batchelor/comm/log.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/io/checkpoints.hpp"
#include "batchelor/io/stored_fields.hpp"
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
  const ParallelSettings same{.layout = run.parallel.layout, .flow_ranks = run.parallel.flow_ranks};
  try {
    const Decomposition trial(run.grid.points, ranks, same);
  } catch (const InputError&) {
    return {};
  }
  return same;
}

SimulationSettings settings_of(FieldFileReader& file, const AnalyzeOptions& options, int ranks) {
  if (!file.is_checkpoint()) {
    SimulationSettings settings = describe_stored_fields(file);
    settings.flow.dealias = options.dealias.value_or(settings.flow.dealias);
    return settings;
  }
  if (options.dealias) file.refuse("--dealias does not apply to a checkpoint, which has its own");
  SimulationSettings settings = parse_deck(stored_deck(file), options.file + " (deck)").simulation;
  settings.couplings.tracers.reset();
  settings.couplings.particles.clear();
  for (ScalarSettings& scalar : settings.scalars) {
    scalar.refine = stored_refine(file, scalar);
    scalar.initial = {};  // the deck's initial condition might not fit the stored grid
  }
  settings.parallel = layout_like(settings, ranks);
  return settings;
}

// A checkpoint's samples are like those of its run.
StatisticsSettings sampling_of(FieldFileReader& file, const AnalyzeOptions& options) {
  StatisticsSettings sampling;
  if (file.is_checkpoint()) sampling = parse_deck(stored_deck(file), options.file).output.sampling;
  sampling.max_order = options.max_order.value_or(sampling.max_order);
  return sampling;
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

}  // namespace

void analyze_file(const World& world, const AnalyzeOptions& options) {
  FieldFileReader file(world, options.file, "");
  const SimulationSettings settings = settings_of(file, options, world.size());
  const Index step = file.read_integer("/", "step");
  const double time = file.read_real("/", "time");
  if (step < 0) file.refuse("attribute 'step' of / must be at least 0");
  const fs::path target = OutputDirectory(options.output).statistics(step);
  on_root(world, [&] {
    check_target(target, options);
    return "";
  });

  const StatisticsSettings sampling = sampling_of(file, options);
  const Plan plan = plan_simulation(
      settings, world.size(),
      {.statistics_interval = 1, .statistics = options.statistics, .sampling = sampling});
  Runtime runtime(world, options.device, settings.parallel);
  for (const std::string& warning : runtime.warnings()) warn(world, warning);
  check_memory(world, settings, plan, runtime.available_bytes());
  Simulation simulation(runtime, settings);
  Statistics statistics(simulation, options.statistics, sampling);
  if (file.is_checkpoint()) {
    simulation.restore(file);
  } else {
    simulation.initialise(field_file_opener(world, settings.grid.length));
    const std::string lost =
        describe_lost_energy(simulation.flow().lost_energy(), noticeable_energy_loss, "--dealias");
    if (!lost.empty()) warn(world, "the statistics leave out " + lost);
  }
  simulation.synchronise();
  say(world, heading(settings, runtime, plan));

  Sample sample = make_sample(simulation, statistics.sample());
  sample.step = step;  // the clock of a plain file's simulation stands at zero
  sample.time = time;
  if (world.is_root()) fs::create_directories(target.parent_path());
  world.barrier();
  write_statistics(world, target, sample);
  say(world, fmt::format("wrote {}\n", target.string()));
}

}  // namespace batchelor
