// Reductions combine in an order that depends only on the box and the kind of device, so they
// repeat bit for bit, whatever the number of CPU threads.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "batchelor/device/for_each.hpp"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>
#endif

namespace batchelor {

template <int Count>
struct Sums {
  std::array<double, Count> value{};

  BATCHELOR_PORTABLE void merge(const Sums& other) {
    for (int i = 0; i < Count; ++i) value[i] += other.value[i];
  }
};

// The largest of numbers that are not negative. NaN counts as infinite.
struct Largest {
  double value = 0;

  BATCHELOR_PORTABLE void merge(const Largest& other) {
    value = std::isnan(other.value) ? std::numeric_limits<double>::infinity()
                                    : std::fmax(value, other.value);
  }
};

#ifdef __CUDACC__
namespace launch {

template <class Result, class Kernel>
__global__ void __launch_bounds__(block_threads)
    reduce(const Box box, const Kernel kernel, Result* partial) {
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
  using BlockReduce = cub::BlockReduce<Result, block_threads>;
  __shared__ typename BlockReduce::TempStorage storage;
  result = BlockReduce(storage).Reduce(result, [](Result a, const Result& b) {
    a.merge(b);
    return a;
  });
  if (threadIdx.x == 0) partial[blockIdx.x] = result;
}

}  // namespace launch
#endif

// Merges kernel(i) over the points of a box, and waits for the result.
template <class Kernel>
auto reduce([[maybe_unused]] Stream& stream, const Box& box, const Kernel& kernel) {
  using Result = decltype(kernel(Index3{}));
  const auto merged = [](const std::vector<Result>& partial) {
    Result result;
    for (const Result& part : partial) result.merge(part);
    return result;
  };
  if (box.empty()) return Result{};
#ifdef __CUDACC__
  if (stream.on_gpu()) {
    constexpr Index most_blocks = 1024;
    static_assert(most_blocks * sizeof(Result) <= Stream::scratch_bytes);
    const Index blocks =
        std::min(Index{most_blocks}, ceil_div(box.volume(), launch::block_threads));
    launch::reduce<<<unsigned(blocks), launch::block_threads, 0, cuda_stream(stream)>>>(
        box, kernel, static_cast<Result*>(stream.scratch()));
    check_cuda(cudaGetLastError(), "launching a reduction");
    std::vector<Result> partial(blocks);
    stream.copy(partial.data(), stream.scratch(), blocks * Index{sizeof(Result)});
    stream.synchronise();
    return merged(partial);
  }
#endif
  std::vector<Result> planes(box.count[2]);
#pragma omp parallel for firstprivate(kernel, box) if (box.volume() >= launch::points_worth_threads)
  for (Index z = 0; z < box.count[2]; ++z) {
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      Result row;
      for (Index x = box.first[0]; x < box.end(0); ++x) {
        row.merge(kernel(Index3{x, y, box.first[2] + z}));
      }
      planes[z].merge(row);
    }
  }
  return merged(planes);
}

}  // namespace batchelor
