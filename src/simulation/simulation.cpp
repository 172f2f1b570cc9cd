// The parts of a simulation, and the step that advances them.
#include "batchelor/simulation/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "batchelor/scalar/initial.hpp"

namespace batchelor {

Simulation::Simulation(Runtime& runtime, const SimulationSettings& settings,
                       const std::vector<MakeCoupling>& couplings)
    : runtime_(runtime),
      settings_(settings),
      decomposition_(settings.grid.points, runtime.ranks(), settings.parallel),
      stream_(runtime.device().make_stream(Priority::normal)),
      flow_(runtime, decomposition_.flow_team(), settings.grid, settings.flow, make_forcing,
            settings.parallel,
            {.scalars = std::ranges::count_if(settings.scalars,
                                              [](const ScalarSettings& scalar) {
                                                return scalar.traits().holds_modes ||
                                                       scalar.has_predictor();
                                              }),
             .loopback = settings.parallel.loopback}),
      audit_(settings.scalars) {
  scalars_.reserve(settings.scalars.size());
  for (const ScalarSettings& scalar : settings.scalars) {
    check_initial(scalars_.emplace_back(scalar_site(), settings.grid, settings.flow.viscosity,
                                        scalar, scalars_.size(), scalars_));
  }
  const CouplingContext context{settings_.couplings, clock_,  flow_, scalars_,
                                scalar_site(),       schemes_};
  for (const MakeCoupling& make : couplings) {
    if (auto coupling = make(context)) couplings_.push_back(std::move(coupling));
  }
  particles_.emplace(context, [this] {
    for (const auto& coupling : couplings_) coupling->find_forces();
  });
  schemes_ = make_schemes(scalars_, flow_);
  reserve_workspaces();
  if (!scalars_.empty()) hand_over_.emplace(scalar_site(), flow_);
  for (int d = 0; d < 3 && settings.has_tiles(); ++d)
    whole_velocity_.emplace_back(scalar_site(), Precision::fp64);
  ledger_.emplace(scalar_site(), flow_, scalars_, schemes_, settings.budgets);
}

// A field that stops being finite may be the fault of a formula, which only its coupling knows.
// Any other failure amid elevator modes is theirs.
void Simulation::explaining_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const SharedError& error) {
    for (const auto& coupling : couplings_) {
      if (const std::string cause = coupling->explain_failure(); !cause.empty())
        throw SharedError(cause);
    }
    if (!runaway().empty()) {
      const bool blames_step = settings_.stepping.dt && !runaway_.has_run_away();
      throw SharedError(fmt::format(
          "the run ends at step {}, because {}{}", clock_.step(), runaway(),
          blames_step ? ". They have outrun the fixed step, so leave time.dt out too" : ""));
    }
    if (const std::string note = note_on_fixed_step(); !note.empty())
      throw SharedError(error.what() + note);
    throw;
  }
}

void Simulation::step(double end, std::span<const Schedule> outputs) {
  explaining_failure([&] { take_step(end, outputs); });
}

void Simulation::take_step(double end, std::span<const Schedule> outputs) {
  start_scalars_due();
  follow_offsets();
  for (const auto& coupling : couplings_) coupling->begin_step();
  plan_step(end, outputs);
  const Step& step = step_;
  open_accounts();
  for (const auto& coupling : couplings_) coupling->step_planned(step);
  for (Index n = 0; n < step.substeps; ++n) {
    advance_substep(step.substep(n));
    for (const auto& [kind, scheme] : schemes_) scheme->finish_substeps(step, n + 1);
  }
  for (const auto& [kind, scheme] : schemes_) scheme->finish_step(step, ledger_->scalar_budgets());
  for (const auto& coupling : couplings_)
    coupling->finish_step(step, ledger_->energy(), ledger_->scalar_budgets());
  local_speed_.reset();
  flow_summary_.reset();
  clock_.advance(step);
  watch_step();
}

void Simulation::advance_substep(const Substep& substep) {
  particles_->migrate();
  for (const Stage& stage : carpenter_kennedy) advance_stage(stage, substep);
  flow_.finish_substep(substep);
  ledger_->finish_substep(substep.dt);
}

// Every part sees the fields as they were at the start of the stage. The flow has a stream of its
// own, so it runs beside the scalars.
void Simulation::advance_stage(const Stage& stage, const Substep& substep) {
  for (const auto& [kind, scheme] : schemes_) scheme->fetch_velocity(*hand_over_);
  for (const auto& coupling : couplings_) coupling->find_forces();
  for (const auto& [kind, scheme] : schemes_)
    scheme->advect_and_diffuse(stage, substep, ledger_->scheme_sums(*scheme));
  for (const auto& coupling : couplings_) coupling->advance(stage, substep);
  particles_->move(stage, substep);
  flow_.advance(stage, substep, ledger_->flow_sums());
}

void Simulation::synchronise() {
  explaining_failure([&] {
    stream_->synchronise();
    speed();
    for (const auto& [kind, scheme] : schemes_) scheme->book_step();
    watch_long_step_scalars();
    particles_->migrate();
    flow_.site().stream.synchronise();
  });
}

VectorView Simulation::velocity_on_blocks() {
  if (std::ranges::none_of(scalars_, &Scalar::started)) return {};
  return hand_over_->send(VelocityForm::spline);
}

VectorView Simulation::velocity_for(const Scalar& scalar, const VectorView& on_blocks) {
  if (scalar.tiles() == nullptr) return on_blocks;
  const auto whole = [&](int d) {
    return whole_velocity_.at(d).of(on_blocks.at(d)).typed<double>();
  };
  return {whole(0), whole(1), whole(2)};
}

View<const Mode> Simulation::forcing() {
  if (flow_.forcing_balances_other_terms()) {
    for (const auto& coupling : couplings_) coupling->find_forces();
  }
  return flow_.forcing(clock_.time());
}

const Ledger* Simulation::current_ledger() {
  if (!settings_.budgets) return nullptr;
  ledger_->catch_up();
  return &*ledger_;
}

std::string Simulation::description() const {
  std::string text;
  for (const auto& coupling : couplings_) text += coupling->description();
  return text + particles_->description();
}

// The simulation's own reductions are those of the speed and of the budgets' sums.
Cost Simulation::cost() const {
  Cost cost{.collectives = 2};
  cost += flow_.cost();
  for (const auto& [kind, scheme] : schemes_) cost += scheme->cost();
  for (const auto& coupling : couplings_) cost += coupling->cost();
  cost += particles_->cost();
  const bool sweeps = std::ranges::any_of(
      settings_.scalars, [](const ScalarSettings& scalar) { return scalar.traits().sweeps; });
  if (sweeps) cost.flow += hand_over_->load();
  cost.long_step.flow += flow_.fft().inverse_load() * Index(cost.long_step.hand_overs);
  if (cost.reads_spline) {
    cost += {.hand_overs = 1, .flow = flow_.fft().inverse_load()};
  } else if (sweeps) {
    cost.flow_copies += 6;  // each component is copied to the blocks, and then for the sweeps
    // The library's transforms make the velocity at the points anyway, and the fused ones do not.
    if (cost.is_fused) cost += {.flow_transforms = 3, .flow = flow_.fft().inverse_load()};
  }
  return cost;
}

}  // namespace batchelor
