// Moves periodic fields from one grid to another, by Fourier padding or truncation.
#pragma once

#include <string>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/runtime.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {

// A rank's block of a field on the grid `refine` times the flow's.
struct RefinedBlock {
  RealView values;
  Index refine = 1;
};

// Resamples `source` into `target`, along one axis and on a few planes at a time. If the grids are
// the same, it copies the field exactly. `scratch` is a block of the finer grid, and may be the
// target. Collective.
void resample(Runtime& runtime, const Decomposition& decomposition, const RefinedBlock& source,
              const RefinedBlock& target, const RealView& scratch, Stream& stream);

// Allocates and frees what `resample` does between these two grids, so that a plan counts it.
void count_resample_memory(Runtime& runtime, const Decomposition& decomposition,
                           Index source_refine, Index target_refine, Stream& stream);

struct FieldInArchive {
  ArchiveReader& archive;
  std::string path;
  Index3 points{};
  double addend = 0;  // is added to its values
};

// Reads a stored field of any grid, and resamples it into the target. The stored grid need not suit
// the layout of the ranks or fit in their memory. `scratch` is a dense array in the target's
// precision. If neither it nor the target will hold this rank's share of the planes, it allocates
// room. Collective.
void resample_stored(Runtime& runtime, const Decomposition& decomposition,
                     const FieldInArchive& source, const RefinedBlock& target,
                     const RealView& scratch, Stream& stream);

}  // namespace batchelor
