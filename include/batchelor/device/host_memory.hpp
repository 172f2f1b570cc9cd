#pragma once

#include <filesystem>

#include "batchelor/core/box.hpp"

namespace batchelor {

// Returns the bytes of host memory that the processes on this node could still allocate. That is
// the node's available memory, or less if a control group, such as a batch job's, is nearer its
// limit. `root` is the directory that holds proc/ and sys/.
Index available_host_bytes(const std::filesystem::path& root = "/");

}  // namespace batchelor
