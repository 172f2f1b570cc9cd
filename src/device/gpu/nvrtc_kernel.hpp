#pragma once

#include <memory>
#include <string>
#include <vector>

#include "batchelor/device/compiled_kernel.hpp"

namespace batchelor {

struct NvrtcOptions {
  int capability = 0;  // of the GPU, such as 90
  bool caches = true;  // whether NVRTC may use its cache on disk
};

// Compiles CUDA C++ to the GPU's machine code. NVRTC refuses a GPU that is newer than itself, and
// for such a one this returns PTX, which the driver compiles when it loads it.
std::vector<char> nvrtc_image(const std::string& code, const NvrtcOptions& options);

// Compiles the code, and loads it on the current GPU.
std::unique_ptr<CompiledKernel> compile_with_nvrtc(const std::string& code, Index shared_bytes,
                                                   const NvrtcOptions& options);

}  // namespace batchelor
