// The CPU's vectors, as the tuned drivers use them.
#pragma once

#include <experimental/simd>

#include "batchelor/core/box.hpp"

namespace batchelor {

namespace stdx = std::experimental;

// These load and store a SIMD vector of neighbouring values. Lanes past `count` read as zero and
// are not written.
template <class T>
stdx::native_simd<T> load(const T* from, Index count) {
  using Pack = stdx::native_simd<T>;
  if (count >= Index{Pack::size()}) return {from, stdx::element_aligned};
  return Pack([&](auto lane) { return Index(lane) < count ? from[lane] : T{0}; });
}

template <class T>
void store(const stdx::native_simd<T>& values, T* to, Index count) {
  if (count >= Index(values.size())) {
    values.copy_to(to, stdx::element_aligned);
    return;
  }
  for (Index lane = 0; lane < count; ++lane) to[lane] = values[lane];
}

}  // namespace batchelor
