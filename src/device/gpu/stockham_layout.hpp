// How stockham.cuh holds a line, which the host must know in order to launch its kernels.
#pragma once

namespace batchelor {

// The values of a line that a thread holds, which is also the largest radix.
constexpr int values_held = 8;

// In shared memory a line has a gap after this many values, which keeps the stages' writes out of
// each other's banks.
constexpr int gap_after = 8;

// The radices of a transform's stages, in their order.
template <int First, int... Later>
struct Radices {
  static constexpr int first = First;
};

}  // namespace batchelor
