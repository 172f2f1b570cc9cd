// The reasons for which a run stops before its end, with a checkpoint.
#pragma once

#include <cstdint>
#include <filesystem>

#include "batchelor/core/stopwatch.hpp"
#include "batchelor/deck/deck.hpp"

namespace batchelor {

// Ranks that see different causes agree on the last of them.
enum class StopCause : std::uint8_t { none, wall_limit, usr1, term, interrupt, stop_file };

const char* name_of(StopCause cause);

// From now on USR1, TERM and INT only ask for a stop. MPI_Init sets handlers, so this follows it.
void catch_stop_signals();

// What one rank sees. It makes no MPI call and does not wait for the device.
class StopWatcher {
 public:
  // Only one rank need look for the file, and an empty path spares the file system the others.
  StopWatcher(const TimeSettings& time, std::filesystem::path stop_file);

  // Once before each step. `writing_seconds` is the time that a checkpoint is expected to take.
  StopCause look(double writing_seconds);

 private:
  TimeSettings time_;
  std::filesystem::path stop_file_;
  Stopwatch since_last_look_;
  double next_look_for_file_ = 0;
};

}  // namespace batchelor
