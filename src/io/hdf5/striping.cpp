#include "batchelor/io/hdf5/striping.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <system_error>

namespace batchelor {
namespace {

constexpr Index large_file_bytes = Index{1} << 30;
// This is the size of ROMIO's buffer, which moves one stripe in each round.
constexpr Index stripe_bytes = Index{16} << 20;

bool user_chose_striping(const MpiHints& own) {
  constexpr std::array variables{"ROMIO_HINTS", "MPICH_MPIIO_HINTS",
                                 "OMPI_MCA_fs_lustre_stripe_size",
                                 "OMPI_MCA_fs_lustre_stripe_width"};
  return std::ranges::any_of(own,
                             [](const auto& hint) { return hint.first.starts_with("strip"); }) ||
         std::ranges::any_of(variables,
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

// Returns the layout that Lustre gives to a directory's new files, which is empty if it has none.
// There is no result for a directory on another file system.
std::optional<std::string> lustre_layout(const std::filesystem::path& directory) {
  std::string layout(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(directory.c_str(), "lustre.lov", layout.data(), layout.size());
  if (size < 0 && errno != ENODATA) return std::nullopt;
  return layout.substr(0, std::max<ssize_t>(size, 0));
}

// `lfs setstripe` gives a directory a layout, which the directories made in it later inherit. A
// directory without one may report the file system's default. So a layout was chosen if it differs
// from that of a directory above it.
bool directory_chose_striping(const std::filesystem::path& directory) {
  std::error_code unknown;
  std::filesystem::path above = std::filesystem::canonical(directory, unknown);
  const std::string layout = lustre_layout(above).value_or("");
  while (!layout.empty() && above.has_relative_path()) {
    above = above.parent_path();
    if (lustre_layout(above).value_or(layout) != layout) return true;
  }
  return false;
}

}  // namespace

// The count is a power of two, because ROMIO uses a number of writers that divides it.
MpiHints default_hints(const World& world, const MpiHints& own,
                       const std::filesystem::path& directory, Index file_bytes) {
  if (file_bytes < large_file_bytes) return {};
  const auto chosen = [&] {
    return user_chose_striping(own) || directory_chose_striping(directory) ? "chosen" : "";
  };
  if (!on_root(world, chosen).empty()) return {};
  const auto gibibytes = std::uint64_t(file_bytes >> 30);
  const std::uint64_t stripes = std::clamp<std::uint64_t>(std::bit_ceil(gibibytes), 8, 64);
  return {{"striping_factor", std::to_string(stripes)},
          {"striping_unit", std::to_string(stripe_bytes)}};
}

Index array_alignment(const MpiHints& own, Index file_bytes) {
  if (file_bytes < large_file_bytes) return 1;
  for (const char* name : {"striping_unit", "stripe_size"}) {
    const Index bytes = own.contains(name) ? std::strtoll(own.at(name).c_str(), nullptr, 10) : 0;
    if (bytes > 0) return std::min(bytes, large_file_bytes);
  }
  return stripe_bytes;
}

}  // namespace batchelor
