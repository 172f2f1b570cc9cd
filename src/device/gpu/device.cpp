// An NVIDIA GPU as a Device, built on the CUDA runtime's streams, events and memory.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <cstdio>
#include <span>

#include "batchelor/device/cuda_check.hpp"
#include "batchelor/device/device.hpp"
#include "batchelor/device/device_wait.hpp"
#include "cuda_graph.hpp"
#include "nvrtc_kernel.hpp"
#include "probe_kernel.hpp"
#include "transforms.hpp"

namespace batchelor {
namespace {

constexpr int none_open = -1;
std::atomic<int> open_ordinal = none_open;

int ordinal_for(int node_rank) {
  int count = 0;
  check_cuda(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  return node_rank % count;
}

// Reports a failed call as a warning. Destructors use this, because they cannot throw.
void warn_cuda(cudaError_t status, const char* call) noexcept {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "warning: %s: %s\n", call, cudaGetErrorString(status));
  }
}

class GpuEvent final : public Event {
 public:
  GpuEvent() { check_cuda(cudaEventCreate(&handle_), "cudaEventCreate"); }
  ~GpuEvent() override { warn_cuda(cudaEventDestroy(handle_), "cudaEventDestroy"); }
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;

  static cudaEvent_t handle(const Event& event) {
    return static_cast<const GpuEvent&>(event).handle_;
  }

  bool passed() const override {
    const cudaError_t status = cudaEventQuery(handle_);
    if (status != cudaErrorNotReady) check_cuda(status, "cudaEventQuery");
    return status == cudaSuccess;
  }
  void synchronise() const override {
    const DeviceWait wait;
    check_cuda(cudaEventSynchronize(handle_), "cudaEventSynchronize");
  }
  double seconds_since(const Event& earlier) const override {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, handle(earlier), handle_),
               "cudaEventElapsedTime");
    return 1e-3 * milliseconds;
  }

 private:
  cudaEvent_t handle_ = nullptr;
};

class GpuStream final : public Stream {
 public:
  GpuStream(Device& device, Priority priority) : device_(device), scratch_(device, scratch_bytes) {
    int normal = 0;
    int urgent = 0;
    check_cuda(cudaDeviceGetStreamPriorityRange(&normal, &urgent),
               "cudaDeviceGetStreamPriorityRange");
    check_cuda(cudaStreamCreateWithPriority(&handle_, cudaStreamNonBlocking,
                                            priority == Priority::urgent ? urgent : normal),
               "cudaStreamCreateWithPriority");
  }
  ~GpuStream() override { warn_cuda(cudaStreamDestroy(handle_), "cudaStreamDestroy"); }
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;

