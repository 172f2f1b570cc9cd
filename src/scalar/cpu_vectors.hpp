// The CPU's vectors, as the tuned drivers use them.
#pragma once

// With AVX-512, GCC 12 warns of faults inside its own headers that are not there.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <experimental/simd>
#pragma GCC diagnostic pop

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
