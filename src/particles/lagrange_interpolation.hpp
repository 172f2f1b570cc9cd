#pragma once

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/particles/particles.hpp"
#include "particle_list.hpp"

namespace batchelor {

// Interpolates a field on a fine grid to the tracers. The stencil needs a halo, so the block is
// fetched into a buffer with a halo, a slab of planes at a time.
class LagrangeInterpolation {
 public:
  LagrangeInterpolation(Runtime& runtime, const Decomposition& decomposition, const Grid& flow_grid,
                        Index refine);

  // Writes a record for each tracer, whose first number is the interpolated value. The tracers must
  // have migrated. It is collective, and waits for the stream.
  void interpolate(const FetchField& fetch, const ParticleList& tracers, ParticleRecord* records,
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
