#pragma once

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/runtime.hpp"
#include "batchelor/core/precision.hpp"

namespace batchelor {

// A rank's block of a field on the grid `refine` times the flow's.
struct RefinedBlock {
  RealView values;
  Index refine = 1;
};

// Moves a field to another grid by Fourier padding or truncation, one axis and a few planes at a
// time; an unchanged grid is copied exactly. `scratch` is a block of the finer grid, and may be
// the target. Collective.
void resample(Runtime& runtime, const Decomposition& decomposition, const RefinedBlock& source,
              const RefinedBlock& target, const RealView& scratch, Stream& stream);

// The device memory that it takes meanwhile, at most, given the block of the finer grid.
Index resample_bytes(const Box& finer_block);

}  // namespace batchelor
