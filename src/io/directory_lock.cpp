#include "batchelor/io/directory_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

bool is_named(int descriptor, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

// GPFS grants flock on every node at once, whereas fcntl's locks hold across the cluster.
bool lock_across_nodes(int descriptor) {
  const struct flock whole_file{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(descriptor, F_OFD_SETLK, &whole_file) == 0;
}

std::string recorded_holder(int descriptor) {
  std::array<char, 512> text{};
  if (pread(descriptor, text.data(), text.size() - 1, 0) <= 0) return "";
  return fmt::format(" ({})", text.data());
}

}  // namespace

// The lock is on a file, because one on a directory does not reach other nodes.
DirectoryLock::DirectoryLock(const fs::path& directory, const std::string& key)
    : path_(directory / ".lock") {
  for (fs::path level = fs::absolute(directory); !fs::exists(level); level = level.parent_path()) {
    made_.push_back(level);
  }
  while (!try_to_lock(key)) close(descriptor_);
}

// Returns false if the attempt must be repeated, because the previous holder removed the file after
// this process opened it and before it took the lock.
bool DirectoryLock::try_to_lock(const std::string& key) {
  fs::create_directories(path_.parent_path(), unwritable_);
  if (unwritable_) return true;
  owns_file_ = !fs::exists(path_);
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    unwritable_ = last_error();
    return true;
  }
  holds_ = lock_across_nodes(descriptor_);
  if (holds_) return is_named(descriptor_, path_);
  if (errno != EAGAIN && errno != EACCES) return true;
  const std::string holder = recorded_holder(descriptor_);
  close(descriptor_);
  throw InputError(key, fmt::format("{} is in use by another run{}. Wait for it to end, or choose "
                                    "another directory",
                                    path_.parent_path().string(), holder));
}

DirectoryLock::~DirectoryLock() {
  if (descriptor_ < 0) return;
  if (owns_file_) unlink(path_.c_str());
  close(descriptor_);
  for (const fs::path& directory : made_) rmdir(directory.c_str());  // only if it is empty
}

void DirectoryLock::claim() {
  if (unwritable_) {
    throw std::system_error(unwritable_, "cannot write in " + path_.parent_path().string());
  }
  owns_file_ = true;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string holder = fmt::format("process {} on {}", getpid(), host.data());
  // A failure to record the holder is ignored, because the name is only used in a message. If the
  // disk is full, the run may yet free some space by removing partial files.
  [[maybe_unused]] const bool recorded =
      ftruncate(descriptor_, 0) == 0 && pwrite(descriptor_, holder.data(), holder.size(), 0) > 0;
}

}  // namespace batchelor
