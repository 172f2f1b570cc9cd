#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "batchelor/couplings/coupling.hpp"
#include "batchelor/scalar/hand_over.hpp"
#include "batchelor/scalar/tiles/replica.hpp"
#include "batchelor/simulation/audit.hpp"
#include "batchelor/simulation/ledger.hpp"
#include "batchelor/simulation/particle_kinds.hpp"
#include "batchelor/simulation/runaway.hpp"
#include "batchelor/simulation/settings.hpp"
#include "batchelor/simulation/stability.hpp"

namespace batchelor {

// What a simulation asks about the grids of its scalars while it gives them their fields. The
// answers come as calls of Simulation::regrid, reallocate or convert.
class GridChooser {
 public:
  virtual ~GridChooser() = default;

  // The scalars have their initial conditions, and are about to start.
  virtual void fit_initial_conditions() = 0;
  // The scalar is about to be read from a file, and needs that grid.
  virtual void prepare_for_stored(std::size_t scalar, Index refine) = 0;
  // The scalar is about to become a copy of another, which is on that grid.
  virtual void prepare_for_copy(std::size_t scalar, Index refine) = 0;
  // `write` has just given the scalar a field, and can do so again in another precision.
  virtual void fit_precision(std::size_t scalar, const std::function<void()>& write) = 0;
  // The scalar is about to be read from a file that holds it in double precision.
  virtual void prepare_for_double(std::size_t scalar) = 0;
  // The scalar is about to be read from a file in which it has given up its tiles.
  virtual void prepare_for_dense(std::size_t scalar) = 0;
  // The state has been restored, and a scalar may await a change that did not fit before.
  virtual void resume() = 0;
};

// The names of what Simulation::continue_from took from the archive.
struct Carried {
  std::vector<std::string> scalars;    // those that had started there
  std::vector<std::string> particles;  // the titles of their kinds
};

// Returns why a fixed step is sure to give a wrong result, with a step that would do, or nothing if
// it is within all the hard limits.
std::string fault_of_fixed_step(const Step& step, const std::vector<StepLimit>& limits);

// The flow, its scalars and their couplings, advanced together. Every member that does work is
// collective. Where a GridChooser is null, the scalars keep the grids that their settings give.
class Simulation {
 public:
  // Allocates, but launches no kernel. One of the next three members follows.
  Simulation(Runtime& runtime, const SimulationSettings& settings,
             const std::vector<MakeCoupling>& couplings = registered_couplings());
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  void initialise(const ArchiveOpener& open, GridChooser* grids = nullptr);
  void restore(ArchiveReader& archive, GridChooser* grids = nullptr);
  // Continues what a simulation with other settings saved. What is not carried over takes its
  // initial condition, and the budgets open anew.
  Carried continue_from(ArchiveReader& archive, const SimulationSettings& before,
                        const ArchiveOpener& open, GridChooser* grids = nullptr);
  // Writes time, step, length, viscosity, /velocity, /scalars and /restart.
  void save(ArchiveWriter& archive);

  // Queues the work that brings all the fields to one later time, no later than `end`. An adaptive
  // step passes at most one time of each kind of output. Raises a SharedError that names the field
  // and the step if the solution is no longer finite or stable, or if a fixed step makes it wrong.
  void step(double end, std::span<const Schedule> outputs = {});
  // Waits for the queued work, and raises the same error for any step so far.
  void synchronise();

  // The rest is for use between steps.

  // Starts the scalars whose time has come. A step begins with this, but a caller that wants them
  // in its output, or that adapts their grids, does it first.
  void start_scalars_due(GridChooser* grids = nullptr);
  // Moves a scalar to another grid, and books the change in its variance.
  void regrid(std::size_t scalar, Index refine);
  // Puts a scalar on another grid without its values, for a caller that is about to set them.
  void reallocate(std::size_t scalar, Index refine);
  // Moves a scalar to another precision.
  void convert(std::size_t scalar, Precision precision);
  // Moves a scalar, and all that share its tiles, to dense arrays.
  void go_dense(std::size_t scalar, bool keeps_values);

  const SimulationSettings& settings() const { return settings_; }  // with the present grids
  const Clock& clock() const { return clock_; }
  Runtime& runtime() { return runtime_; }
  const Decomposition& decomposition() const { return decomposition_; }
  Stream& stream() { return *stream_; }  // the scalars'; the flow has its own
  Flow& flow() { return flow_; }
  std::span<Scalar> scalars() { return scalars_; }
  Scheme& scheme_of(const Scalar& scalar) { return *schemes_.at(scalar.settings().scheme); }
  ParticleKinds& particles() { return *particles_; }
  std::string description() const;  // of the couplings and the particles, in whole lines

