#pragma once

#include <future>
#include <optional>
#include <vector>

#include "batchelor/core/stopwatch.hpp"
#include "batchelor/deck/deck.hpp"
#include "batchelor/io/fields/checkpoints.hpp"
#include "batchelor/io/fields/snapshots.hpp"
#include "batchelor/io/fields/statistics_file.hpp"
#include "batchelor/io/io_thread.hpp"
#include "batchelor/run/job_records.hpp"
#include "batchelor/run/progress.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// Makes a Sample from the datasets and the simulation's step, time and parameters.
Sample make_sample(Simulation& simulation, std::vector<Dataset> datasets);

// Writes a job's HDF5 files. They reach the disk in the order in which they were asked for, so a
// checkpoint is never complete before an earlier sample or snapshot. Members that write are
// collective.
class FileOutput {
 public:
  // Allocates the host copy, if there is to be one. Writes nothing.
  FileOutput(const World& world, const Deck& deck, Simulation& simulation, Progress& progress);
  // Call this once the job has taken over the directory, and before any write.
  void open();

  void write_sample(Sample sample);
  void write_particles();  // the tracers and the inertial ones
  void write_snapshot();
  void write_checkpoint(Retention retention);
  // Logs the checkpoint that was being written, if it is now complete.
  void look_at_progress();
  void wait();
  // A file system may hold up some ranks for any length of time. This wait has no time limit, and
  // must come between anything that waits for a file and the next exchange, which has one.
  void wait_for_ranks() const { world_.barrier(); }

  // Returns the wall-clock time on this rank since the last checkpoint, or zero while one is being
  // written.
  double seconds_since_checkpoint() const {
    return writing_.valid() ? 0 : since_checkpoint_.seconds();
  }
  // Estimates, from the last checkpoint, how long one begun now would take to complete. It allows
  // for waiting on another checkpoint and on a snapshot, and for grids that have grown.
  double seconds_to_save() const;
  const std::vector<CheckpointTiming>& checkpoint_timings() const { return timings_; }

 private:
  using MakeFile = std::function<void(const World&, const Save&)>;

  Index stored_bytes() const;
  // Each scalar's refine, and whether a checkpoint holds its fluctuation too.
  using ArrayShapes = std::vector<std::tuple<Index, Precision, bool, Index>>;

  ArrayShapes array_shapes() const;
  void note_default_hints();
  void make_host_copy();
  bool choose_host_copy(const Save& content);
  Save checkpoint_content() const;
  Save snapshot_content(const std::set<std::string>& left_out);
  void write_fields(const Save& content, const MakeFile& make_file);

  const World& world_;
  const Deck& deck_;
  Simulation& simulation_;
  Progress& progress_;
  OutputDirectory directory_;
  Stopwatch since_checkpoint_;
  double last_write_seconds_ = 0;
  Index last_write_bytes_;   // the size of the checkpoint that took that time
  ArrayShapes copy_shapes_;  // when the host copy was chosen
  std::optional<bool> announced_copy_;
  std::future<void> writing_particles_;
  std::vector<CheckpointTiming> timings_;
  std::future<CheckpointTiming> writing_;
  double stall_seconds_ = 0;  // these two describe the checkpoint being written
  Index writing_bytes_ = 0;

  // The I/O thread uses these three while it has a task. It is declared last, so that it is joined
  // before they are destroyed.
  std::optional<HostCopy> copy_;
  std::optional<Checkpoints> checkpoints_;
  std::optional<SnapshotIndex> index_;  // on the root
  IoThread io_;
};

}  // namespace batchelor
