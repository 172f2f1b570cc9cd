#pragma once

#include <array>

#include "batchelor/core/portable.hpp"

namespace batchelor {

// Several sums that a reduction computes together.
template <int Count>
struct Sums {
  std::array<double, Count> value{};

  BATCHELOR_PORTABLE void merge(const Sums& other) {
    for (int i = 0; i < Count; ++i) value[i] += other.value[i];
  }
  BATCHELOR_PORTABLE void scale(double factor) {
    for (double& sum : value) sum *= factor;
  }
};

}  // namespace batchelor
