#pragma once

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/particles/particles.hpp"
#include "particle_list.hpp"

namespace batchelor {

// A value is that of the polynomial through six points along each axis. A gradient loses an order
// and weighs the smallest scales more, so it takes eight.
enum class Interpolated : std::uint8_t { value, gradient };

// Interpolates a field on a fine grid to the particles. The stencil needs a halo, so the block is
// fetched into a buffer with a halo, a slab of planes at a time.
class LagrangeInterpolation {
 public:
  LagrangeInterpolation(Runtime& runtime, const Decomposition& decomposition, const Grid& flow_grid,
                        Index refine, Interpolated what);

  // Writes a record of `results` for each particle, which holds the gradient, or has the value as
  // its first number. The particles must have migrated. It is collective, and waits for the stream.
  void interpolate(const FetchField& fetch, const ParticleList& particles,
                   const ParticleList& results, Stream& stream);

 private:
  Box slab(int rank, Index number) const;
  Box with_stencil(Box box) const;

  Runtime& runtime_;
  const Decomposition& decomposition_;
  Grid flow_grid_;
  Index refine_;
  Interpolated what_;
  Index slabs_ = 1;
  Buffer<double> room_;
};

}  // namespace batchelor
