// The two drivers of path_column.hpp. Each leaves its sums in parts, one from each thread block.
#pragma once

#include <string>

#include "path_arguments.hpp"
#include "rate_system.hpp"

namespace batchelor {

// The code that NVRTC compiles. Its thread blocks are 32 by planes_in_item.
std::string path_kernel_code(const RateSystem& system);

// Does the work of that many thread blocks, and walks the system's tree for each rate.
void follow_paths_on_cpu(const RateSystem& system, const PathArguments& arguments, Index blocks);

}  // namespace batchelor
