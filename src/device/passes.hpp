// The two implementations of the fused passes.
#pragma once

#include <memory>

#include "batchelor/device/device.hpp"

namespace batchelor {

std::unique_ptr<FusedPasses> make_cpu_passes(const PassShape& shape);
std::unique_ptr<FusedPasses> make_gpu_passes(Device& device, const PassShape& shape,
                                             Stream& stream);

}  // namespace batchelor
