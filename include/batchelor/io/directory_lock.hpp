#pragma once

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

namespace batchelor {

// Keeps other runs out of a directory. The lock is the operating system's, on a file there, so it
// ends with the process however that ends. One rank holds it.
class DirectoryLock {
 public:
  // Makes the directory if need be. Raises an InputError with `key` if another process holds it.
  DirectoryLock(const std::filesystem::path& directory, const std::string& key);
  // Releases the lock. If `claim` was never called, the file system is left as it was found.
  ~DirectoryLock();
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;

  // Call this before the first write. It records which process holds the lock, or throws if nothing
  // can be written in the directory.
  void claim();
  // False on a file system that has no locks.
  bool holds() const { return holds_; }

 private:
  bool try_to_lock(const std::string& key);

  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;  // the directories that it created, innermost first
  int descriptor_ = -1;
  std::error_code unwritable_;
  bool holds_ = false;
  bool owns_file_ = false;
};

}  // namespace batchelor