  // Borrows the scalar's workspace until the result goes out of scope.
  Derivatives derivatives(const Scalar& scalar) {
    return {scalar, scheme_of(scalar).lend_workspace(scalar, "a scalar's derivatives")};
  }
  // The spline of the present velocity on the scalars' blocks, if any scalar has started. Work that
  // reads it must have finished before the next call or step.
  VectorView velocity_on_blocks();
  // Tiles may lie anywhere, so for a scalar in tiles this gathers that spline on the whole grid.
  VectorView velocity_for(const Scalar& scalar, const VectorView& on_blocks);
  // The forcing of the present state, which is zero outside its box.
  View<const Mode> forcing();
  // The largest sum of |u_d| / h_d on the flow's grid.
  double speed();
  // Up to date, or null if no budgets are kept.
  const Ledger* current_ledger();
  // It always has the names of the terms, but their values may be a substep behind.
  const Ledger& ledger() const { return *ledger_; }
  Cost cost() const;
  // The limits on a step at that time, in a flow with the survey's speed and gradient, as far as
  // the deck alone decides them. These two serve a plan, and need no fields.
  StepSurvey expected_survey(StepSurvey flow, double time) const;
  Step expected_step(const StepSurvey& flow, double time) const;
  // Raises an InputError if the next step is fixed, and the present fields make it sure to fail.
  void check_next_step(double end);
  // The last step, and the limits that it was chosen or judged by.
  const Step& last_step() const { return step_; }
  std::vector<StepLimit> last_limits() const { return survey_.limits(step_.substeps); }
  // Empty unless elevator modes are running away. It then takes the place of advice on the grid.
  const std::string& runaway() const { return runaway_.cause(); }

 private:
  ScalarSite scalar_site() { return {runtime_, decomposition_, *stream_}; }
  // An addition to the message of a failure, if a grid has been refined under a fixed step.
  std::string note_on_fixed_step() const;
  void explaining_failure(const std::function<void()>& work);
  void take_step(double end, std::span<const Schedule> outputs);
  const FlowSummary& flow_summary();
  StepSurvey survey_fields(double end);
  void add_limits_of_equations(StepSurvey& survey) const;
  Step adaptive_step(const StepSurvey& survey, std::span<const Schedule> outputs) const;
  Step fixed_step(const StepSurvey& survey) const;
  void plan_step(double end, std::span<const Schedule> outputs);
  std::vector<std::pair<std::size_t, Reading>> read_budgets();
  void open_accounts();
  void watch_step();
  void watch_long_step_scalars();
  void require_stable(const Reading& reading);
  void follow_offsets();
  void advance_substep(const Substep& substep);
  void advance_stage(const Stage& stage, const Substep& substep);
  void reserve_workspaces();
  void wait_for_streams();
  std::vector<Scalar*> sharing_tiles_with(const Scalar& scalar);
  void change_grid(const std::vector<Scalar*>& moved, const std::function<void()>& change);
  static void fill(Scalar& scalar, GridChooser* grids, const std::function<void()>& write);
  void take_stored_precision(Scalar& scalar, ArchiveReader& archive, GridChooser* grids);
  void finish_first_fields(GridChooser* grids);
  void require_within_bounds(const Scalar& scalar, bool is_carried);
  void start(Scalar& scalar, GridChooser* grids);
  void carry_over(Scalar& scalar, ArchiveReader& archive, const ScalarSettings& stored,
                  const Grid& stored_flow_grid, GridChooser* grids);

  Runtime& runtime_;
  SimulationSettings settings_;
  Decomposition decomposition_;
  std::unique_ptr<Stream> stream_;
  Clock clock_;
  Flow flow_;
  std::vector<Scalar> scalars_;
  std::vector<std::unique_ptr<Coupling>> couplings_;
  std::optional<ParticleKinds> particles_;  // it is made once the scalars are
  Schemes schemes_;
  std::optional<HandOver> hand_over_;   // if there are scalars
  std::deque<Replica> whole_velocity_;  // if any are in tiles
  std::optional<Ledger> ledger_;        // it is made last, once the schemes are
  StabilityWatch watch_;
  RunawayWatch runaway_;
  StepAudit audit_;
  bool has_new_fields_ = true;  // which the watch and the audit have yet to read
  // The last step, and what was found before it.
  Step step_;
  StepSurvey survey_;
  // These two are of the present state, once they have been measured.
  std::optional<FlowSummary> flow_summary_;
  std::optional<double> local_speed_;
};

}  // namespace batchelor
