#pragma once

#include <optional>
#include <string>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/device/device.hpp"
#include "batchelor/diagnostics/settings.hpp"
#include "batchelor/flow/settings.hpp"

namespace batchelor {

struct RunOptions {
  std::string deck;
  std::vector<std::string> overrides;
  std::optional<std::string> output;
  std::optional<std::string> from;
  DeviceChoice device = DeviceChoice::automatic;
  bool overwrite = false;
};

struct CheckOptions {
  std::string deck;
  std::vector<std::string> overrides;
  int ranks = 1;
  std::optional<std::string> machine;
  std::optional<double> gpu_memory;  // GiB
  bool table = false;
  bool json = false;
};

struct AnalyzeOptions {
  std::string file;
  std::string output;
  std::vector<std::string> statistics = statistics_groups();
  std::optional<Dealias> dealias;
  DeviceChoice device = DeviceChoice::automatic;
  bool overwrite = false;
};

struct SelftestOptions {
  std::string output = ".";
  DeviceChoice device = DeviceChoice::automatic;
};

// As the exit status. 75 is EX_TEMPFAIL: submit the job again.
enum class Outcome : std::uint8_t { finished = 0, stopped_early = 75 };

// All are collective, and raise only InputErrors that are located already.
Outcome run_command(const World& world, const RunOptions& options);
void check_command(const World& world, const CheckOptions& options);
void analyze_command(const World& world, const AnalyzeOptions& options);
void verify_command(const World& world, const std::string& path);
void selftest_command(const World& world, const SelftestOptions& options);
Outcome obey_command_line(const World& world, int argc, const char* const* argv);

}  // namespace batchelor
