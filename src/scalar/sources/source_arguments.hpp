// What the kernel of a CompiledSource is given. NVRTC compiles this file too.
#pragma once

#ifndef __CUDACC_RTC__
#include "batchelor/numerics/formula_block.hpp"
#include "batchelor/scalar/noise.hpp"
#endif

namespace batchelor {

struct SourceArguments {
  static constexpr int most_fields = 8;

  // These four are those of a SourceSum, and the last two those of an Impulse.
  void* q = nullptr;
  double keep = 0;
  double offset = 0;
  double dt = 0;

  FormulaBlock block;
  void* theta = nullptr;
  Noise noise;
  const void* fields[most_fields]{};  // the scalars that a formula reads, with its own first
  double bases[most_fields]{};        // which their floats leave out
  const void* rows = nullptr;         // the complex amplitudes of a sum of waves
  double* parts = nullptr;            // three sums from each thread block
};

}  // namespace batchelor
