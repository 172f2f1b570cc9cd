#include <fmt/format.h>

#include <fstream>

#include "batchelor/io/fields/snapshots.hpp"
#include "batchelor/io/fields/xdmf.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor {
namespace {

constexpr std::string_view opening_tags = R"(<?xml version="1.0"?>
<Xdmf Version="2.0">
 <Domain>
  <Grid Name="snapshots" GridType="Collection" CollectionType="Temporal">
)";
constexpr std::string_view closing_tags = "  </Grid>\n </Domain>\n</Xdmf>\n";

std::string describe_snapshot(const std::filesystem::path& path) {
  return xdmf_of(path, path.parent_path().filename() / path.filename());
}

}  // namespace

SnapshotIndex::SnapshotIndex(OutputDirectory directory) : directory_(std::move(directory)) {
  for (const std::filesystem::path& snapshot : directory_.snapshots()) describe(snapshot);
  write();
}

// The entry and the closing tags go in one write. If that is cut short, the next job rewrites the
// index. An index that is not the size that this job left it is rewritten now.
void SnapshotIndex::add(Index step) {
  const std::filesystem::path path = directory_.snapshot_index();
  const std::size_t earlier = grids_.size();
  describe(directory_.snapshot(step));
  std::error_code missing;
  const std::size_t end_of_entries = opening_tags.size() + earlier;
  if (std::filesystem::file_size(path, missing) != end_of_entries + closing_tags.size()) {
    write();
    return;
  }
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(std::streamoff(end_of_entries));
  file << grids_.substr(earlier).append(closing_tags);
  file.close();
  if (!file) fail_to("write", path);
  sync_to_disk(path);
}

bool SnapshotIndex::is_whole(const std::filesystem::path& index) {
  if (!std::filesystem::is_regular_file(index)) return false;
  std::ifstream file(index, std::ios::binary);
  std::string last_word;
  for (std::string word; file >> word;) last_word = word;
  return last_word.ends_with("</Xdmf>");
}

// A damaged snapshot only causes a warning, because it must not stop the run.
void SnapshotIndex::describe(const std::filesystem::path& snapshot) {
  try {
    grids_ += describe_snapshot(snapshot);
  } catch (const hdf5::Failure&) {
    fmt::print(stderr, "warning: {} cannot be read, and is left out of {}\n", snapshot.string(),
               directory_.snapshot_index().filename().string());
  }
}

void SnapshotIndex::write() const {
  if (grids_.empty()) {
    std::filesystem::remove(directory_.snapshot_index());
    return;
  }
  write_text(directory_.snapshot_index(),
             fmt::format("{}{}{}", opening_tags, grids_, closing_tags));
}

}  // namespace batchelor
