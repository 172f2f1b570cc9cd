// Helpers for code that calls the CUDA runtime directly.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "batchelor/core/error.hpp"
#include "batchelor/device/stream.hpp"

namespace batchelor {

inline void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw Error(std::string(call) + ": " + cudaGetErrorString(status));
}

inline cudaStream_t cuda_stream(const Stream& stream) {
  return static_cast<cudaStream_t>(stream.native());
}

}  // namespace batchelor
