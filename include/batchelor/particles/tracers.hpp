#pragma once

#include <array>
#include <memory>
#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/numerics/runge_kutta.hpp"
#include "batchelor/particles/settings.hpp"

namespace batchelor {

class ParticleList;

// Points that move with the spline of the velocity, on the scalars' ranks. A rank holds those that
// were in its block when they last settled. Members that do work are collective, on the stream.
class Tracers {
 public:
  // `pencils` are the boxes in which each rank holds the spline's coefficients.
  Tracers(Runtime& runtime, const Decomposition& decomposition, const Grid& grid,
          TracerSettings settings, const std::vector<Box>& pencils, Stream& stream);
  ~Tracers();

  const TracerSettings& settings() const { return settings_; }

  void initialise(const ArchiveOpener& open);
  void advance(const Stage& stage, double dt, const VectorView& coefficients);
  // Between steps, and before any of the members below. Passes on those that have left the block,
  // and sorts the rest. Raises a SharedError if one went further in `step` than the halo reaches.
  void settle(Index step);

  Load stage_load() const { return to_blocks_.load() * 3; }
  Index count_held() const;  // by all the ranks

  // These give this rank's range of the identities, in order; a vector has three numbers for each.
  Box rows(Index width) const;
  std::vector<double> positions();  // not wrapped into the box
  std::vector<double> velocities(const VectorView& coefficients);
  // Of a field on the grid `refine` times the flow's, by six-point Lagrange interpolation.
  std::vector<double> values(const ConstRealView& block, Index refine);
  // Takes, for a moment, as much memory as those do. For planning.
  void count_peak_memory(Index finest_refine);

  void save(ArchiveWriter& archive);
  void restore(ArchiveReader& archive);

 private:
  void take_velocity(const VectorView& coefficients);
  void load(ArchiveReader& archive, const std::string& path);
  ParticleList list_alike();
  std::vector<double> by_identity(ParticleList& list, Index width);

  Runtime& runtime_;
  const Decomposition& decomposition_;
  Grid grid_;
  TracerSettings settings_;
  Stream& stream_;
  Box reach_;  // the cells in which the velocity is known
  Field<Real3> coefficients_;
  Redistribution to_blocks_;
  std::unique_ptr<ParticleList> list_;
  Buffer<Index> strayed_;  // in pinned memory
  bool settled_ = true;
};

}  // namespace batchelor
