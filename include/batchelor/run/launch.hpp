#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/deck/deck.hpp"
#include "batchelor/device/device.hpp"

namespace batchelor {

struct RunOptions {
  std::string deck;
  std::vector<std::string> overrides;
  std::optional<std::string> output;
  std::optional<std::string> from;
  DeviceChoice device = DeviceChoice::automatic;
  bool overwrite = false;
};

// As the exit status. 75 is EX_TEMPFAIL: submit the job again.
enum class Outcome : std::uint8_t { finished = 0, stopped_early = 75 };

// Begins, resumes or continues the deck's run, whichever its directory and the options call for,
// and takes it to its end or to a stop. Collective.
Outcome launch_run(const World& world, const Deck& deck, const RunOptions& options);

}  // namespace batchelor
