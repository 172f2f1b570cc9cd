#pragma once

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/core/grid.hpp"
#include "particle_list.hpp"

namespace batchelor {

// Interpolates a field on a fine grid to the tracers. A block has no halo, so it is copied into one
// that has, a slab of planes at a time.
class LagrangeInterpolation {
 public:
  LagrangeInterpolation(Runtime& runtime, const Decomposition& decomposition, const Grid& flow_grid,
                        Index refine);

  // Gives each of the settled tracers a record whose first number is the value. Collective; waits.
  void interpolate(const ConstRealView& block, const ParticleList& tracers, ParticleRecord* records,
                   Stream& stream);

 private:
  Box slab(int rank, Index number) const;

  Runtime& runtime_;
  const Decomposition& decomposition_;
  Grid flow_grid_;
  Index refine_;
  Index slabs_ = 1;
  Buffer<double> room_;
};

}  // namespace batchelor
