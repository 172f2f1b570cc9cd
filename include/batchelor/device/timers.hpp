#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "batchelor/device/device.hpp"

namespace batchelor {

// The phases of a run that are timed. An `_exchange` phase is the time that messages took, and the
// `_exposed` phase after it is the time for which a stream stood idle waiting for them. The
// difference is the communication that was hidden behind computation.
enum class Phase : std::uint8_t {
  flow,
  hand_over,
  interpolation,
  face_sums,
  sweeps,
  face_exchange,
  face_exposed,
  flow_exchange,
  flow_exposed,
  diagnostics,
  checkpoint,
  buoyancy,
  tracers,
  regridding,
  trajectories,
  passes,
  mass,
};

inline constexpr std::array phase_names{
    "flow",         "hand_over",     "interpolation", "face_sums",   "sweeps",     "face_exchange",
    "face_exposed", "flow_exchange", "flow_exposed",  "diagnostics", "checkpoint", "buoyancy",
    "tracers",      "regridding",    "trajectories",  "passes",      "mass"};

using PhaseSeconds = std::array<double, phase_names.size()>;

// Adds up the time of each phase from events in the streams, without stalling them, and marks the
// phases as NVTX ranges. A lap is one occurrence of a phase, and only one thread may time a given
// phase. An event costs a GPU as much as a small kernel, so where a phase of computation has short
// laps, only a sample of them is timed.
class Timers {
  struct Interval {
    std::unique_ptr<Event> start;
    std::unique_ptr<Event> stop;
    int laps = 0;  // how many laps this timing represents; zero once it is in the total
  };

 public:
  // Times the work queued on a stream during its life.
  class Lap {
   public:
    Lap(Timers& timers, Phase phase, Stream& stream);
    ~Lap() noexcept(false);
    Lap(const Lap&) = delete;
    Lap& operator=(const Lap&) = delete;

   private:
    Interval* interval_;  // null if this lap is not timed
    Stream& stream_;
  };

  explicit Timers(Device& device);

  [[nodiscard]] Lap time(Phase phase, Stream& stream) { return {*this, phase, stream}; }

  // Returns the totals since the last call. No lap may be open and no exchange in flight.
  PhaseSeconds collect();

 private:
  struct Ring {
    std::vector<Interval> intervals;
    std::size_t next = 0;
    double seconds = 0;
    double usual_lap = 0;  // a running mean
    int untimed = 0;       // laps since the last that was timed

    void settle(Interval& interval);
  };

  Interval* claim(Phase phase);

  bool on_gpu_;
  std::array<Ring, phase_names.size()> rings_;
};

}  // namespace batchelor
