#pragma once

#include <filesystem>

#include "batchelor/core/box.hpp"

namespace batchelor {

// What this process and those beside it could still take: the node's available memory, or less if
// a control group, such as a batch job's, is nearer its limit. `root` holds proc/ and sys/.
Index available_host_bytes(const std::filesystem::path& root = "/");

}  // namespace batchelor
