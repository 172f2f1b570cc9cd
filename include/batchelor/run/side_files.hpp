// The files that describe a run but are not needed to resume it: deck.toml, origin.json,
// timing.json, timing/job-*.json and snapshots.xmf.
#pragma once

#include <string>
#include <vector>

#include "batchelor/io/output_directory.hpp"

namespace batchelor {

// Returns what is wrong with a deck.toml that exists, or an empty string.
std::string deck_damage(const std::filesystem::path& path);

struct DamagedSideFile {
  std::filesystem::path path;
  std::string damage;

  std::string describe() const { return path.string() + " is damaged: " + damage; }
};

// Looks on one rank, and changes nothing.
std::vector<DamagedSideFile> damaged_side_files(const OutputDirectory& directory);

}  // namespace batchelor
