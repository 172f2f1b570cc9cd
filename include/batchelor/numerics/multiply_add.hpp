#pragma once

#include <cmath>
#include <type_traits>

#include "batchelor/core/portable.hpp"

namespace batchelor {

// a b + c in one instruction. Compilers often split the fma of a vector into its lanes, so code
// that uses vectors is compiled with contraction on instead.
template <class T>
BATCHELOR_PORTABLE T multiply_add(T a, T b, T c) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fma(a, b, c);
  } else {
    return a * b + c;
  }
}

}  // namespace batchelor
