#include <fmt/format.h>

#include "batchelor/app/commands.hpp"
#include "batchelor/app/job.hpp"
#include "batchelor/app/log.hpp"
#include "batchelor/app/preflight.hpp"
#include "batchelor/app/sampling.hpp"
#include "batchelor/app/start.hpp"
#include "batchelor/app/trials.hpp"

namespace batchelor {
namespace {

Deck read_deck_of(const RunOptions& options) {
  std::vector<std::string> overrides = options.overrides;
  // Quoted, or a directory named 1600 would be a number.
  if (options.output) overrides.push_back(fmt::format("output.directory={:?}", *options.output));
  Deck deck = read_deck(options.deck, overrides);
  if (options.output) deck.origins["output.directory"] = "--output";
  return deck;
}

struct Resumption {
  std::unique_ptr<FieldFileReader> checkpoint;
  Clock clock;
  std::string report;  // for the log
};

Resumption open_checkpoint(const World& world, const Deck& deck, const std::string& path) {
  Resumption from{std::make_unique<FieldFileReader>(
      world, path, "", FieldFileOptions{.mpi_hints = deck.checkpoint.mpi_hints})};
  const std::vector<DeckChange> changes = check_resumable(deck, *from.checkpoint);
  from.clock.restore(*from.checkpoint);
  from.report = fmt::format("resuming   {}, at step {} and time {:.6g}\n", path, from.clock.step(),
                            from.clock.time());
  for (const DeckChange& change : changes) {
    from.report +=
        fmt::format("changed    {}: {} -> {}\n", change.key, change.before, change.after);
  }
  return from;
}

// Points are those of the scalars that have started, or the flow's if none has.
std::string closing_line(const Deck& deck, const Clock& clock, const JobTiming& timing) {
  const std::string line =
      fmt::format("{} at step {}, time {:.6g}",
                  timing.stopped_by.empty() ? "finished" : "stopped by " + timing.stopped_by,
                  clock.step(), clock.time());
  if (timing.steps == 0) return line + "\n";
  Index points = 0;
  for (const ScalarSettings& scalar : deck.simulation.scalars) {
    if (clock.reached(scalar.start_time))
      points += deck.simulation.grid.refined(scalar.refine).size();
  }
  const double rate = 1 / timing.seconds_per_step();
  return fmt::format("{}: {:.4g} steps/s, {:.3g} {} point-steps/s, {:.2f} s on output\n", line,
                     rate, rate * double(points > 0 ? points : deck.simulation.grid.size()),
                     points > 0 ? "scalar" : "flow", timing.output_seconds);
}

// Nothing is written or removed until the Job is made, and so until all else has been accepted.
Outcome run_deck(const World& world, const Deck& deck, const RunOptions& options) {
  const Plan plan = plan_run(deck, world.size());
  const std::unique_ptr<DirectoryLock> lock = lock_directory(world, deck);
  Resumption from;
  if (const auto path = find_start(world, deck, options.overwrite)) {
    from = open_checkpoint(world, deck, *path);
    if (reached_end(from.clock, deck.time)) {
      say(world, fmt::format("nothing to do: {} has reached the end, at step {} and time {:.6g}\n",
                             deck.output.directory.string(), from.clock.step(), from.clock.time()));
      return Outcome::finished;
    }
  } else {
    check_input_files(world, deck.simulation);
  }

  Runtime runtime(world, options.device, deck.simulation.parallel);
  check_memory(world, deck.simulation, plan, runtime.available_bytes());
  ParallelSettings parallel = deck.simulation.parallel;
  parallel.layout = plan.layout;
  const std::string trial = runtime.device().is_gpu() ? try_at_start(world, runtime, parallel) : "";

  Simulation simulation(runtime, deck.simulation);
  std::unique_ptr<Statistics> statistics;
  if (deck.output.statistics_interval) {
    statistics = std::make_unique<Statistics>(simulation, deck.output.statistics);
  }
  const Beginning beginning = from.checkpoint ? Beginning::resumed : Beginning::afresh;
  if (beginning == Beginning::resumed) {
    simulation.restore(*from.checkpoint);
    from.checkpoint.reset();
  } else {
    simulation.initialise(field_file_opener(world));
  }

  say(world, fmt::format("{}{}output     {}\n{}", heading(deck.simulation, runtime, plan), trial,
                         deck.output.directory.string(), from.report));
  if (lock) lock->claim();
  if (lock && !lock->holds()) {
    warn(world, "this file system has no locks, so nothing keeps other runs out of the directory");
  }
  const JobTiming timing = Job(world, deck, simulation, statistics.get(), beginning).run();
  const bool stopped = !timing.stopped_by.empty();
  if (stopped && !deck.checkpoint.enabled) {
    throw SharedError(fmt::format(
        "stopped by {} at step {} with no checkpoint, because checkpoint.enabled is false",
        timing.stopped_by, simulation.clock().step()));
  }
  write_timing(world, OutputDirectory(deck.output.directory), timing, runtime, deck.simulation,
               plan);
  say(world, closing_line(deck, simulation.clock(), timing));
  return stopped ? Outcome::stopped_early : Outcome::finished;
}

}  // namespace

Outcome run_command(const World& world, const RunOptions& options) {
  catch_stop_signals();
  const Deck deck = read_deck_of(options);
  try {
    return run_deck(world, deck, options);
  } catch (const InputError& error) {
    throw deck.locate(error);
  }
}

}  // namespace batchelor
