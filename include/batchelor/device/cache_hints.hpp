// Hints to a GPU's caches. On the CPU they do nothing.
#pragma once

#ifndef __CUDACC_RTC__
#include "batchelor/core/portable.hpp"
#endif

namespace batchelor {

// Starts to fetch what will soon be read. The address need not be valid.
BATCHELOR_PORTABLE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
#endif
}

// Stores a value that will not be read again soon.
template <class T>
BATCHELOR_PORTABLE void store_streaming(T* address, T value) {
#ifdef __CUDA_ARCH__
  __stcs(address, value);
#else
  *address = value;
#endif
}

}  // namespace batchelor
