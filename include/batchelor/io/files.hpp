// A file bears its final name only once it is complete and on disk, so that a kill or a power cut
// leaves either the whole file or none.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace batchelor {

inline constexpr std::string_view partial_extension = ".partial";

// Returns the temporary name under which `path` is written.
std::filesystem::path partial_name(const std::filesystem::path& path);
// Flushes the file at partial_name(path) to disk, and renames it to `path`.
void publish(const std::filesystem::path& path);

// Returns once a file's bytes, or a directory's entries, are on disk.
void sync_to_disk(const std::filesystem::path& path);

// Throws for a call on a file that has just failed, with the cause that errno gives.
[[noreturn]] void fail_to(const std::string& action, const std::filesystem::path& path);

void write_text(const std::filesystem::path& path, std::string_view text);
std::string read_text(const std::filesystem::path& path);

}  // namespace batchelor
