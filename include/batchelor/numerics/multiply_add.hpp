#pragma once

#include <cmath>
#include <type_traits>

#include "batchelor/core/portable.hpp"

namespace batchelor {

// A number as a T, which is a float, a double or a vector of either.
template <class T, class Number>
BATCHELOR_PORTABLE T as(Number number) {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, Number>) {
    return T(number);
  } else {
    return T(typename T::value_type(number));
  }
}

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
