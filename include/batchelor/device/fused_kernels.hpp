// The kernels of the fused transforms. Each transforms a batch of whole lines along one axis, and
// reads or writes only the modes that are kept.
#pragma once

#include "batchelor/core/precision.hpp"
#include "batchelor/device/fused_batches.hpp"

namespace batchelor {

struct FusedShape {
  Index3 points;
  Index row_modes;  // that are kept along x
  Index width;
  Index scalars;
  bool rows_are_shared;
  Precision precision = Precision::fp64;
};

class FusedKernels {
 public:
  // Such a line takes 72 KiB of shared memory, which every GPU that the program accepts has.
  static constexpr Index longest = 4096;
  // Whether the kernels can transform lines of this length. A row's length must also be even.
  static bool serve(Index length) {
    if (length < 4 || length > longest) return false;
    for (const Index prime : {2, 3, 5, 7}) {
      while (length % prime == 0) length /= prime;
    }
    return length == 1;
  }

  virtual ~FusedKernels() = default;

  virtual void columns(int axis, Direction direction, const ColumnBatch& batch) = 0;
  // The inverse along z, from modes that are doubles in either precision and may lie anywhere.
  virtual void columns_from_doubles(const ColumnBatch& batch) = 0;
  virtual void rows(RowWork work, const RowBatch& batch) = 0;
};

}  // namespace batchelor
