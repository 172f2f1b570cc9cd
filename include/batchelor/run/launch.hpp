// Starts a run: it decides whether to begin, resume or continue, builds the simulation, and hands
// it to a Job.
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

// The values are the program's exit status. 75 is EX_TEMPFAIL, and means that the job should be
// submitted again.
enum class Outcome : std::uint8_t { finished = 0, stopped_early = 75 };

// Begins, resumes or continues the deck's run, whichever its directory and the options call for,
// and takes it to its end or to a stop. Collective.
Outcome launch_run(const World& world, const Deck& deck, const RunOptions& options);

}  // namespace batchelor