  void copy(void* to, const void* from, Index bytes) override {
    if (bytes == 0) return;
    const DeviceWait wait;  // a copy to or from memory that is not pinned blocks
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle_), "cudaMemcpyAsync");
  }
  void zero(void* data, Index bytes) override {
    if (bytes > 0) check_cuda(cudaMemsetAsync(data, 0, bytes, handle_), "cudaMemsetAsync");
  }
  void record(Event& event) override {
    check_cuda(cudaEventRecord(GpuEvent::handle(event), handle_), "cudaEventRecord");
  }
  void wait(const Event& event) override {
    check_cuda(cudaStreamWaitEvent(handle_, GpuEvent::handle(event)), "cudaStreamWaitEvent");
  }
  void synchronise() override {
    const DeviceWait wait;
    check_cuda(cudaStreamSynchronize(handle_), "cudaStreamSynchronize");
  }
  void* native() const override { return handle_; }
  void* scratch() const override { return scratch_.data(); }

  CufftContext cufft_context() { return {device_, *this, fft_work_area_}; }

 private:
  Device& device_;
  Buffer<char> scratch_;
  Buffer<char> fft_work_area_;
  cudaStream_t handle_ = nullptr;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(int ordinal, bool caches_kernels) : ordinal_(ordinal), caches_kernels_(caches_kernels) {
    bind_thread();
    check_cuda(cudaGetDeviceProperties(&properties_, ordinal), "cudaGetDeviceProperties");
  }

  bool is_gpu() const override { return true; }
  std::string description() const override { return fmt::format("GPU, {}", &properties_.name[0]); }
  // Under a batch system's binding every rank sees "device 0", so only the UUID tells GPUs apart.
  std::string identity() const override {
    const auto* bytes = reinterpret_cast<const unsigned char*>(&properties_.uuid);
    return fmt::format("{:02x}", fmt::join(std::span(bytes, sizeof(properties_.uuid)), ""));
  }
  Index free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return Index(free);
  }
  std::map<std::string, std::string> library_versions() const override {
    int runtime = 0;
    int driver = 0;
    check_cuda(cudaRuntimeGetVersion(&runtime), "cudaRuntimeGetVersion");
    check_cuda(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
    const auto dotted = [](int v) { return fmt::format("{}.{}", v / 1000, v % 1000 / 10); };
    return {{"cuda", dotted(runtime)},
            {"cuda_driver", dotted(driver)},
            {"cufft", cufft_library_version()}};
  }

  void bind_thread() const override { check_cuda(cudaSetDevice(ordinal_), "cudaSetDevice"); }
  std::unique_ptr<Stream> make_stream(Priority priority) override {
    return std::make_unique<GpuStream>(*this, priority);
  }
  std::unique_ptr<Event> make_event() override { return std::make_unique<GpuEvent>(); }
  std::unique_ptr<LaunchGraph> make_graph(Stream& stream,
                                          const std::function<void()>& work) override {
    return make_cuda_graph(stream, static_cast<GpuStream&>(stream).cufft_context().work_area, work);
  }
  std::unique_ptr<Fft> make_line_fft(const LineFftShape& shape, Stream& stream) override {
    return make_cufft_lines(static_cast<GpuStream&>(stream).cufft_context(), shape);
  }
  std::unique_ptr<FusedKernels> make_fused_kernels(const FusedShape& shape,
                                                   Stream& stream) override {
    return make_gpu_fused_kernels(*this, shape, stream);
  }
  std::unique_ptr<Fft> make_volume_fft(const Index3& points, Stream& stream) override {
    return make_cufft_volume(static_cast<GpuStream&>(stream).cufft_context(), points);
  }
  std::unique_ptr<CompiledKernel> compile(const std::string& code, Index shared_bytes) override {
    return compile_with_nvrtc(code, shared_bytes,
                              {10 * properties_.major + properties_.minor, caches_kernels_});
  }

 private:
  void* acquire(Index bytes, Memory where) override {
    void* data = nullptr;
    const bool pinned = where == Memory::host;
    check_cuda(
        pinned ? cudaMallocHost(&data, bytes) : cudaMalloc(&data, bytes),
        fmt::format("allocating {} bytes of {} memory", bytes, pinned ? "pinned" : "GPU").c_str());
    return data;
  }
  void give_back(void* data, Memory where) noexcept override {
    const DeviceWait wait;
    warn_cuda(where == Memory::host ? cudaFreeHost(data) : cudaFree(data), "freeing memory");
  }

  int ordinal_;
  bool caches_kernels_;
  cudaDeviceProp properties_{};
};

}  // namespace

std::string why_no_gpu() {
  int driver = 0;
  check_cuda(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  if (driver == 0) return "no NVIDIA driver is installed";
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  return status == cudaSuccess ? "" : cudaGetErrorString(status);
}

std::string why_gpu_is_unfit(int node_rank) {
  constexpr int least_major = 8;
  cudaDeviceProp gpu{};
  check_cuda(cudaGetDeviceProperties(&gpu, ordinal_for(node_rank)), "cudaGetDeviceProperties");
  const std::string name =
      fmt::format("the {} has compute capability {}.{}", &gpu.name[0], gpu.major, gpu.minor);
  if (gpu.major < least_major) {
    return fmt::format("{}, and batchelor needs {}.0 or later, as on an A100", name, least_major);
  }
  check_cuda(cudaSetDevice(ordinal_for(node_rank)), "cudaSetDevice");
  const cudaError_t status = load_probe_kernel();
  if (status == cudaSuccess) return "";
  return fmt::format(
      "{}, and this build's kernels do not load on it ({}). Build with sm_{}{} in "
      "BATCHELOR_GPU_CODE",
      name, cudaGetErrorString(status), gpu.major, gpu.minor);
}

std::unique_ptr<Device> open_gpu(int node_rank, bool caches_kernels) {
  auto gpu = std::make_unique<GpuDevice>(ordinal_for(node_rank), caches_kernels);
  open_ordinal = ordinal_for(node_rank);
  return gpu;
}

void bind_thread_to_open_gpu() {
  thread_local int bound = none_open;
  if (bound == open_ordinal) return;
  bound = open_ordinal;
  check_cuda(cudaSetDevice(bound), "cudaSetDevice");
}

}  // namespace batchelor
