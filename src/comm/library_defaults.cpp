#include "batchelor/comm/library_defaults.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <system_error>

#include "batchelor/device/cpu_threads.hpp"

namespace batchelor {
namespace {

std::vector<std::string>& applied() {
  static std::vector<std::string> settings;
  return settings;
}

void set_default(const std::string& name, const std::string& value) {
  if (std::getenv(name.c_str()) != nullptr) return;
  if (setenv(name.c_str(), value.c_str(), 0) != 0) {
    throw std::system_error(errno, std::generic_category(), "setenv");
  }
  applied().push_back(name + "=" + value);
}

}  // namespace

void set_library_defaults() {
  // Loading a kernel at its first launch can wait for the GPU to drain while it holds CUDA's lock.
  // If an NCCL kernel is running, and NCCL's proxy thread needs that lock, neither ever finishes.
  set_default("CUDA_MODULE_LOADING", "EAGER");
  // In a large job NCCL would give each peer one channel, which cannot fill a link.
  set_default("NCCL_NCHANNELS_PER_NET_PEER", "4");
  // Open MPI's usual collective writer keeps its requests in a list with no lock. Every thread that
  // polls MPI walks that list, and so crashes now and then while another thread writes a file.
  set_default("OMPI_MCA_fcoll", "^vulcan");
  widen_affinity();
}

std::vector<std::string> library_defaults(const std::string& prefix) {
  std::vector<std::string> found;
  std::ranges::copy_if(applied(), std::back_inserter(found),
                       [&](const std::string& setting) { return setting.starts_with(prefix); });
  return found;
}

}  // namespace batchelor
