// Reductions combine in an order that depends only on the box and the kind of device, so they
// repeat bit for bit, whatever the number of CPU threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "batchelor/core/sums.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {

// A reduction to the largest of some non-negative numbers. NaN counts as infinite.
struct Largest {
  double value = 0;

  BATCHELOR_PORTABLE void merge(const Largest& other) {
    value = std::isnan(other.value) ? std::numeric_limits<double>::infinity()
                                    : std::fmax(value, other.value);
  }
};

// A reduction to the least and the greatest value. The least is stored negated, so that one maximum
// merges both, also across ranks.
struct Extremes {
  std::array<double, 2> maxima{-std::numeric_limits<double>::infinity(),
                               -std::numeric_limits<double>::infinity()};

  BATCHELOR_PORTABLE static Extremes of(double value) { return {{-value, value}}; }
  double lowest() const { return -maxima[0]; }
  double highest() const { return maxima[1]; }

  BATCHELOR_PORTABLE void merge(const Extremes& other) {
    for (int i = 0; i < 2; ++i) {
      if (other.maxima[i] > maxima[i]) maxima[i] = other.maxima[i];
    }
  }
  // It does not matter how often a value is counted.
  BATCHELOR_PORTABLE void scale(double /*factor*/) {}
};

namespace launch {

inline constexpr Index most_parts = 1024;

#ifdef __CUDACC__
// Merges the results of the first `Lanes` threads of a warp into its first thread.
template <int Lanes, class Result>
__device__ Result merge_warp(Result result) {
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) {
    int words[sizeof(Result) / sizeof(int)];
    memcpy(words, &result, sizeof(Result));
    for (int& word : words) word = __shfl_down_sync(~0U, word, distance);
    Result other;
    memcpy(static_cast<void*>(&other), words, sizeof(Result));
    result.merge(other);
  }
  return result;
}

// Merges the results of a block of `Threads` into its first thread. CUB's BlockReduce adds in
// another order, which would change the last bits of every sum and so of every adaptive step.
template <int Threads, class Result>
__device__ Result merge_block(Result result) {
  constexpr int warps = Threads / 32;
  __shared__ double storage[warps][sizeof(Result) / sizeof(double)];
  result = merge_warp<32>(result);
  if (threadIdx.x % 32 == 0) memcpy(storage[threadIdx.x / 32], &result, sizeof(Result));
  __syncthreads();
  if (threadIdx.x >= 32) return result;
  memcpy(static_cast<void*>(&result), storage[threadIdx.x % warps], sizeof(Result));
  return merge_warp<warps>(result);
}

template <class Result, class Kernel>
__global__ void __launch_bounds__(block_threads, blocks_at_once<Kernel>)
    reduce(const Box box, const __grid_constant__ Kernel kernel, Result* parts) {
  const auto unravel = [&](Index n) {
    const Index row = n / box.count[0];
    return Index3{n % box.count[0], row % box.count[1], row / box.count[1]};
  };
  const Index3 step = unravel(Index{gridDim.x} * block_threads);
  Result result;
  for (Index3 i = unravel(Index{blockIdx.x} * block_threads + threadIdx.x); i[2] < box.count[2];) {
    result.merge(kernel(Index3{box.first[0] + i[0], box.first[1] + i[1], box.first[2] + i[2]}));
    for (int d = 0; d < 3; ++d) i[d] += step[d];
    if (i[0] >= box.count[0]) i[0] -= box.count[0], ++i[1];
    if (i[1] >= box.count[1]) i[1] -= box.count[1], ++i[2];
  }
  result = merge_block<block_threads>(result);
  if (threadIdx.x == 0) parts[blockIdx.x] = result;
}

template <class Result>
__global__ void __launch_bounds__(block_threads)
    merge_parts(const Result* parts, Index count, Result* total) {
  Result result;
  for (Index i = threadIdx.x; i < count; i += block_threads) result.merge(parts[i]);
  result = merge_block<block_threads>(result);
  if (threadIdx.x == 0) *total = result;
}
#endif

}  // namespace launch

// Merges kernel(i) over the points of a box into `total`, in device or pinned memory, without
// waiting.
template <class Kernel, class Result>
void reduce_into(Stream& stream, const Box& box, const Kernel& kernel, Result* total) {
  static_assert(launch::most_parts * sizeof(Result) <= Stream::scratch_bytes);
  static_assert(sizeof(Result) % sizeof(double) == 0);
  auto* parts = static_cast<Result*>(stream.scratch());
#ifdef __CUDACC__
  if (stream.on_gpu()) {
    constexpr int threads = launch::block_threads;
    const Index blocks = std::min(Index{launch::most_parts}, ceil_div(box.volume(), threads));
    if (blocks > 0) {
      launch::reduce<<<unsigned(blocks), threads, 0, cuda_stream(stream)>>>(box, kernel, parts);
    }
    launch::merge_parts<<<1, threads, 0, cuda_stream(stream)>>>(parts, blocks, total);
    check_cuda(cudaGetLastError(), "launching a reduction");
    return;
  }
#endif
  const Index slabs = std::min(box.count[2], Index{launch::most_parts});
#pragma omp parallel for firstprivate(kernel) num_threads(launch::threads_for(box))
  for (Index part = 0; part < slabs; ++part) {
    const Box slab = box.part(2, part, slabs);
    Result result;
    for (Index z = slab.first[2]; z < slab.end(2); ++z) {
      for (Index y = slab.first[1]; y < slab.end(1); ++y) {
        Result row;
        for (Index x = slab.first[0]; x < slab.end(0); ++x) row.merge(kernel(Index3{x, y, z}));
        result.merge(row);
      }
    }
    std::construct_at(parts + part, result);
  }
  Result result;
  for (Index part = 0; part < slabs; ++part) result.merge(parts[part]);
  std::construct_at(total, result);
}

// Merges kernel(i) over the points of a box, waits for the result, and returns it.
template <class Kernel>
auto reduce(Stream& stream, const Box& box, const Kernel& kernel) {
  decltype(kernel(Index3{})) result;
  auto* total = static_cast<decltype(result)*>(stream.scratch());
  reduce_into(stream, box, kernel, total);
  stream.copy(&result, total, sizeof(result));
  stream.synchronise();
  return result;
}

}  // namespace batchelor
