#include "batchelor/device/delay.hpp"

#include <chrono>
#include <cstdint>
#include <thread>

#ifdef __CUDACC__
#include "batchelor/device/cuda_check.hpp"
#endif

namespace batchelor {

#ifdef __CUDACC__
namespace {

__device__ std::uint64_t now_in_nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void idle(std::uint64_t nanoseconds) {
  const std::uint64_t start = now_in_nanoseconds();
  while (now_in_nanoseconds() - start < nanoseconds) __nanosleep(200);
}

}  // namespace
#endif

void delay([[maybe_unused]] Stream& stream, double seconds) {
#ifdef __CUDACC__
  if (stream.on_gpu()) {
    idle<<<1, 1, 0, cuda_stream(stream)>>>(std::uint64_t(1e9 * seconds));
    check_cuda(cudaGetLastError(), "launching a delay");
    return;
  }
#endif
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

}  // namespace batchelor
