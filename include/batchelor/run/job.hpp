#pragma once

#include <optional>
#include <set>
#include <string>

#include "batchelor/adaptation/grid_control.hpp"
#include "batchelor/diagnostics/probes.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/io/text/series_file.hpp"
#include "batchelor/run/file_output.hpp"
#include "batchelor/run/stopping.hpp"

namespace batchelor {

bool reached_end(const Clock& clock, const TimeSettings& time);

// Says where a job's initial state came from.
struct Beginning {
  bool resumed = false;                        // from a checkpoint in its own directory
  std::optional<Origin> origin;                // set if it continues another run's checkpoint
  std::vector<std::filesystem::path> damaged;  // newer checkpoints, which are to be set aside
  bool overwrites = false;                     // whether the user has given up earlier results
  Index series_every = 1;  // of the job that wrote the checkpoint, if it resumes
};

// A job is one launch of the program. This class takes its steps, and writes the output that is
// due. Its members are collective.
class Job {
 public:
  // Takes over the output directory, and removes the results in it unless the job resumes.
  // `statistics` is null if the deck asks for none.
  Job(const World& world, const Deck& deck, Simulation& simulation, GridControl& grids,
      Statistics* statistics, const Beginning& beginning);

  JobTiming run();

 private:
  bool finished() const { return reached_end(clock_, deck_.time); }
  bool stopping() const { return stop_ != StopCause::none; }
  bool row_is_regular() const { return clock_.step() % deck_.output.series_every == 0; }
  bool due(const std::optional<double>& interval) const;
  std::vector<std::string> groups_due() const;
  bool particles_move() const;
  bool particles_due() const;
  std::optional<Retention> checkpoint_due() const;

  SeriesRow measure_row();
  void take_over_directory(const Beginning& beginning, const SeriesRow& row);
  void open_series(const Beginning& beginning, const SeriesRow& row);
  void start_timing();
  void follow_grids();
  void warn_once(const std::string& subject, const std::string& text);
  bool blame_runaway();
  void watch_advection();
  void watch_scalars();
  void watch_deformation();
  void consult_ranks();
  void write_outputs();
  void write_row();
  void write_probes();
  void write_samples(const std::vector<std::string>& groups, bool particles, bool snapshot);
  void write_checkpoint(Retention retention);

  const Deck& deck_;
  Runtime& runtime_;
  Simulation& simulation_;
  GridControl& grids_;
  Statistics* statistics_;
  const Clock& clock_;
  bool resumed_;
  OutputDirectory directory_;
  std::optional<SeriesFile> series_;  // on the root
  Progress progress_;
  FileOutput files_;
  std::optional<Probes> probes_;
  std::optional<SeriesFile> probe_series_;  // on the root
  std::set<std::string> warned_of_;
  StopWatcher watcher_;
  StopCause stop_ = StopCause::none;  // all ranks agree on this and the next
  bool wall_checkpoint_due_ = false;
  Stopwatch since_warm_up_;
  JobTiming timing_;
};

}  // namespace batchelor
