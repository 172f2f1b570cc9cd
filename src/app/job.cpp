#include "batchelor/app/job.hpp"

#include <fmt/format.h>

#include "batchelor/app/failure.hpp"
#include "batchelor/io/files.hpp"

namespace batchelor {
namespace {

// The first steps load kernels and open connections.
constexpr Index warm_up_steps = 2;

}  // namespace

bool reached_end(const Clock& clock, const TimeSettings& time) {
  return clock.reached(time.end) || (time.max_steps && clock.step() >= *time.max_steps);
}

Job::Job(const World& world, const Deck& deck, Runtime& runtime, Simulation& simulation,
         Beginning beginning)
    : deck_(deck),
      runtime_(runtime),
      simulation_(simulation),
      clock_(simulation.clock()),
      directory_(deck.output.directory),
      progress_(deck.time, clock_, world.is_root()),
      timing_{.first_step = clock_.step()} {
  simulation.synchronise();
  const SeriesRow row{clock_.step(), clock_.time(), clock_.dt(), measure_series(simulation)};
  on_root(world, [&] {
    if (beginning == Beginning::afresh) {
      std::filesystem::create_directories(directory_.root());
      directory_.remove_results();
      write_text(directory_.deck(), deck.text);
    }
    // A row that is there only because the last job ended on it goes: an unbroken run has none.
    series_.emplace(directory_.series(), row.columns, row_is_regular() ? row.step : row.step - 1);
    if (row_is_regular()) series_->append(row);
    if (beginning == Beginning::resumed) write_text(directory_.deck(), deck.text);
    directory_.remove_partial_files();
    return "";
  });
  if (deck.checkpoint.enabled) {
    checkpoints_.emplace(world, directory_, deck.text, deck.checkpoint.keep,
                         FieldFileOptions{.mpi_hints = deck.checkpoint.mpi_hints});
  }
}

JobTiming Job::run() {
  start_timing();
  if (finished()) write_outputs();  // a run of no steps saves its initial state
  while (!finished()) {
    if (clock_.step() == timing_.first_step + warm_up_steps) start_timing();
    simulation_.step(deck_.time.end);
    ++timing_.steps;
    write_outputs();
    progress_.update(finished());
  }
  timing_.seconds = since_warm_up_.seconds();
  timing_.phases = runtime_.timers().collect();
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
  if (!row_due && !checkpoint) return;
  simulation_.synchronise();  // raises if the solution is not finite, so that none of it is written
  const Stopwatch writing;
  if (row_due) write_row();
  if (checkpoint) write_checkpoint(*checkpoint);
  timing_.output_seconds += writing.seconds();
}

std::optional<Retention> Job::checkpoint_due() {
  const CheckpointSettings& settings = deck_.checkpoint;
  if (!settings.enabled) return {};
  if (finished() || (settings.interval && clock_.crossed_multiple_of(*settings.interval))) {
    return Retention::permanent;
  }
  // The ranks' clocks differ, so all go by the one that is furthest on.
  std::array waited{since_checkpoint_.seconds()};
  runtime_.courier().all_reduce(waited, Combine::maximum);
  if (waited[0] >= settings.wall_interval) return Retention::rolling;
  return {};
}

void Job::write_row() {
  const auto lap = runtime_.timers().time(Phase::diagnostics, simulation_.stream());
  const SeriesRow row{clock_.step(), clock_.time(), clock_.dt(), measure_series(simulation_)};
  if (series_) series_->append(row);
}

void Job::write_checkpoint(Retention retention) {
  const auto lap = runtime_.timers().time(Phase::checkpoint, simulation_.stream());
  const Stopwatch writing;
  if (series_) series_->sync();  // a resumed run cannot make the rows before its checkpoint again
  checkpoints_.value().write(clock_.step(), retention,
                             [&](ArchiveWriter& archive) { simulation_.save(archive); });
  since_checkpoint_.restart();
  progress_.note(fmt::format("wrote {} in {:.2f} s", directory_.checkpoint(clock_.step()).string(),
                             writing.seconds()));
}

}  // namespace batchelor
