// The parts of a simulation, and the step that advances them.
#include "batchelor/simulation/simulation.hpp"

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
            settings.parallel.transforms,
            {.scalars = std::ranges::count_if(
                 settings.scalars,
                 [](const ScalarSettings& scalar) { return scalar.traits().holds_modes; }),
             .loopback = settings.parallel.loopback}),
      audit_(settings.scalars) {
  scalars_.reserve(settings.scalars.size());
  for (const ScalarSettings& scalar : settings.scalars) {
    check_initial(scalars_.emplace_back(scalar_site(), settings.grid, settings.flow.viscosity,
                                        scalar, scalars_.size()));
  }
  const CouplingContext context{settings_.couplings, clock_, flow_, scalars_, scalar_site()};
  for (const MakeCoupling& make : couplings) {
    if (auto coupling = make(context)) couplings_.push_back(std::move(coupling));
  }
  schemes_ = make_schemes(scalars_, flow_);
  if (!scalars_.empty()) hand_over_.emplace(scalar_site(), flow_);
  ledger_.emplace(scalar_site(), flow_, scalars_, schemes_, settings.budgets);
}

// A field that stops being finite may be the fault of a formula, which only its coupling knows.
void Simulation::explaining_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const SharedError& error) {
    for (const auto& coupling : couplings_) {
      if (const std::string cause = coupling->explain_failure(); !cause.empty())
        throw SharedError(cause);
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
    for (const auto& scheme : schemes_) scheme->finish_substeps(step, n + 1);
  }
  for (const auto& scheme : schemes_) scheme->finish_step(step, ledger_->scalar_budgets());
  local_speed_.reset();
  flow_summary_.reset();
  clock_.advance(step);
  watch_step();
}

void Simulation::advance_substep(const Substep& substep) {
  for (const auto& coupling : couplings_) coupling->settle();
  for (const Stage& stage : carpenter_kennedy) {
    hand_over_velocity(stage, substep);
    for (const auto& coupling : couplings_) coupling->read_fields();
    for (const auto& scheme : schemes_) {
      scheme->advance_stage(stage, substep, ledger_->scheme_sums(*scheme));
    }
    for (const auto& coupling : couplings_) coupling->advance(stage, substep);
    // The flow has its own stream, so it runs beside the scalars.
    flow_.advance(stage, substep, ledger_->flow_sums());
  }
  flow_.finish_substep(substep);
  ledger_->finish_substep(substep.dt);
}

void Simulation::hand_over_velocity(const Stage& stage, const Substep& substep) {
  VelocityForm form = VelocityForm::none;
  for (const auto& scheme : schemes_)
    form = std::max(form, scheme->velocity_needed(stage, substep));
  if (form == VelocityForm::none) return;
  const VectorView velocity = hand_over_->send(form);
  for (const auto& scheme : schemes_) {
    if (scheme->velocity_needed(stage, substep) == VelocityForm::none) continue;
    scheme->take_velocity(velocity, form);
  }
  hand_over_->release();
}

void Simulation::synchronise() {
  explaining_failure([&] {
    stream_->synchronise();
    speed();
    for (const auto& scheme : schemes_) scheme->settle();
    watch_long_step_scalars();
    for (const auto& coupling : couplings_) coupling->settle();
    flow_.site().stream.synchronise();
  });
}

VectorView Simulation::velocity_on_blocks() {
  if (std::ranges::none_of(scalars_, &Scalar::started)) return {};
  return hand_over_->send(VelocityForm::spline);
}

View<const Mode> Simulation::forcing() {
  if (flow_.forcing_balances_other_terms()) {
    for (const auto& coupling : couplings_) coupling->read_fields();
  }
  return flow_.forcing(clock_.time());
}

const Ledger* Simulation::settled_ledger() {
  if (!settings_.budgets) return nullptr;
  ledger_->settle();
  return &*ledger_;
}

// The simulation's own reductions are those of the speed and of the budgets' sums.
Cost Simulation::cost() const {
  Cost cost{.collectives = 2};
  cost += flow_.cost();
  for (const auto& scheme : schemes_) cost += scheme->cost();
  for (const auto& coupling : couplings_) cost += coupling->cost();
  const bool sweeps = std::ranges::any_of(
      settings_.scalars, [](const ScalarSettings& scalar) { return scalar.traits().sweeps; });
  if (sweeps) cost.flow += hand_over_->load();
  cost.long_step.flow += flow_.fft().inverse_load() * Index(cost.long_step.hand_overs);
  if (cost.reads_spline) {
    cost += {.hand_overs = 1, .flow = flow_.fft().inverse_load()};
  } else if (sweeps) {
    cost.flow_copies += 6;  // each component is copied to the blocks, and then for the sweeps
    // The library's transforms make the velocity at the points anyway, and the fused ones do not.
    if (cost.is_fused) cost += {.flow_stages = 0.5, .flow = flow_.fft().inverse_load()};
  }
  return cost;
}

}  // namespace batchelor
