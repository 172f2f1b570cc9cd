#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "batchelor/core/box.hpp"

namespace batchelor {

// The names of the files that a run writes. Nothing here is collective: one rank looks at the
// directory and changes it, since ranks may see a network file system differently.
class OutputDirectory {
 public:
  using Path = std::filesystem::path;

  explicit OutputDirectory(Path root) : root_(std::move(root)) {}

  const Path& root() const { return root_; }
  Path deck() const { return root_ / "deck.toml"; }
  Path criteria() const { return root_ / "criteria.json"; }
  Path series() const { return root_ / "series.csv"; }
  Path probes() const { return root_ / "probes.csv"; }
  Path timing() const { return root_ / "timing.json"; }
  Path origin() const { return root_ / "origin.json"; }
  Path snapshot_index() const { return root_ / "snapshots.xmf"; }
  Path stop_file() const { return root_ / "STOP"; }  // the user creates it to stop the run
  // A marker file that shows that the run has written a checkpoint, even if that has since been
  // moved or removed.
  Path checkpointed() const { return root_ / "checkpointed"; }
  Path checkpoint(Index step) const;
  Path statistics(Index step) const;
  Path snapshot(Index step) const;
  Path tracers(Index step) const;
  Path particles(Index step) const;

  std::vector<Path> checkpoints() const;  // oldest first
  std::vector<Path> snapshots() const;
  std::vector<Path> shelved_timings() const;
  // Every complete file that a run wrote, apart from the deck and its criteria.
  std::vector<Path> results() const;
  // Whether no complete file has a name that a run writes.
  bool holds_nothing() const;
  // Whether a job has ended here in good order.
  bool holds_timing() const;

  void remove_results() const;
  void remove_samples_after(Index step) const;  // statistics, snapshots and all particles
  // Renames a damaged checkpoint so that no run reads or removes it, and returns the new name.
  Path set_aside(const Path& checkpoint) const;
  // Does the same for any other file, under a name that is free.
  static Path set_aside_file(const Path& path);
  void remove_partial_files() const;
  // Moves timing.json, if there is one, to the next free number in timing/.
  void shelve_timing() const;

 private:
  std::vector<Path> own_files(std::string_view suffix) const;

  Path root_;
};

// Returns the reason why files cannot be written in `directory`, or an empty string if there is
// none. The directory need not exist yet.
std::string why_unusable_directory(const std::filesystem::path& directory, bool for_hdf5);

}  // namespace batchelor
