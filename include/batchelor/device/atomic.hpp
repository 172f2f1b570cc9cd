#pragma once

#include <atomic>

#include "batchelor/core/box.hpp"

namespace batchelor {

// Atomically adds one to a counter that a kernel's threads share, and returns its old value.
BATCHELOR_PORTABLE Index fetch_and_increment(Index& counter) {
#ifdef __CUDA_ARCH__
  return Index(atomicAdd(reinterpret_cast<unsigned long long*>(&counter), 1ULL));
#else
  return std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed);
#endif
}

}  // namespace batchelor
