#pragma once

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/core/grid.hpp"
#include "tag_pile.hpp"

namespace batchelor {

// Interpolates a field on a fine grid to the tracers. A block has no halo, so it is copied into one
// that has, a slab of planes at a time.
class FineValues {
 public:
  FineValues(Runtime& runtime, const Decomposition& decomposition, const Grid& flow_grid,
             Index refine);

  // Gives each of the settled tracers a tag whose first number is the value. Collective; waits.
  void tag(const ConstRealView& block, const TagPile& tracers, Tag* tags, Stream& stream);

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
