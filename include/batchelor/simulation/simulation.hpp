#pragma once

#include "batchelor/comm/runtime.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/simulation/clock.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// The flow and its scalars, advanced together. Every member is collective.
class Simulation {
 public:
  // Allocates. Either initialise or restore follows.
  Simulation(Runtime& runtime, const SimulationSettings& settings);

  void initialise(const ArchiveOpener& open);
  void restore(ArchiveReader& archive);
  // Writes time, step, length, viscosity, /velocity, /scalars and /restart.
  void save(ArchiveWriter& archive);

  // Queues one step, shortened if it would pass `end`. Raises a SharedError that names field and
  // step if an earlier step left the solution not finite.
  void step(double end);
  // Waits for the queued work, and raises the same error for any step so far.
  void synchronise();

  const Clock& clock() const;
  // A stream that orders work after the scalars', for timing other phases.
  Stream& stream();
};

}  // namespace batchelor
