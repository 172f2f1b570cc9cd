// How stockham.cuh holds a line, which the host must know in order to launch its kernels.
#pragma once

namespace batchelor {

// In shared memory a line has a gap after every few values, which keeps the stages' writes out of
// each other's banks. There is room for one after this many.
constexpr int least_gap_after = 8;

// The radices of a transform's stages, in their order.
template <int First, int... Later>
struct Radices {
  static constexpr int first = First;
};

}  // namespace batchelor
