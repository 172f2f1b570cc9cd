#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/scalar/initial.hpp"
#include "batchelor/simulation/clock.hpp"
#include "batchelor/simulation/hand_over.hpp"
#include "batchelor/simulation/ledger.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// What a rank sends in one stage, once every scalar has started.
struct StageLoad {
  Load faces;
  Load flow;  // its transposes, and the hand-over
};

// The flow and its scalars, advanced together. Every member that does work is collective.
class Simulation {
 public:
  // Allocates. One of the next three follows.
  Simulation(Runtime& runtime, const SimulationSettings& settings);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  void initialise(const ArchiveOpener& open);
  void restore(ArchiveReader& archive);
  // From what a simulation with other settings saved. Returns the names of the scalars that had
  // started there; the rest take their initial conditions. The budgets open anew.
  std::vector<std::string> continue_from(ArchiveReader& archive, const SimulationSettings& before,
                                         const ArchiveOpener& open);
  // Writes time, step, length, viscosity, /velocity, /scalars and /restart.
  void save(ArchiveWriter& archive);

  // Queues one step, shortened if it would pass `end`. Raises a SharedError that names field and
  // step if an earlier step left the solution not finite.
  void step(double end);
  // Waits for the queued work, and raises the same error for any step so far.
  void synchronise();

  const Clock& clock() const { return clock_; }
  Runtime& runtime() { return runtime_; }
  const Decomposition& decomposition() const { return decomposition_; }
  Flow& flow() { return flow_; }
  std::span<Scalar> scalars() { return scalars_; }
  // The scalars' stream. The flow has its own.
  Stream& stream() { return *stream_; }
  ScalarSite scalar_site() { return {runtime_, decomposition_, *stream_}; }

  // Gives the scalars' ranks and stream the spline of the present velocity, if any has started.
  // Work that reads it must have finished before the next call or step.
  const HandOver& share_velocity();
  // The largest sum of |u_d| / h_d on the flow's grid.
  double speed() { return agree_on_speed(); }
  StageLoad stage_load() const;
  // Up to date, or null if no budgets are kept.
  const Ledger* settled_ledger();

 private:
  double agree_on_speed();
  double step_size(double speed) const;
  void start(Scalar& scalar);
  void start_scalars_due();

  Runtime& runtime_;
  StepControl stepping_;
  Decomposition decomposition_;
  std::unique_ptr<Stream> stream_;
  Clock clock_;
  Flow flow_;
  std::vector<Scalar> scalars_;
  HandOver hand_over_;
  std::optional<Ledger> ledger_;
  std::optional<double> local_speed_;  // of the present state, once measured
  std::vector<double> agreed_;         // the speed, then for each scalar minus its failed step
};

}  // namespace batchelor
