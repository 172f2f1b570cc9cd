#pragma once

#include <array>

#include "batchelor/core/portable.hpp"

namespace batchelor {

// The weights of an even number of equally spaced points in the polynomial through them, at a
// fraction of the way across their middle interval.
template <int Points>
BATCHELOR_PORTABLE std::array<double, Points> lagrange_weights(double fraction) {
  constexpr int behind = Points / 2 - 1;
  std::array<double, Points> weights{};
  BATCHELOR_UNROLL
  for (int j = 0; j < Points; ++j) {
    weights[j] = 1;
    BATCHELOR_UNROLL
    for (int k = 0; k < Points; ++k) {
      if (k != j) weights[j] *= (fraction + behind - k) * (1.0 / (j - k));
    }
  }
  return weights;
}

}  // namespace batchelor
