// What a field file holds of a scalar, and how the scalar is restored from it.
#include "batchelor/core/error.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/scalar/scalar.hpp"
#include "batchelor/scalar/tiles/fields.hpp"
#include "batchelor/scalar/tiles/stored.hpp"

namespace batchelor {

void Scalar::save(ArchiveWriter& archive) const {
  // One rank alone may measure an archive, so that must not start any collective work.
  if (archive.wants_values()) catch_up();
  const RealView values = theta_.view().with_base(base_);
  const std::string group = "/scalars/" + settings_.name;
  archive.write_real(group, "schmidt", settings_.schmidt);
  archive.write_reals(group, "mean_gradient", settings_.mean_gradient);
  if (first_background_ != 0) archive.write_real(group, "background", first_background_);
  if (tiles_) {
    tiled::save(*this, archive, group);
  } else {
    save_field(archive, group + "/theta", grid_.points, values, site_.stream);
    archive.attach_coordinates(group + "/theta", grid_);
  }
  archive.write_integer("/restart" + group, "started", started_ ? 1 : 0);
  // The file calls the offset "initial_mean", because that is its usual value.
  archive.write_real("/restart" + group, "initial_mean", offset_);
  if (settings_.adaptation) archive.write_integer("/restart" + group, "refine", settings_.refine);
  if (awaits_memory_) archive.write_integer("/restart" + group, "awaits_memory", 1);
  if (prefers_single_ && settings_.precision == Precision::fp64)
    archive.write_integer("/restart" + group, "widened", 1);
  if (went_dense_) archive.write_integer("/restart" + group, "went_dense", 1);
  if (base_ == 0 || tiles_) return;
  // The file calls the base "fluctuation_offset".
  archive.write_real("/restart" + group, "fluctuation_offset", base_);
  save_field(archive, "/restart" + group + "/fluctuation", grid_.points, values.with_base(0),
             site_.stream);
}

StoredTheta stored_theta(ArchiveReader& archive, const std::string& name) {
  const std::string group = "/restart/scalars/" + name;
  if (!archive.has_attribute(group, "fluctuation_offset")) return {"/scalars/" + name + "/theta"};
  return {group + "/fluctuation", archive.read_real(group, "fluctuation_offset")};
}

void Scalar::inherit_background(ArchiveReader& archive, const std::string& name) {
  const std::string group = "/scalars/" + name;
  if (archive.has_attribute(group, "background"))
    first_background_ = archive.read_real(group, "background");
}

Index stored_refine(ArchiveReader& archive, const ScalarSettings& settings) {
  if (!settings.adaptation) return settings.refine;
  const Index refine = archive.read_integer("/restart/scalars/" + settings.name, "refine");
  if (refine < settings.adaptation->lowest || refine > settings.adaptation->highest) {
    throw InputError("the stored refine of scalar " + settings.name + " is outside its limits");
  }
  return refine;
}

bool stored_as_started(ArchiveReader& archive, const ScalarSettings& settings) {
  return archive.read_integer("/restart/scalars/" + settings.name, "started") != 0;
}

bool stored_as_gone_dense(ArchiveReader& archive, const ScalarSettings& settings) {
  return archive.has_attribute("/restart/scalars/" + settings.name, "went_dense");
}

bool stored_as_widened(ArchiveReader& archive, const ScalarSettings& settings) {
  return archive.has_attribute("/restart/scalars/" + settings.name, "widened");
}

void Scalar::restore(ArchiveReader& archive) {
  const std::string group = "/scalars/" + settings_.name;
  const StoredTheta stored = stored_theta(archive, settings_.name);
  const bool is_in_tiles = tiled::is_stored(archive, group);
  const double stored_base = is_in_tiles ? archive.read_real(group, "base") : stored.addend;
  base_ = settings_.precision == Precision::fp32 ? stored_base : 0;
  if (!tiles_) {
    load_field(archive, stored.path, grid_.points, theta(), site_.stream, stored.addend);
  } else if (is_in_tiles) {
    tiled::restore(*this, archive, group);
  } else {
    tiled::load(*this, archive, stored.path, stored.addend);
  }
  offset_ = archive.read_real("/restart" + group, "initial_mean");
  inherit_background(archive, settings_.name);
  awaits_memory_ = archive.has_attribute("/restart" + group, "awaits_memory");
  if (stored_as_started(archive, settings_)) mark_started();
}

}  // namespace batchelor
