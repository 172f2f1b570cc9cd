#include "probe_kernel.hpp"

namespace batchelor {
namespace {

__global__ void do_nothing() {}

}  // namespace

cudaError_t load_probe_kernel() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, do_nothing);
}

}  // namespace batchelor
