#include "batchelor/simulation/simulation.hpp"

#include <algorithm>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

std::vector<Scalar> make_scalars(const ScalarSite& site, const SimulationSettings& settings) {
  std::vector<Scalar> scalars;
  scalars.reserve(settings.scalars.size());
  for (const ScalarSettings& scalar : settings.scalars) {
    check_initial(scalars.emplace_back(site.runtime, site.decomposition, settings.grid,
                                       settings.flow.viscosity, scalar, site.stream));
  }
  return scalars;
}

}  // namespace

Simulation::Simulation(Runtime& runtime, const SimulationSettings& settings)
    : runtime_(runtime),
      settings_(settings),
      decomposition_(settings.grid.points, runtime.ranks(), settings.parallel),
      stream_(runtime.device().make_stream(Priority::normal)),
      flow_(runtime, decomposition_.flow_team(), settings.grid, settings.flow),
      scalars_(make_scalars(scalar_site(), settings)),
      hand_over_(runtime, decomposition_, flow_, settings.scalars, *stream_),
      reactions_(settings.reactions, scalars_),
      grid_control_(*this, reactions_.families()),
      agreed_(1 + settings.scalars.size()) {
  if (std::ranges::any_of(settings.scalars, &ScalarSettings::is_buoyant)) {
    buoyancy_.emplace(runtime, decomposition_, flow_, scalars_, *stream_);
  }
  if (settings.tracers) {
    tracers_.emplace(runtime, decomposition_, settings.grid, *settings.tracers,
                     flow_.site().pencils.everyones_points(runtime.ranks()), flow_.site().stream);
  }
  if (settings.budgets) ledger_.emplace(runtime, flow_, scalars_, reactions_, *stream_);
}

void Simulation::initialise(const ArchiveOpener& open) {
  flow_.initialise(open);
  for (Scalar& scalar : scalars_) {
    set_initial(scalar, scalar_site(), open);
    scalar.require_range();  // now, and not only after a spin-up
  }
  grid_control_.fit_initial_conditions();
  if (tracers_) tracers_->initialise(open);
  start_scalars_due();
}

void Simulation::step(double end) {
  reactions_.connect();
  const double dt = clock_.limit(step_size(agree_on_speed()), end);
  const Index step = clock_.step() + 1;
  if (tracers_) tracers_->settle(step - 1);
  for (std::size_t s = 0; s < carpenter_kennedy.size(); ++s) {
    const Stage& stage = carpenter_kennedy.at(s);
    hand_over_.share(scalars_, false);
    if (tracers_move()) tracers_->advance(stage, dt, flow_.spline_coefficients());
    if (buoyancy_) buoyancy_->send();
    for (std::size_t i = 0; i < scalars_.size(); ++i) {  // every field is read before any moves
      if (!scalars_[i].started()) continue;
      scalars_[i].begin_stage(stage, dt, hand_over_.velocity(scalars_[i]), step,
                              ledger_ ? ledger_->scalar_tally(i, s) : nullptr);
    }
    for (Scalar& scalar : scalars_) {
      if (scalar.started()) scalar.finish_stage(stage);
    }
    reactions_.advance_offsets(stage, dt);
    if (buoyancy_) buoyancy_->apply();
    flow_.advance(stage, dt, ledger_ ? ledger_->flow_tally(s) : nullptr);  // beside the sweeps
  }
  flow_.finish_step(dt, step);
  if (ledger_) ledger_->finish_step(dt);
  local_speed_.reset();
  clock_.advance(dt);
  grid_control_.after_step();
  start_scalars_due();
}

const HandOver& Simulation::share_velocity() {
  hand_over_.share(scalars_, true);
  return hand_over_;
}

void Simulation::share_buoyancy() {
  if (!buoyancy_) return;
  buoyancy_->send();
  buoyancy_->apply();
}

