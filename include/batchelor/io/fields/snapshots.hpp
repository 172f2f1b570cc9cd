// Snapshots of the fields for viewing, and the XDMF index through which viewers open them.
#pragma once

#include <set>
#include <string>

#include "batchelor/io/fields/host_copy.hpp"
#include "batchelor/io/output_directory.hpp"

namespace batchelor {

struct SnapshotForm {
  Index stride = 1;  // keeps the points whose indices are all multiples of it
  bool single_precision = false;
};

// Wraps `save` so that it writes a snapshot of the given form, without /restart and the groups in
// `left_out`.
Save as_snapshot(Save save, const SnapshotForm& form, std::set<std::string> left_out);

// Maintains snapshots.xmf, on one rank. The snapshots' form may differ from job to job, so the
// index is built by reading the files themselves, and its members make HDF5 calls.
class SnapshotIndex {
 public:
  // Rewrites the index for the snapshots in the directory, or removes it if there are none.
  explicit SnapshotIndex(OutputDirectory directory);

  // Writes only the new snapshot's entry, and the closing tags after it.
  void add(Index step);

  // Whether the file ends as an index does.
  static bool is_whole(const std::filesystem::path& index);

 private:
  void describe(const std::filesystem::path& snapshot);
  void write() const;

  OutputDirectory directory_;
  std::string grids_;  // as XML
};

}  // namespace batchelor
