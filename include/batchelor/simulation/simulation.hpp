#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/scalar/initial.hpp"
#include "batchelor/simulation/buoyancy.hpp"
#include "batchelor/simulation/clock.hpp"
#include "batchelor/simulation/grid_control.hpp"
#include "batchelor/simulation/hand_over.hpp"
#include "batchelor/simulation/ledger.hpp"
#include "batchelor/simulation/settings.hpp"
#include "batchelor/tracers/tracers.hpp"

namespace batchelor {

// What a rank sends in one stage, once every scalar has started.
struct StageLoad {
  Load faces;
  Load flow;  // its transposes, and the hand-over
};

// What Simulation::continue_from took from the archive.
struct Carried {
  std::vector<std::string> scalars;  // those that had started there
  bool tracers = false;
};

// The flow, its scalars and its tracers, advanced together. Every member that does work is
// collective.
class Simulation {
 public:
  // Allocates. One of the next three follows.
  Simulation(Runtime& runtime, const SimulationSettings& settings);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  void initialise(const ArchiveOpener& open);
  void restore(ArchiveReader& archive);
  // From what a simulation with other settings saved. What is not carried over takes its initial
  // condition. The budgets open anew.
  Carried continue_from(ArchiveReader& archive, const SimulationSettings& before,
                        const ArchiveOpener& open);
  // Writes time, step, length, viscosity, /velocity, /scalars and /restart.
  void save(ArchiveWriter& archive);

  // Queues one step, shortened if it would pass `end`. Raises a SharedError that names field and
  // step if an earlier step left the solution not finite.
  void step(double end);
  // Waits for the queued work, and raises the same error for any step so far.
  void synchronise();

  // Between steps. The first moves theta there and books the change, and the second loses theta.
  void regrid(std::size_t scalar, Index refine);
  void change_grid(std::size_t scalar, Index refine);
  GridControl& grid_control() { return grid_control_; }

  const SimulationSettings& settings() const { return settings_; }  // with the present grids
  const Clock& clock() const { return clock_; }
  Runtime& runtime() { return runtime_; }
  const Decomposition& decomposition() const { return decomposition_; }
  Flow& flow() { return flow_; }
  std::span<Scalar> scalars() { return scalars_; }
  Tracers* tracers() { return tracers_ ? &*tracers_ : nullptr; }  // settled by synchronise()
  bool tracers_move() const { return tracers_ && clock_.reached(tracers_->settings().start_time); }
  // The scalars' stream. The flow has its own.
  Stream& stream() { return *stream_; }
  ScalarSite scalar_site() { return {runtime_, decomposition_, *stream_}; }

  // Gives the scalars' ranks and stream the spline of the present velocity, if any has started.
  // Work that reads it must have finished before the next call or step.
  const HandOver& share_velocity();
  // Gives the flow the buoyancy of the present state, if there is any.
  void share_buoyancy();
  // The largest sum of |u_d| / h_d on the flow's grid.
  double speed() { return agree_on_speed(); }
  StageLoad stage_load() const;
  // Up to date, or null if no budgets are kept.
  const Ledger* settled_ledger();

 private:
  double agree_on_speed();
  double step_size(double speed) const;
  void quiesce();
  void with_grids_dropped(std::size_t scalar, const std::function<void(Scalar&)>& change);
  void start(Scalar& scalar);
  void start_scalars_due();

  Runtime& runtime_;
  SimulationSettings settings_;
  Decomposition decomposition_;
  std::unique_ptr<Stream> stream_;
  Clock clock_;
  Flow flow_;
  std::vector<Scalar> scalars_;
  HandOver hand_over_;
  Reactions reactions_;
  std::optional<Buoyancy> buoyancy_;
  std::optional<Tracers> tracers_;
  std::optional<Ledger> ledger_;
  GridControl grid_control_;
  std::optional<double> local_speed_;  // of the present state, once measured
  std::vector<double> agreed_;         // the speed, then for each scalar minus its failed step
};

}  // namespace batchelor