StageLoad Simulation::stage_load() const {
  StageLoad load{.flow = flow_.stage_load()};
  load.flow += hand_over_.stage_load();
  if (buoyancy_) load.flow += buoyancy_->stage_load();
  if (tracers_) {
    load.flow += tracers_->stage_load();
    if (!hand_over_.needs_spline()) load.flow += flow_.fft().inverse_load();
  }
  for (const Scalar& scalar : scalars_) load.faces += scalar.stage_load();
  return load;
}

const Ledger* Simulation::settled_ledger() {
  if (!ledger_) return nullptr;
  ledger_->settle();
  return &*ledger_;
}

void Simulation::synchronise() {
  stream_->synchronise();
  agree_on_speed();
  if (tracers_) tracers_->settle(clock_.step());
  flow_.site().stream.synchronise();
}

// Whatever allocates needs this, since no exchange may then be in flight.
void Simulation::quiesce() {
  flow_.site().stream.synchronise();
  stream_->synchronise();
}

// What serves the old grid goes first, so that the two grids' are never held together.
void Simulation::with_grids_dropped(std::size_t scalar,
                                    const std::function<void(Scalar&)>& change) {
  quiesce();
  hand_over_.drop_grids();
  if (buoyancy_) buoyancy_->drop_grids();
  change(scalars_.at(scalar));
  settings_.scalars.at(scalar) = scalars_.at(scalar).settings();
  for (const ScalarSettings& each : settings_.scalars) {
    hand_over_.add_grid(each);
    if (buoyancy_) buoyancy_->add_grid(each);
  }
}

void Simulation::regrid(std::size_t scalar, Index refine) {
  synchronise();
  const auto lap = runtime_.timers().time(Phase::regridding, *stream_);
  if (ledger_) ledger_->settle();  // its sums are over the old grid
  with_grids_dropped(scalar, [&](Scalar& moved) {
    const double before = ledger_ ? moved.variance() : 0;
    moved.regrid(refine);
    if (ledger_) ledger_->book_regridding(scalar, moved.variance() - before);
  });
}

void Simulation::change_grid(std::size_t scalar, Index refine) {
  if (refine == scalars_.at(scalar).settings().refine) return;
  with_grids_dropped(scalar, [&](Scalar& moved) { moved.change_grid(refine); });
}

void Simulation::start(Scalar& scalar) {
  if (scalar.started()) return;
  if (const auto* copy = std::get_if<scalar_initial::Copy>(&scalar.settings().initial)) {
    Scalar& original =
        *std::ranges::find(scalars_, copy->of, [](const Scalar& s) { return s.settings().name; });
    start(original);
    grid_control_.match(&scalar - scalars_.data(), original.settings().refine);
    quiesce();
    copy_scalar(original, scalar, scalar_site());
  }
  scalar.start();
  reactions_.choose_offsets(&scalar - scalars_.data());
}

void Simulation::start_scalars_due() {
  for (Scalar& scalar : scalars_) {
    if (clock_.reached(scalar.settings().start_time)) start(scalar);
  }
  if (ledger_) ledger_->open_budgets();
}

void Simulation::save(ArchiveWriter& archive) {
  clock_.save(archive);
  archive.write_reals("/", "length", flow_.site().grid.length);
  flow_.save(archive);
  for (const Scalar& scalar : scalars_) scalar.save(archive);
  if (tracers_) {
    tracers_->settle(clock_.step());
    tracers_->save(archive);
  }
  archive.write_integer("/restart", "budgets", ledger_ ? 1 : 0);
  if (ledger_) ledger_->save(archive);
}

void Simulation::restore(ArchiveReader& archive) {
  clock_.restore(archive);
  flow_.restore(archive);
  local_speed_.reset();
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    grid_control_.impose(i, stored_refine(archive, scalars_[i].settings()));
    scalars_[i].restore(archive);
  }
  if (tracers_) tracers_->restore(archive);
  if (!ledger_) return;
  if (archive.read_integer("/restart", "budgets") != 0) ledger_->restore(archive);
  ledger_->open_budgets();
}

}  // namespace batchelor
