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

// Atomically adds any amount to such a counter.
BATCHELOR_PORTABLE void atomic_add(Index& counter, Index amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&counter),
            static_cast<unsigned long long>(amount));
#else
  std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
#endif
}

BATCHELOR_PORTABLE void atomic_set_bit(std::uint64_t& word, int bit) {
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<unsigned long long*>(&word), 1ULL << bit);
#else
  std::atomic_ref(word).fetch_or(std::uint64_t{1} << bit, std::memory_order_relaxed);
#endif
}

// These read and write a number that another thread may be reading or writing, in no set order.
template <class T>
BATCHELOR_PORTABLE T load_relaxed(const T* number) {
#ifdef __CUDA_ARCH__
  return *number;
#else
  return std::atomic_ref(*const_cast<T*>(number)).load(std::memory_order_relaxed);
#endif
}
template <class T>
BATCHELOR_PORTABLE void store_relaxed(T& number, T value) {
#ifdef __CUDA_ARCH__
  number = value;
#else
  std::atomic_ref(number).store(value, std::memory_order_relaxed);
#endif
}

// Atomically raises a shared number to `value`, if that is larger. Neither may be negative, so
// their bits are in the order of their sizes.
BATCHELOR_PORTABLE void atomic_raise(double& largest, double value) {
#ifdef __CUDA_ARCH__
  if (value > largest) {
    atomicMax(reinterpret_cast<long long*>(&largest), __double_as_longlong(value));
  }
#else
  const std::atomic_ref shared(largest);
  double seen = shared.load(std::memory_order_relaxed);
  while (value > seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

}  // namespace batchelor
