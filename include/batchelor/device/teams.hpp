// Many small reductions at once. Each is made by a team, which on a GPU is one thread block.
#pragma once

#include "batchelor/device/reduce.hpp"

namespace batchelor {

inline constexpr int team_size = launch::block_threads;

#ifdef __CUDACC__
namespace launch {

template <class Kernel>
__global__ void __launch_bounds__(team_size, blocks_at_once<Kernel>)
    for_each_team(Index first, const __grid_constant__ Kernel kernel) {
  const Index team = first + blockIdx.x;
  const auto result = merge_block<team_size>(kernel(team, int(threadIdx.x)));
  if (threadIdx.x == 0) kernel.finish(team, result);
}

}  // namespace launch
#endif

// For `count` teams from number `first` on, merges kernel(team, member) over the members, and gives
// the result to kernel.finish(team, result).
template <class Kernel>
void for_each_team([[maybe_unused]] Stream& stream, Index first, Index count,
                   const Kernel& kernel) {
  if (count == 0) return;
#ifdef __CUDACC__
  if (stream.on_gpu()) {
    launch::for_each_team<<<unsigned(count), team_size, 0, cuda_stream(stream)>>>(first, kernel);
    check_cuda(cudaGetLastError(), "launching a kernel");
    return;
  }
#endif
#pragma omp parallel for firstprivate(kernel) num_threads(loop_threads())
  for (Index team = first; team < first + count; ++team) {
    decltype(kernel(team, 0)) result;
    for (int member = 0; member < team_size; ++member) result.merge(kernel(team, member));
    kernel.finish(team, result);
  }
}

}  // namespace batchelor
