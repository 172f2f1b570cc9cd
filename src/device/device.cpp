#include "batchelor/device/device.hpp"

#include <algorithm>

#include "batchelor/core/error.hpp"

namespace batchelor {

void* Device::allocate(Index bytes, Memory where) {
  if (bytes == 0) return nullptr;
  void* data = acquire(bytes, where);
  if (where == Memory::device) {
    bytes_in_use_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, bytes_in_use_);
  }
  return data;
}

void Device::release(void* data, Index bytes, Memory where) noexcept {
  if (where == Memory::device) bytes_in_use_ -= bytes;
  if (data != nullptr) give_back(data, where);
}

#ifndef BATCHELOR_HAS_CUDA
std::string why_no_gpu() { return "this build has no CUDA"; }
std::unique_ptr<Device> open_gpu(int /*node_rank*/, bool /*caches_kernels*/) {
  throw Error(why_no_gpu());
}
std::string why_gpu_is_unfit(int /*node_rank*/) { return why_no_gpu(); }
void bind_thread_to_open_gpu() {}
#endif

}  // namespace batchelor
