#include "batchelor/io/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

namespace batchelor {

void fail_to(const std::string& action, const std::filesystem::path& path) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action + " " + path.string());
}

std::filesystem::path partial_name(const std::filesystem::path& path) {
  return std::filesystem::path(path) += partial_extension;
}

void publish(const std::filesystem::path& path) {
  sync_to_disk(partial_name(path));
  std::filesystem::rename(partial_name(path), path);
  sync_to_disk(std::filesystem::absolute(path).parent_path());
}

void sync_to_disk(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to("open", path);
  // EINVAL: some network file systems have nothing to flush for a directory.
  if (fsync(descriptor) != 0 && errno != EINVAL) fail_to("flush", path);
  if (close(descriptor) != 0) fail_to("close", path);
}

void write_text(const std::filesystem::path& path, std::string_view text) {
  std::ofstream file(partial_name(path), std::ios::binary);
  file << text;
  file.close();
  if (!file) fail_to("write", path);
  publish(path);
}

std::string read_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_to("read", path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace batchelor
