#pragma once

#include <cstddef>
#include <filesystem>
#include <nlohmann/json.hpp>

namespace batchelor {

// Parses a file of at most `most_bytes`. If it cannot be read, is longer, is nested too deeply or
// is not JSON, this raises an Error with a cause that leaves the file's name to the caller.
nlohmann::ordered_json read_json(const std::filesystem::path& path, std::size_t most_bytes);

}  // namespace batchelor
