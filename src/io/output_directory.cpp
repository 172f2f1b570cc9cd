#include "batchelor/io/output_directory.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "batchelor/io/files.hpp"
#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor {
namespace {

namespace fs = std::filesystem;

// A family of files such as checkpoints/step-00000120.h5.
struct Numbered {
  std::string_view folder;
  std::string_view prefix;
  int digits;
  std::string_view extension;

  std::string name(Index number) const {
    return fmt::format("{}{:0{}}{}", prefix, number, digits, extension);
  }

  fs::path path(const fs::path& root, Index number) const { return root / folder / name(number); }

  // Only exact names count, so that a user's step-00000120-copy.h5 is not taken for the run's.
  std::map<Index, fs::path> list(const fs::path& root, std::string_view suffix = "") const {
    std::map<Index, fs::path> files;
    if (!fs::is_directory(root / folder)) return files;
    for (const fs::path& entry : fs::directory_iterator(root / folder)) {
      const std::string found = entry.filename();
      if (!found.starts_with(prefix)) continue;
      Index number = 0;
      std::from_chars(found.data() + prefix.size(), found.data() + found.size(), number);
      if (found == name(number).append(suffix)) files[number] = entry;
    }
    return files;
  }

  std::vector<fs::path> in_order(const fs::path& root) const {
    std::vector<fs::path> paths;
    for (const auto& [number, path] : list(root)) paths.push_back(path);
    return paths;
  }
};

constexpr Numbered checkpoint_files{"checkpoints", "step-", 8, ".h5"};
constexpr Numbered statistics_files{"statistics", "step-", 8, ".h5"};
constexpr Numbered snapshot_files{"snapshots", "step-", 8, ".h5"};
constexpr Numbered tracer_files{"tracers", "step-", 8, ".h5"};
constexpr Numbered particle_files{"particles", "step-", 8, ".h5"};
constexpr Numbered timing_files{"timing", "job-", 4, ".json"};
constexpr std::array families{checkpoint_files, statistics_files, snapshot_files,
                              tracer_files,     particle_files,   timing_files};

}  // namespace

fs::path OutputDirectory::checkpoint(Index step) const {
  return checkpoint_files.path(root_, step);
}

fs::path OutputDirectory::statistics(Index step) const {
  return statistics_files.path(root_, step);
}

fs::path OutputDirectory::snapshot(Index step) const { return snapshot_files.path(root_, step); }

fs::path OutputDirectory::tracers(Index step) const { return tracer_files.path(root_, step); }

fs::path OutputDirectory::particles(Index step) const { return particle_files.path(root_, step); }

std::vector<fs::path> OutputDirectory::checkpoints() const {
  return checkpoint_files.in_order(root_);
}

std::vector<fs::path> OutputDirectory::snapshots() const { return snapshot_files.in_order(root_); }

std::vector<fs::path> OutputDirectory::shelved_timings() const {
  return timing_files.in_order(root_);
}

// The oldest checkpoints come first, so that a removal cut short leaves a run that can resume.
std::vector<fs::path> OutputDirectory::own_files(std::string_view suffix) const {
  std::vector<fs::path> paths;
  for (const Numbered& family : families) {
    for (const auto& [number, path] : family.list(root_, suffix)) paths.push_back(path);
  }
  for (fs::path path : {checkpointed(), series(), probes(), timing(), snapshot_index(), origin()}) {
    path += suffix;
    if (fs::exists(path)) paths.push_back(path);
  }
  return paths;
}

std::vector<fs::path> OutputDirectory::results() const { return own_files(""); }

bool OutputDirectory::holds_nothing() const {
  return !fs::exists(deck()) && !fs::exists(criteria()) && results().empty();
}

bool OutputDirectory::holds_timing() const {
  return fs::exists(timing()) || !timing_files.list(root_).empty();
}

void OutputDirectory::remove_results() const {
  for (const fs::path& path : results()) fs::remove(path);
}

void OutputDirectory::remove_samples_after(Index step) const {
  for (const Numbered& family : {statistics_files, snapshot_files, tracer_files, particle_files}) {
    for (const auto& [number, path] : family.list(root_)) {
      if (number > step) fs::remove(path);
    }
  }
}

// timing.json is moved away first, because it would describe results beyond the newest remaining
// checkpoint.
fs::path OutputDirectory::set_aside(const fs::path& checkpoint) const {
  shelve_timing();
  fs::path aside = checkpoint;
  aside += ".damaged";
  fs::rename(checkpoint, aside);
  return aside;
}

fs::path OutputDirectory::set_aside_file(const fs::path& path) {
  fs::path aside = path.string() + ".damaged";
  for (int number = 2; fs::exists(aside); ++number) {
    aside = fmt::format("{}.damaged-{}", path.string(), number);
  }
  fs::rename(path, aside);
  return aside;
}

void OutputDirectory::remove_partial_files() const {
  for (const fs::path& path : own_files(partial_extension)) fs::remove(path);
}

void OutputDirectory::shelve_timing() const {
  if (!fs::exists(timing())) return;
  const auto earlier = timing_files.list(root_);
  const fs::path shelved =
      timing_files.path(root_, earlier.empty() ? 1 : earlier.rbegin()->first + 1);
  fs::create_directories(shelved.parent_path());
  fs::rename(timing(), shelved);
}

std::string why_unusable_directory(const fs::path& directory, bool for_hdf5) {
  if (directory.empty()) return "the name is empty";
  fs::path existing = fs::absolute(directory);
  std::error_code error;
  while (!fs::exists(existing, error) && !error) existing = existing.parent_path();
  if (error) return fmt::format("{}: {}", directory.string(), error.message());
  if (!fs::is_directory(existing)) return existing.string() + " is not a directory";
  const std::string why = for_hdf5 ? hdf5::why_unusable_name(directory) : "";
  return why.empty() ? "" : fmt::format("{} cannot hold HDF5 files: {}", directory.string(), why);
}

}  // namespace batchelor
