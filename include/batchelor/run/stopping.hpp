// The reasons for which a run stops before its end, with a checkpoint.
#pragma once

#include <cstdint>
#include <filesystem>
#include <future>

#include "batchelor/core/stopwatch.hpp"
#include "batchelor/deck/deck.hpp"

namespace batchelor {

// If ranks see different causes, they all adopt the one that comes last in this list.
enum class StopCause : std::uint8_t { none, wall_limit, usr1, term, interrupt, stop_file, memory };

const char* name_of(StopCause cause);

// Makes SIGUSR1, SIGTERM and SIGINT ask for an orderly stop instead of ending the process. Call it
// after MPI_Init, which sets handlers of its own.
void catch_stop_signals();

// Watches on one rank for a signal, the stop file or the wall-clock limit. It makes no MPI call and
// does not wait for the device. Only its constructor waits for the file system. Later it looks for
// the file on another thread, so that a stall cannot keep this rank from the others' reduction.
class StopWatcher {
 public:
  // Only one rank need look for the stop file. The others pass an empty path, to spare the file
  // system.
  StopWatcher(const TimeSettings& time, std::filesystem::path stop_file);

  // Call this once before each step. `writing_seconds` is the time that a checkpoint is expected to
  // take.
  StopCause look(double writing_seconds);

 private:
  bool file_exists() const;
  void look_for_file();

  TimeSettings time_;
  std::filesystem::path stop_file_;
  Stopwatch since_last_look_;
  Stopwatch since_look_for_file_;
  bool file_found_;
  std::future<bool> looking_;
};

}  // namespace batchelor
