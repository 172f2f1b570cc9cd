#include "batchelor/device/host_memory.hpp"

#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace batchelor {
namespace {

namespace fs = std::filesystem;

// The number that follows `label` in a file, or that the file begins with.
std::optional<Index> number_in(const fs::path& path, const std::string& label = "") {
  std::ifstream file(path);
  std::string word;
  while (!label.empty() && file >> word && word != label) continue;
  Index number = 0;
  if (file >> number) return number;
  return {};
}

// The names of the files in one version of Linux control groups. The page cache is not counted as
// used, because the kernel frees it on demand.
struct Hierarchy {
  std::string_view tag;  // in /proc/self/cgroup, before the group's path
  const char* mount;
  const char* limit;
  std::array<const char*, 2> held;  // in memory.stat
};

constexpr std::array hierarchies{
    Hierarchy{"::", "sys/fs/cgroup", "memory.max", {"anon", "shmem"}},
    Hierarchy{
        ":memory:", "sys/fs/cgroup/memory", "memory.limit_in_bytes", {"total_rss", "total_shmem"}},
};

Index room_in(const fs::path& group, const Hierarchy& hierarchy) {
  Index room = number_in(group / hierarchy.limit).value_or(std::numeric_limits<Index>::max());
  for (const char* label : hierarchy.held) {
    room -= number_in(group / "memory.stat", label).value_or(0);
  }
  return std::max<Index>(room, 0);
}

}  // namespace

Index available_host_bytes(const fs::path& root) {
  Index least = number_in(root / "proc/meminfo", "MemAvailable:").value_or(0) * 1024;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    for (const Hierarchy& hierarchy : hierarchies) {
      const std::size_t tag = line.find(hierarchy.tag);
      if (tag == std::string::npos) continue;
      fs::path group = root / hierarchy.mount;
      least = std::min(least, room_in(group, hierarchy));
      const fs::path levels = fs::path(line.substr(tag + hierarchy.tag.size())).relative_path();
      for (const fs::path& level : levels) {
        least = std::min(least, room_in(group /= level, hierarchy));
      }
    }
  }
  return least;
}

}  // namespace batchelor
