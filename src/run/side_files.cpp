#include "batchelor/run/side_files.hpp"

#include "batchelor/deck/deck.hpp"
#include "batchelor/io/fields/snapshots.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/run/job_records.hpp"

namespace batchelor {
namespace {

std::string index_damage(const std::filesystem::path& path) {
  return SnapshotIndex::is_whole(path) ? "" : "it is not a whole index";
}

}  // namespace

std::string deck_damage(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return "it is not a regular file";
  try {
    parse_deck(read_text(path), path.filename());
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

std::vector<DamagedSideFile> damaged_side_files(const OutputDirectory& directory) {
  std::vector<DamagedSideFile> damaged;
  const auto look_at = [&](const std::filesystem::path& path, const auto& damage_of) {
    if (!std::filesystem::exists(path)) return;
    std::string damage = damage_of(path);
    if (!damage.empty()) damaged.push_back({path, std::move(damage)});
  };
  look_at(directory.deck(), deck_damage);
  look_at(directory.origin(), origin_damage);
  look_at(directory.timing(), timing_damage);
  for (const auto& path : directory.shelved_timings()) look_at(path, timing_damage);
  look_at(directory.snapshot_index(), index_damage);
  return damaged;
}

}  // namespace batchelor
