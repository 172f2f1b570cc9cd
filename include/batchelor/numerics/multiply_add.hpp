#pragma once

#include <cmath>
#include <type_traits>

#include "batchelor/core/portable.hpp"

namespace batchelor {

// Converts a number to T, which is a float, a double or a SIMD vector of either.
template <class T, class Number>
BATCHELOR_PORTABLE T as(Number number) {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, Number>) {
    return T(number);
  } else {
    return T(typename T::value_type(number));
  }
}

// Computes a b + c in one fused instruction. Compilers often split std::fma of a SIMD vector into
// scalar operations, so for vectors this relies on compiling with floating-point contraction on.
template <class T>
BATCHELOR_PORTABLE T multiply_add(T a, T b, T c) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fma(a, b, c);
  } else {
    return a * b + c;
  }
}

}  // namespace batchelor
