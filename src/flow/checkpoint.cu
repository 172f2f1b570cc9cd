// Saves the flow, and restores it on the same grid or on another.
#include "batchelor/device/for_each.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/flow/flow.hpp"
#include "initial.hpp"

namespace batchelor {
namespace {

constexpr const char* modes_path = "/restart/velocity_modes";

// Copies a mode from a saved run. If the box's lengths have changed, the wavevectors may point in
// new directions, so the mode is projected again to keep it divergence-free.
struct AdoptMode {
  View<Mode> velocity;
  View<const Mode> stored;
  ModeSet set;
  bool stretched;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Mode mode = stored.box.contains(m) && set.keeps(m) ? stored[m] : Mode{};
    velocity[m] = stretched ? project(set.k(m), mode) : mode;
  }
};

}  // namespace

void Flow::save(ArchiveWriter& archive) {
  archive.write_real("/", "viscosity", settings_.viscosity);
  const auto save_velocity = [&](const auto& components) {
    for (int d = 0; d < 3; ++d) {
      save_as_doubles(archive, velocity_paths.at(d), site_.grid.points, components.at(d), *stream_);
      archive.attach_coordinates(velocity_paths.at(d), site_.grid);
    }
  };
  if (archive.wants_values()) {
    save_velocity(*velocity());
  } else {
    // One rank alone may measure an archive, so that must leave the workspace as it is.
    const View<const double> shape(nullptr, fft().local_points());
    save_velocity(RealVectorView{shape, shape, shape});
  }
  save_modes(archive, modes_path, site_.modes.box(), modes_.view(), *stream_);
  forcing_->save(archive);
}

void Flow::restore(ArchiveReader& archive) {
  load_modes(archive, modes_path, site_.modes.box(), modes_.view(), *stream_);
  advection_->forget();
  forcing_->restore(archive);
}

void Flow::continue_from(ArchiveReader& archive, const Grid& grid, const FlowSettings& before) {
  const FlowSite earlier{site_.runtime, *stream_, grid, {grid, before.dealias}, site_.pencils};
  const View<Mode> stored(q_.data(), intersect(modes_.box(), earlier.modes.box()));
  load_modes(archive, modes_path, earlier.modes.box(), stored, *stream_);
  for_each(*stream_, modes_.box(),
           AdoptMode{modes_.view(), stored, site_.modes, grid.length != site_.grid.length});
  advection_->forget();
  if (same_random_process(earlier, before.forcing, site_, settings_.forcing)) {
    forcing_->restore(archive);
  } else {
    forcing_->initialise(modes());
  }
}

}  // namespace batchelor
