#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "batchelor/app/progress.hpp"
#include "batchelor/app/stopping.hpp"
#include "batchelor/app/stopwatch.hpp"
#include "batchelor/deck/deck.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/io/checkpoints.hpp"
#include "batchelor/io/io_thread.hpp"
#include "batchelor/io/series_file.hpp"
#include "batchelor/io/timing_file.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

bool reached_end(const Clock& clock, const TimeSettings& time);

enum class Beginning : std::uint8_t { afresh, resumed };

// The steps that one launch of the program takes, and what it writes of them. Collective.
class Job {
 public:
  // Takes over the output directory. Starting afresh removes the results in it. `statistics` is
  // null if the deck asks for none.
  Job(const World& world, const Deck& deck, Simulation& simulation, Statistics* statistics,
      Beginning beginning);

  JobTiming run();

 private:
  bool finished() const { return reached_end(clock_, deck_.time); }
  bool row_is_regular() const { return clock_.step() % deck_.output.series_every == 0; }
  bool sample_due() const;
  bool stopping() const { return stop_ != StopCause::none; }
  void consult_ranks();
  std::optional<Retention> checkpoint_due() const;

  SeriesRow measure_row();
  void take_over_directory(Beginning beginning, const SeriesRow& row);
  void start_timing();
  void write_outputs();
  void write_row();
  void write_sample();
  void write_checkpoint(Retention retention);

  const Deck& deck_;
  Runtime& runtime_;
  Simulation& simulation_;
  Statistics* statistics_;
  const Clock& clock_;
  OutputDirectory directory_;
  std::optional<SeriesFile> series_;  // on the root
  std::optional<Checkpoints> checkpoints_;
  Progress progress_;
  std::set<std::string> under_resolved_;  // the fields that have been warned of
  StopWatcher watcher_;
  StopCause stop_ = StopCause::none;  // this and the next are as all ranks have agreed
  bool wall_checkpoint_due_ = false;
  Beginning beginning_;
  double writing_seconds_ = 0;
  Stopwatch since_checkpoint_;
  Stopwatch since_warm_up_;
  JobTiming timing_;
  IoThread io_;
};

}  // namespace batchelor
