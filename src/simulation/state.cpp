// How a simulation gets its state, and saves it: from initial conditions, from its own checkpoint,
// or from that of a run with other settings.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "batchelor/numerics/resample.hpp"
#include "batchelor/scalar/initial.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

void Simulation::initialise(const ArchiveOpener& open, GridChooser* grids) {
  flow_.initialise(open);
  for (Scalar& scalar : scalars_) fill(scalar, grids, [&] { set_initial(scalar, open); });
  finish_first_fields(grids);
  for (const auto& coupling : couplings_) coupling->initialise();
  particles_->initialise(open);
  start_scalars_due(grids);
}

void Simulation::save(ArchiveWriter& archive) {
  clock_.save(archive);
  archive.write_reals("/", "length", flow_.site().grid.length);
  flow_.save(archive);
  for (const Scalar& scalar : scalars_) scalar.save(archive);
  for (const auto& [kind, scheme] : schemes_) scheme->save(archive);
  for (const auto& coupling : couplings_) coupling->save(archive);
  if (archive.wants_values()) particles_->migrate();
  particles_->save(archive);
  archive.write_integer("/restart", "budgets", settings_.budgets ? 1 : 0);
  ledger_->save(archive);
  audit_.save(archive);
}

void Simulation::restore(ArchiveReader& archive, GridChooser* grids) {
  clock_.restore(archive);
  flow_.restore(archive);
  local_speed_.reset();
  flow_summary_.reset();
  for (Scalar& scalar : scalars_) {
    if (scalar.tiles() != nullptr && stored_as_gone_dense(archive, scalar.settings())) {
      if (grids != nullptr) grids->prepare_for_dense(scalar.number());
      go_dense(scalar.number(), false);
    }
    if (grids != nullptr) {
      grids->prepare_for_stored(scalar.number(), stored_refine(archive, scalar.settings()));
    }
    take_stored_precision(scalar, archive, grids);
    scalar.restore(archive);
  }
  for (const auto& [kind, scheme] : schemes_) scheme->restore(archive);
  for (const auto& coupling : couplings_) coupling->restore(archive);
  particles_->restore(archive);
  // Budgets that were not reported may lack terms, so they open anew if they now are.
  const bool keeps_books =
      archive.read_integer("/restart", "budgets") != 0 ||
      (!settings_.budgets && archive.has_attribute("/restart", "energy_opening"));
  if (keeps_books) ledger_->restore(archive);
  audit_.restore(archive, keeps_books);
  ledger_->open_budgets();
  if (grids != nullptr) grids->resume();
}

void Simulation::take_stored_precision(Scalar& scalar, ArchiveReader& archive, GridChooser* grids) {
  if (!stored_as_widened(archive, scalar.settings())) return;
  if (grids != nullptr) grids->prepare_for_double(scalar.number());
  convert(scalar.number(), Precision::fp64);
}

Carried Simulation::continue_from(ArchiveReader& archive, const SimulationSettings& before,
                                  const ArchiveOpener& open, GridChooser* grids) {
  clock_.restore(archive);
  flow_.continue_from(archive, before.grid, before.flow);
  flow_.site().stream.synchronise();
  for (const auto& [kind, scheme] : schemes_) scheme->restore(archive);
  Carried carried;
  for (Scalar& scalar : scalars_) {
    const std::string& name = scalar.settings().name;
    const auto stored = std::ranges::find(before.scalars, name, &ScalarSettings::name);
    if (stored != before.scalars.end() && stored_as_started(archive, *stored)) {
      carried.scalars.push_back(name);
      carry_over(scalar, archive, *stored, before.grid, grids);
    } else {
      fill(scalar, grids, [&] { set_initial(scalar, open); });
    }
  }
  finish_first_fields(grids);
  for (const auto& coupling : couplings_) coupling->initialise();
  carried.particles = particles_->continue_from(archive, before, open);
  start_scalars_due(grids);
  return carried;
}

void Simulation::carry_over(Scalar& scalar, ArchiveReader& archive, const ScalarSettings& stored,
                            const Grid& stored_flow_grid, GridChooser* grids) {
  const Index3 points = stored_flow_grid.refined(stored_refine(archive, stored)).points;
  if (const auto limits = scalar.settings().adaptation; limits && grids != nullptr) {
    Index refine = 1;  // the least that loses nothing
    for (int d = 0; d < 3; ++d) {
      refine = std::max(refine, ceil_div(points.at(d), settings_.grid.points.at(d)));
    }
    grids->prepare_for_stored(scalar.number(), std::clamp(refine, limits->lowest, limits->highest));
  }
  take_stored_precision(scalar, archive, grids);
  const StoredTheta theta = stored_theta(archive, stored.name);
  const auto load = [&] {
    scalar.load({archive, theta.path, points, theta.addend},
                scheme_of(scalar).lend_workspace(scalar, "a stored field")->array);
  };
  if (points != scalar.grid().points) {
    if (scalar.tiles() != nullptr) {
      throw InputError("scalars." + stored.name + ".tiles",
                       fmt::format("tiles can take over only a field on their own grid, but the "
                                   "stored one has {} points",
                                   fmt::join(points, " x ")));
    }
    fill(scalar, grids, load);
    scalar.inherit_background(archive, stored.name);
    scalar.start();
  } else {
    scalar.restore(archive);
    scalar.awaits_memory() = false;
    if (stored.precision != scalar.settings().precision && scalar.tiles() == nullptr) {
      const double offset = scalar.offset();
      fill(scalar, grids, load);
      scalar.offset() = offset;
    }
  }
  require_within_bounds(scalar, true);
  scheme_of(scalar).adopt(scalar);
  for (const auto& coupling : couplings_) coupling->scalar_started(scalar);
}

}  // namespace batchelor
