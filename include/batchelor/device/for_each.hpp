// A kernel is a small struct of views and coefficients with a BATCHELOR_PORTABLE call operator.
// Files that launch one end in .cu.
#pragma once

#include <algorithm>

#include "batchelor/core/view.hpp"
#include "batchelor/device/cpu_threads.hpp"
#include "batchelor/device/stream.hpp"

#ifdef __CUDACC__
#include "batchelor/device/cuda_check.hpp"
#endif

namespace batchelor {
namespace launch {

inline constexpr int block_threads = 256;
inline constexpr Index points_worth_threads = 2048;

// Returns the number of the CPU's threads for a loop over a box.
inline int threads_for(const Box& box, Index worth_threads = points_worth_threads) {
  return box.volume() >= worth_threads ? loop_threads() : 1;
}

// A kernel with a member `blocks_at_once` has its registers limited, so that a multiprocessor runs
// that many of its thread blocks together. Zero leaves the choice to the compiler.
template <class Kernel>
constexpr int blocks_at_once = 0;
template <class Kernel>
  requires requires { Kernel::blocks_at_once; }
constexpr int blocks_at_once<Kernel> = Kernel::blocks_at_once;

#ifdef __CUDACC__
template <class Kernel>
__global__ void __launch_bounds__(block_threads, blocks_at_once<Kernel>)
    for_each(const Box box, const __grid_constant__ Kernel kernel) {
  const Index in_plane = Index{blockIdx.x} * block_threads + threadIdx.x;
  const Index y = in_plane / box.count[0];
  if (y >= box.count[1]) return;
  for (Index z = blockIdx.y; z < box.count[2]; z += gridDim.y) {
    kernel(Index3{box.first[0] + in_plane - y * box.count[0], box.first[1] + y, box.first[2] + z});
  }
}
#endif

template <class Kernel>
struct Numbered {
  static constexpr Index row = block_threads;

  Kernel kernel;
  Index count;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    if (const Index n = i[1] * row + i[0]; n < count) kernel(n);
  }
};

}  // namespace launch

// Calls kernel(i) for every point i of a box, in any order. On the CPU, a box of fewer than
// `worth_threads` points runs on a single thread.
template <class Kernel>
void for_each([[maybe_unused]] Stream& stream, const Box& box, const Kernel& kernel,
              Index worth_threads = launch::points_worth_threads) {
  if (box.empty()) return;
#ifdef __CUDACC__
  if (stream.on_gpu()) {
    constexpr Index enough_blocks = 16384;  // beyond that, threads take several planes each
    const Index per_plane = ceil_div(box.count[0] * box.count[1], launch::block_threads);
    const dim3 blocks(unsigned(per_plane),
                      unsigned(std::min(box.count[2], ceil_div(enough_blocks, per_plane))));
    launch::for_each<<<blocks, launch::block_threads, 0, cuda_stream(stream)>>>(box, kernel);
    check_cuda(cudaGetLastError(), "launching a kernel");
    return;
  }
#endif
#pragma omp parallel for collapse(2) firstprivate(kernel, box) \
    num_threads(launch::threads_for(box, worth_threads))
  for (Index z = 0; z < box.count[2]; ++z) {
    for (Index y = 0; y < box.count[1]; ++y) {
      for (Index x = 0; x < box.count[0]; ++x) {
        kernel(Index3{box.first[0] + x, box.first[1] + y, box.first[2] + z});
      }
    }
  }
}

// Calls kernel(n) for n = 0 to count - 1, in any order.
template <class Kernel>
void for_each_number(Stream& stream, Index count, const Kernel& kernel) {
  using Rows = launch::Numbered<Kernel>;
  for_each(stream, {{}, {Rows::row, ceil_div(count, Rows::row), 1}}, Rows{kernel, count});
}

}  // namespace batchelor
