// What the kernel that fills a field with a formula is given. NVRTC compiles this file too.
#pragma once

#ifndef __CUDACC_RTC__
#include "batchelor/numerics/formula_block.hpp"
#endif

namespace batchelor {

struct FieldArguments {
  static constexpr int most_times = 201;

  FormulaBlock block;
  void* data;
  long long stride[3];
  double base;  // which floats leave out
  bool is_single;
  double times[most_times];  // the time, and then the formula's functions of the time alone
};

}  // namespace batchelor
