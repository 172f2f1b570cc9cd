#pragma once

#include <cuda_runtime_api.h>

namespace batchelor {

// Loads a kernel that does nothing, which succeeds only if the build has code for the current GPU.
cudaError_t load_probe_kernel();

}  // namespace batchelor
