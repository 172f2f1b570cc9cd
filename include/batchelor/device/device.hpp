// The machine that holds the fields and runs the kernels: a GPU, or the host's cores.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "batchelor/core/box.hpp"
#include "batchelor/device/compiled_kernel.hpp"
#include "batchelor/device/fft.hpp"
#include "batchelor/device/fused_kernels.hpp"
#include "batchelor/device/launch_graph.hpp"
#include "batchelor/device/stream.hpp"

namespace batchelor {

enum class DeviceChoice : std::uint8_t { automatic, gpu, cpu };

enum class Memory : std::uint8_t {
  device,  // where kernels work
  host,    // page-locked, so that copies to and from a GPU are asynchronous
};

// On a GPU, the waiting thread blocks of an urgent stream start before those of a normal one.
enum class Priority : std::uint8_t { normal, urgent };

class Device {
 public:
  virtual ~Device() = default;

  virtual bool is_gpu() const = 0;
  virtual std::string description() const = 0;  // for the log
  virtual std::string identity() const = 0;     // equal for ranks that share this memory
  virtual Index free_bytes() const = 0;
  virtual std::map<std::string, std::string> library_versions() const = 0;

  // A thread calls this before it first uses the device.
  virtual void bind_thread() const = 0;
  virtual std::unique_ptr<Stream> make_stream(Priority priority) = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  virtual std::unique_ptr<LaunchGraph> make_graph(Stream& /*stream*/,
                                                  const std::function<void()>& work) {
    return std::make_unique<LaunchGraph>(work);
  }
  virtual std::unique_ptr<Fft> make_line_fft(const LineFftShape& shape, Stream& stream) = 0;
  virtual std::unique_ptr<FusedKernels> make_fused_kernels(const FusedShape& shape,
                                                           Stream& stream) = 0;
  // Plans the FFT library's own real 3-D transform, tuned for speed, as the benchmark's baseline.
  virtual std::unique_ptr<Fft> make_volume_fft(const Index3& points, Stream& stream) = 0;
  // Compiles CUDA C++ that defines `extern "C" kernel`, whose thread blocks are given that much
  // shared memory. Only a GPU can, and the others return null. Several threads may call it at once.
  virtual std::unique_ptr<CompiledKernel> compile(const std::string& /*code*/,
                                                  Index /*shared_bytes*/) {
    return nullptr;
  }

  void* allocate(Index bytes, Memory where);
  void release(void* data, Index bytes, Memory where) noexcept;
  // These two count Memory::device only, not pinned host memory.
  Index bytes_in_use() const { return bytes_in_use_; }
  Index peak_bytes() const { return peak_bytes_; }

 private:
  virtual void* acquire(Index bytes, Memory where) = 0;
  virtual void give_back(void* data, Memory where) noexcept = 0;

  Index bytes_in_use_ = 0;
  Index peak_bytes_ = 0;
};

// Returns the reason why no GPU can be used, or an empty string if one can.
std::string why_no_gpu();
// Returns the reason why this build cannot run on the GPU that open_gpu would take, with its name,
// or an empty string if it can. Call it only if there is a GPU.
std::string why_gpu_is_unfit(int node_rank);

// A rank opens the GPU that matches its rank within the node, or takes its share of the node's
// cores. `caches_kernels` lets NVRTC keep the kernels that it compiles on disk, for later runs.
std::unique_ptr<Device> open_gpu(int node_rank, bool caches_kernels);
std::unique_ptr<Device> open_cpu(int node_ranks);

// Binds the calling thread to the GPU that this process has opened, if it has. Every thread that
// calls MPI needs this, because any MPI call may carry on with another thread's GPU messages.
void bind_thread_to_open_gpu();

// A device that only counts the bytes asked of it. Objects built on it can do no work.
std::unique_ptr<Device> open_planner();

}  // namespace batchelor
