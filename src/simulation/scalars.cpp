// What happens to scalars between steps: they start, and change their grids or precisions.
#include <fmt/format.h>

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "batchelor/scalar/tiles/fields.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

void Simulation::start_scalars_due(GridChooser* grids) {
  for (Scalar& scalar : scalars_) {
    if (clock_.reached(scalar.settings().start_time)) start(scalar, grids);
  }
  ledger_->open_budgets();
}

// A scalar needs room for a second block if it may be held on two grids at once, if its predictor
// is given its source, or if a copy is made of it that may be coarser.
void Simulation::reserve_workspaces() {
  const auto reserve = [&](const Scalar& scalar) {
    scheme_of(scalar).reserve_whole_workspace(scalar);
  };
  for (const Scalar& scalar : scalars_) {
    const ScalarSettings& settings = scalar.settings();
    if (settings.adaptation || settings.feeds_predictor()) reserve(scalar);
    if (const auto* copy = std::get_if<scalar_initial::Copy>(&settings.initial)) {
      const Scalar& original = scalars_.at(number_of(scalars_, copy->of));
      if (settings.adaptation || original.settings().refine > settings.refine) reserve(original);
    }
  }
}

void Simulation::fill(Scalar& scalar, GridChooser* grids, const std::function<void()>& write) {
  write();
  if (grids != nullptr) grids->fit_precision(scalar.number(), write);
}

// A field that comes from another scalar or another run has ripples, which are no fault of the
// deck.
void Simulation::require_within_bounds(const Scalar& scalar, bool is_carried) {
  constexpr double most_ripple = 0.1;  // of the field's range
  const ScalarBounds& bounds = scalar.settings().bounds;
  if (!bounds.exist()) return;
  const auto [lowest, highest] = scalar.extremes();
  const double slack = (is_carried ? most_ripple * (highest - lowest) : 0) +
                       100 * scalar.round_off(std::max(std::abs(lowest), std::abs(highest)), 0);
  const auto refuse = [&](const char* key, double value, double bound) {
    throw InputError(
        fmt::format("scalars.{}.{}", scalar.settings().name, key),
        fmt::format("the first field must lie within the bounds, but it reaches {:.9g}, beyond {}",
                    value, bound));
  };
  if (lowest < bounds.lower - slack) refuse("lower_bound", lowest, bounds.lower);
  if (highest > bounds.upper + slack) refuse("upper_bound", highest, bounds.upper);
  scheme_of(scalar).keep_bounds(scalar);
}

void Simulation::start(Scalar& scalar, GridChooser* grids) {
  if (scalar.started()) return;
  if (const auto* copy = std::get_if<scalar_initial::Copy>(&scalar.settings().initial)) {
    Scalar& original = scalars_.at(number_of(scalars_, copy->of));
    start(original, grids);
    if (grids != nullptr) grids->prepare_for_copy(scalar.number(), original.settings().refine);
    wait_for_streams();
    fill(scalar, grids, [&] {
      const auto workspace = scheme_of(original).lend_workspace(original, "the copy of a scalar");
      const bool coarsens = original.settings().refine > scalar.settings().refine;
      scalar.copy(original, coarsens ? std::optional(workspace->whole()) : std::nullopt);
    });
    require_within_bounds(scalar, true);
  }
  scalar.find_first_background();  // before the scheme can add ripples to it
  scheme_of(scalar).adopt(scalar);
  scalar.start();
  has_new_fields_ = true;
  audit_.expect_change();
  for (const auto& coupling : couplings_) coupling->scalar_started(scalar);
}

// The grids are chosen, and each first field is checked, before any time is spent on a spin-up.
void Simulation::finish_first_fields(GridChooser* grids) {
  for (const Scalar& scalar : scalars_) {
    if (scalar.tiles() == nullptr || scalar.tile_field() != 0) continue;
    const std::vector<Scalar*> family = sharing_tiles_with(scalar);
    tiled::flatten(std::vector<const Scalar*>(family.begin(), family.end()));
  }
  if (grids != nullptr) grids->fit_initial_conditions();
  for (const Scalar& scalar : scalars_) {
    const bool is_copy = std::holds_alternative<scalar_initial::Copy>(scalar.settings().initial);
    if (!scalar.started() && !is_copy) require_within_bounds(scalar, false);
  }
}

// A scalar's fluctuations decay slowly, but a source or a reaction can move its offset far in a
// step.
void Simulation::follow_offsets() {
  constexpr Index steps_between_looks = 16;
  for (Scalar& scalar : scalars_) {
    const bool is_due = scalar.started() && clock_.step() % steps_between_looks == 0;
    if (is_due) scalar.recentre_offset();
    scalar.begin_step();
    const bool moves_fast = scalar.base() != 0 && !scalar.rate_laws().empty();
    if (is_due || (scalar.started() && moves_fast)) scalar.recentre_base();
  }
}

// This comes before any allocation, during which no exchange may be in flight.
void Simulation::wait_for_streams() {
  for (const Scalar& scalar : scalars_) scalar.catch_up();
  flow_.site().stream.synchronise();
  stream_->synchronise();
}

void Simulation::change_grid(const std::vector<Scalar*>& moved,
                             const std::function<void()>& change) {
  wait_for_streams();
  for (const Scalar* scalar : moved) scheme_of(*scalar).release_arrays(*scalar);
  for (const auto& coupling : couplings_) coupling->release_arrays();
  change();
  for (const Scalar* scalar : moved) {
    settings_.scalars.at(scalar->number()) = scalar->settings();
    scheme_of(*scalar).allocate_arrays(*scalar);
  }
  for (const auto& coupling : couplings_) coupling->allocate_arrays();
}

std::vector<Scalar*> Simulation::sharing_tiles_with(const Scalar& scalar) {
  std::vector<Scalar*> family;
  for (Scalar& each : scalars_) {
    if (each.tiles() == scalar.tiles()) family.push_back(&each);
  }
  return family;
}

void Simulation::go_dense(std::size_t scalar, bool keeps_values) {
  if (keeps_values) synchronise();
  const std::vector<Scalar*> family = sharing_tiles_with(scalars_.at(scalar));
  change_grid(family, [&] {
    for (Scalar* member : family) member->go_dense(keeps_values);
  });
}

void Simulation::regrid(std::size_t scalar, Index refine) {
  synchronise();
  const auto lap = runtime_.timers().time(Phase::regridding, *stream_);
  ledger_->catch_up();  // now, because its pending sums are over the old grid
  Scalar& moved = scalars_.at(scalar);
  const double before = moved.variance();
  change_grid({&moved}, [&] { moved.regrid(refine); });
  scheme_of(moved).keep_bounds(moved);
  ledger_->book_regridding(moved, moved.variance() - before);
}

void Simulation::reallocate(std::size_t scalar, Index refine) {
  Scalar& moved = scalars_.at(scalar);
  if (refine != moved.settings().refine) change_grid({&moved}, [&] { moved.reallocate(refine); });
}

void Simulation::convert(std::size_t scalar, Precision precision) {
  Scalar& moved = scalars_.at(scalar);
  if (precision == moved.settings().precision) return;
  if (moved.started()) synchronise();  // so that the last step is judged by its own round-off
  change_grid({&moved}, [&] { moved.convert(precision); });
  if (moved.started()) scheme_of(moved).keep_bounds(moved);
  if (!ledger_->scalar(scalar).after_passes) return;
  ledger_->forget_passes(scalar);  // whose round-off a more precise sum would take for growth
  watch_.reset(ledger_->read(moved));
}

}  // namespace batchelor
