#pragma once

#include <cstdint>
#include <optional>

#include "batchelor/app/progress.hpp"
#include "batchelor/app/stopwatch.hpp"
#include "batchelor/deck/deck.hpp"
#include "batchelor/io/checkpoints.hpp"
#include "batchelor/io/series_file.hpp"
#include "batchelor/io/timing_file.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

bool reached_end(const Clock& clock, const TimeSettings& time);

enum class Beginning : std::uint8_t { afresh, resumed };

// The steps that one launch of the program takes, and what it writes of them. Collective.
class Job {
 public:
  // Takes over the output directory. Starting afresh removes the results in it.
  Job(const World& world, const Deck& deck, Runtime& runtime, Simulation& simulation,
      Beginning beginning);

  JobTiming run();

 private:
  bool finished() const { return reached_end(clock_, deck_.time); }
  bool row_is_regular() const { return clock_.step() % deck_.output.series_every == 0; }
  std::optional<Retention> checkpoint_due();

  void start_timing();
  void write_outputs();
  void write_row();
  void write_checkpoint(Retention retention);

  const Deck& deck_;
  Runtime& runtime_;
  Simulation& simulation_;
  const Clock& clock_;
  OutputDirectory directory_;
  std::optional<SeriesFile> series_;  // on the root
  std::optional<Checkpoints> checkpoints_;
  Progress progress_;
  Stopwatch since_checkpoint_;
  Stopwatch since_warm_up_;
  JobTiming timing_;
};

}  // namespace batchelor
