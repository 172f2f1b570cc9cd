#include "batchelor/simulation/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "batchelor/core/error.hpp"

namespace batchelor {

Simulation::Simulation(Runtime& runtime, const SimulationSettings& settings)
    : runtime_(runtime),
      stepping_(settings.stepping),
      decomposition_(settings.grid.points, runtime.ranks(), settings.parallel),
      stream_(runtime.device().make_stream(Priority::normal)),
      flow_(runtime, decomposition_.flow_team(), settings.grid, settings.flow),
      hand_over_(runtime, decomposition_, flow_, settings.scalars, *stream_),
      agreed_(1 + settings.scalars.size()) {
  scalars_.reserve(settings.scalars.size());
  for (const ScalarSettings& scalar : settings.scalars) {
    check_initial(scalars_.emplace_back(runtime, decomposition_, settings.grid,
                                        settings.flow.viscosity, scalar, *stream_));
  }
  if (settings.budgets) ledger_.emplace(runtime, flow_, scalars_, *stream_);
}

void Simulation::initialise(const ArchiveOpener& open) {
  flow_.initialise(open);
  for (Scalar& scalar : scalars_) set_initial(scalar, scalar_site(), open);
  start_scalars_due();
}

void Simulation::step(double end) {
  const double dt = clock_.limit(step_size(agree_on_speed()), end);
  const Index step = clock_.step() + 1;
  for (std::size_t s = 0; s < carpenter_kennedy.size(); ++s) {
    const Stage& stage = carpenter_kennedy.at(s);
    hand_over_.share(scalars_, false);
    for (std::size_t i = 0; i < scalars_.size(); ++i) {
      if (!scalars_[i].started()) continue;
      scalars_[i].advance(stage, dt, hand_over_.velocity(scalars_[i]), step,
                          ledger_ ? ledger_->scalar_tally(i, s) : nullptr);
    }
    flow_.advance(stage, dt, ledger_ ? ledger_->flow_tally(s) : nullptr);  // beside the sweeps
  }
  flow_.finish_step(dt, step);
  if (ledger_) ledger_->finish_step(dt);
  local_speed_.reset();
  clock_.advance(dt);
  start_scalars_due();
}

const HandOver& Simulation::share_velocity() {
  hand_over_.share(scalars_, true);
  return hand_over_;
}

StageLoad Simulation::stage_load() const {
  StageLoad load{.flow = flow_.stage_load()};
  load.flow += hand_over_.stage_load();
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
  flow_.site().stream.synchronise();
}

// The one reduction of a step. It waits for the flow alone, which is ahead of the scalars, so news
// of a failed scalar may come a step late. Then the ranks wait and agree again, on the first.
double Simulation::agree_on_speed() {
  if (!local_speed_) local_speed_ = flow_.local_speed();
  constexpr double never = -std::numeric_limits<double>::infinity();
  const auto agree = [&, speed = *local_speed_] {
    agreed_[0] = speed;
    std::ranges::transform(scalars_, agreed_.begin() + 1, [&](const Scalar& scalar) {
      const Index failed = scalar.failed_step();
      return failed > 0 ? -double(failed) : never;
    });
    runtime_.courier().all_reduce(agreed_, Combine::maximum);
    return std::isfinite(agreed_[0] * agreed_[0]) &&
           std::count(agreed_.begin(), agreed_.end(), never) == std::ssize(scalars_);
  };
  if (agree()) return agreed_[0];
  stream_->synchronise();
  agree();

  agreed_[0] = std::isfinite(agreed_[0] * agreed_[0]) ? never : -double(clock_.step());
  const auto first = std::ranges::max_element(agreed_);
  const auto field = first - agreed_.begin();
  throw SharedError(fmt::format(
      "{} stopped being finite at step {}; a smaller time step or a finer grid may help",
      field == 0 ? "the velocity" : "scalar " + scalars_[field - 1].settings().name,
      Index(-*first)));
}

double Simulation::step_size(double speed) const {
  if (stepping_.dt) return *stepping_.dt;
  double dt = std::min(stepping_.cfl / speed, flow_.longest_step(speed));
  for (const Scalar& scalar : scalars_) {
    const double fine_speed = speed * double(scalar.settings().refine);
    const double own = std::min(stepping_.cfl / fine_speed, 1 / scalar.stiffness(fine_speed));
    // A step may pass a scalar's start time by no more than one of that scalar's own steps.
    const double waiting = scalar.started() ? 0 : scalar.settings().start_time - clock_.time();
    dt = std::min(dt, std::max(own, waiting));
  }
  return dt;
}

void Simulation::start(Scalar& scalar) {
  if (scalar.started()) return;
  if (const auto* copy = std::get_if<scalar_initial::Copy>(&scalar.settings().initial)) {
    Scalar& original =
        *std::ranges::find(scalars_, copy->of, [](const Scalar& s) { return s.settings().name; });
    start(original);
    flow_.site().stream.synchronise();  // resampling allocates, so no exchange may be in flight
    stream_->synchronise();
    copy_scalar(original, scalar, scalar_site());
  }
  scalar.start();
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
  archive.write_integer("/restart", "budgets", ledger_ ? 1 : 0);
  if (ledger_) ledger_->save(archive);
}

void Simulation::restore(ArchiveReader& archive) {
  clock_.restore(archive);
  flow_.restore(archive);
  local_speed_.reset();
  for (Scalar& scalar : scalars_) scalar.restore(archive);
  if (!ledger_) return;
  if (archive.read_integer("/restart", "budgets") != 0) ledger_->restore(archive);
  ledger_->open_budgets();
}

}  // namespace batchelor
