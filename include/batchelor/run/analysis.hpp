// The work of `batchelor analyze`, which computes statistics from a stored file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/device/device.hpp"
#include "batchelor/diagnostics/registry.hpp"
#include "batchelor/flow/settings.hpp"

namespace batchelor {

struct AnalyzeOptions {
  std::string file;
  std::string output;
  std::vector<std::string> statistics = default_statistics_groups();
  std::optional<int> max_order;
  std::optional<Dealias> dealias;
  DeviceChoice device = DeviceChoice::automatic;
  bool overwrite = false;
};

// Writes the statistics of a stored field file. The options name valid groups. Collective.
void analyze_file(const World& world, const AnalyzeOptions& options);

}  // namespace batchelor
