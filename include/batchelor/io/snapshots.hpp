#pragma once

#include <set>
#include <string>

#include "batchelor/io/host_copy.hpp"
#include "batchelor/io/output_directory.hpp"

namespace batchelor {

struct SnapshotForm {
  Index stride = 1;  // keeps the points whose indices are all multiples of it
  bool single_precision = false;
};

// Saves what `save` does, in that form, without /restart and the groups that are `left_out`.
Save as_snapshot(Save save, const SnapshotForm& form, std::set<std::string> left_out);

// snapshots.xmf, kept by one rank. It is made from the files themselves, whose form may differ
// from job to job, so its members make HDF5 calls.
class SnapshotIndex {
 public:
  // Rewrites it for the snapshots that are there, or removes it if there are none.
  explicit SnapshotIndex(OutputDirectory directory);

  void add(Index step);

 private:
  void describe(const std::filesystem::path& snapshot);
  void write() const;

  OutputDirectory directory_;
  std::string grids_;  // as XML
};

}  // namespace batchelor
