#pragma once

#include <memory>
#include <string>

#include "batchelor/device/compiled_kernel.hpp"

namespace batchelor {

// Compiles CUDA C++ for a compute capability such as 90, and loads it on the current GPU.
std::unique_ptr<CompiledKernel> compile_with_nvrtc(const std::string& code, Index shared_bytes,
                                                   int capability);

}  // namespace batchelor
