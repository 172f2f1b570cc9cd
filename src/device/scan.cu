#include "batchelor/device/scan.hpp"

#include <numeric>

#ifdef __CUDACC__
#include <cub/device/device_scan.cuh>

#include "batchelor/device/cuda_check.hpp"
#endif

namespace batchelor {

void exclusive_scan([[maybe_unused]] Stream& stream, Index* values, Index count) {
#ifdef __CUDACC__
  if (stream.on_gpu()) {
    std::size_t bytes = Stream::scratch_bytes;
    check_cuda(cub::DeviceScan::ExclusiveSum(stream.scratch(), bytes, values, values, int(count),
                                             cuda_stream(stream)),
               "cub::DeviceScan::ExclusiveSum");
    return;
  }
#endif
  std::exclusive_scan(values, values + count, values, Index{0});
}

}  // namespace batchelor
