#include "batchelor/app/job.hpp"

#include <fmt/format.h>

#include "batchelor/app/failure.hpp"
#include "batchelor/app/sampling.hpp"
#include "batchelor/io/files.hpp"

namespace batchelor {
namespace {

// The first steps load kernels and open connections.
constexpr Index warm_up_steps = 2;

}  // namespace

bool reached_end(const Clock& clock, const TimeSettings& time) {
  return clock.reached(time.end) || (time.max_steps && clock.step() >= *time.max_steps);
}

Job::Job(const World& world, const Deck& deck, Simulation& simulation, Statistics* statistics,
         Beginning beginning)
    : deck_(deck),
      runtime_(simulation.runtime()),
      simulation_(simulation),
      statistics_(statistics),
      clock_(simulation.clock()),
      directory_(deck.output.directory),
      progress_(deck.time, clock_, world.is_root()),
      watcher_(deck.time, world.is_root() ? directory_.stop_file() : ""),
      beginning_(beginning),
      timing_{.first_step = clock_.step()},
      io_(world) {
  simulation.synchronise();
  const SeriesRow row = measure_row();
  on_root(world, [&] {
    take_over_directory(beginning, row);
    return "";
  });
  if (deck.checkpoint.enabled) {
    checkpoints_.emplace(world, directory_, deck.text, deck.checkpoint.keep,
                         FieldFileOptions{.mpi_hints = deck.checkpoint.mpi_hints});
  }
  if (statistics_ != nullptr && beginning == Beginning::afresh) write_sample();
}

void Job::take_over_directory(Beginning beginning, const SeriesRow& row) {
  if (beginning == Beginning::afresh) {
    std::filesystem::create_directories(directory_.root());
    directory_.remove_results();
    write_text(directory_.deck(), deck_.text);
  }
  // A row that is there only because the last job ended on it goes: an unbroken run has none.
  series_.emplace(directory_.series(), row.columns, row_is_regular() ? row.step : row.step - 1);
  if (row_is_regular()) series_->append(row);
  if (beginning == Beginning::resumed) write_text(directory_.deck(), deck_.text);
  directory_.remove_statistics_after(row.step);
  directory_.remove_partial_files();
  if (statistics_ != nullptr) {
    std::filesystem::create_directories(directory_.statistics(row.step).parent_path());
  }
}

JobTiming Job::run() {
  start_timing();
  consult_ranks();
  // A run of no steps saves its initial state.
  if (beginning_ == Beginning::afresh && (finished() || stopping())) write_outputs();
  while (!finished() && !stopping()) {
    if (clock_.step() == timing_.first_step + warm_up_steps) start_timing();
    simulation_.step(deck_.time.end);
    ++timing_.steps;
    consult_ranks();
    write_outputs();
    progress_.update(finished() || stopping());
  }
  const Stopwatch writing;
  io_.drain();
  timing_.output_seconds += writing.seconds();
  timing_.seconds = since_warm_up_.seconds();
  timing_.phases = runtime_.timers().collect();
  timing_.stopped_by = name_of(stop_);
  return timing_;
}

void Job::start_timing() {
  simulation_.synchronise();
  runtime_.timers().collect();
  timing_ = {.first_step = timing_.first_step, .warm_up_steps = timing_.steps};
  since_warm_up_.restart();
}

void Job::write_outputs() {
  const bool row_due = row_is_regular() || finished();
  const std::optional<Retention> checkpoint = checkpoint_due();
  if (!row_due && !sample_due() && !checkpoint) return;
  simulation_.synchronise();  // raises if the solution is not finite, so that none of it is written
  const Stopwatch writing;
  if (row_due) write_row();
  if (sample_due()) write_sample();
  if (checkpoint) write_checkpoint(*checkpoint);
  timing_.output_seconds += writing.seconds();
}

bool Job::sample_due() const {
  const std::optional<double>& interval = deck_.output.statistics_interval;
  return interval && clock_.crossed_multiple_of(*interval);
}

// The ranks' clocks and signals differ, so all go by the one that is furthest on.
void Job::consult_ranks() {
  if (finished()) return;
  std::array seen{double(watcher_.look(writing_seconds_)), since_checkpoint_.seconds()};
  runtime_.courier().all_reduce(seen, Combine::maximum);
  stop_ = StopCause(int(seen[0]));
  wall_checkpoint_due_ = seen[1] >= deck_.checkpoint.wall_interval;
}

std::optional<Retention> Job::checkpoint_due() const {
  const CheckpointSettings& settings = deck_.checkpoint;
  if (!settings.enabled) return {};
  if (finished() || (settings.interval && clock_.crossed_multiple_of(*settings.interval))) {
    return Retention::permanent;
  }
  if (stopping() || wall_checkpoint_due_) return Retention::rolling;
  return {};
}

SeriesRow Job::measure_row() {
  const auto lap = runtime_.timers().time(Phase::diagnostics, simulation_.stream());
  SeriesRow row{clock_.step(), clock_.time(), clock_.dt(), measure_series(simulation_)};
  for (const auto& warning : resolution_warnings(simulation_, row.columns)) {
    if (!under_resolved_.insert(warning.field).second) continue;
    progress_.warn(fmt::format("at step {}, {}", row.step, warning.text));
  }
  return row;
}

void Job::write_row() {
  const SeriesRow row = measure_row();
  if (series_) series_->append(row);
}

void Job::write_sample() {
  const auto lap = runtime_.timers().time(Phase::diagnostics, simulation_.stream());
  io_.submit([path = directory_.statistics(clock_.step()),
              sample = take_sample(simulation_, *statistics_)](const World& world) {
    write_statistics(world, path, sample);
  });
}

void Job::write_checkpoint(Retention retention) {
  const auto lap = runtime_.timers().time(Phase::checkpoint, simulation_.stream());
  const Stopwatch writing;
  // A resumed run cannot make the rows and samples before its checkpoint again.
  if (series_) series_->sync();
  io_.drain();
  checkpoints_.value().write(clock_.step(), retention,
                             [&](ArchiveWriter& archive) { simulation_.save(archive); });
  if (runtime_.rank() == 0) write_text(directory_.checkpointed(), "");
  since_checkpoint_.restart();
  writing_seconds_ = writing.seconds();
  progress_.note(fmt::format("wrote {} in {:.2f} s", directory_.checkpoint(clock_.step()).string(),
                             writing.seconds()));
}

}  // namespace batchelor
