// The CPU as a Device, whose streams do their work at once with OpenMP threads. The planner, which
// only counts memory, is derived from it.
#include <fmt/format.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>

#include "batchelor/core/error.hpp"
#include "batchelor/device/cpu_threads.hpp"
#include "batchelor/device/device.hpp"
#include "batchelor/device/device_wait.hpp"
#include "batchelor/device/host_memory.hpp"
#include "transforms.hpp"

namespace batchelor {
namespace {

constexpr std::align_val_t cache_line{64};

class CpuEvent final : public Event {
 public:
  bool passed() const override { return true; }
  void synchronise() const override {}
  double seconds_since(const Event& earlier) const override {
    return std::chrono::duration<double>(when - static_cast<const CpuEvent&>(earlier).when).count();
  }

  std::chrono::steady_clock::time_point when;
};

// Gives each thread one contiguous part of `bytes`, as the kernels do, so that each page of memory
// is placed near the thread that will use it.
template <class Work>
void share_out(Index bytes, const Work& work) {
  constexpr Index bytes_worth_threads = Index{1} << 16;
  if (bytes == 0) return;
#pragma omp parallel num_threads(bytes >= bytes_worth_threads ? loop_threads() : 1)
  {
    const Box mine = Box{{}, {bytes, 1, 1}}.part(0, omp_get_thread_num(), omp_get_num_threads());
    work(mine.first[0], mine.count[0]);
  }
}

class CpuStream : public Stream {
 public:
  void copy(void* to, const void* from, Index bytes) override {
    const DeviceWait wait;
    share_out(bytes, [&](Index first, Index count) {
      std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, count);
    });
  }
  void zero(void* data, Index bytes) override {
    share_out(bytes, [&](Index first, Index count) {
      std::memset(static_cast<char*>(data) + first, 0, count);
    });
  }
  void record(Event& event) override {
    static_cast<CpuEvent&>(event).when = std::chrono::steady_clock::now();
  }
  void wait(const Event& /*event*/) override {}
  void synchronise() override {}
  void* native() const override { return nullptr; }
  void* scratch() const override { return scratch_.get(); }

 private:
  using Scratch = std::array<std::max_align_t, scratch_bytes / sizeof(std::max_align_t)>;
  std::unique_ptr<Scratch> scratch_ = std::make_unique_for_overwrite<Scratch>();
};

class CpuDevice : public Device {
 public:
  bool is_gpu() const override { return false; }
  std::string description() const override {
    const int threads = omp_get_max_threads();
    return fmt::format("CPU, {} thread{}", threads, threads == 1 ? "" : "s");
  }
  std::string identity() const override {
    std::array<char, 256> name{};
    if (gethostname(name.data(), name.size() - 1) != 0) throw Error("gethostname failed");
    return name.data();
  }
  Index free_bytes() const override { return available_host_bytes(); }
  std::map<std::string, std::string> library_versions() const override {
    return {{"fftw", fftw_library_version()}};
  }

  void bind_thread() const override {}
  std::unique_ptr<Stream> make_stream(Priority /*priority*/) override {
    return std::make_unique<CpuStream>();
  }
  std::unique_ptr<Event> make_event() override { return std::make_unique<CpuEvent>(); }
  std::unique_ptr<Fft> make_line_fft(const LineFftShape& shape, Stream& /*stream*/) override {
    return make_fftw_lines(shape);
  }
  std::unique_ptr<FusedKernels> make_fused_kernels(const FusedShape& shape,
                                                   Stream& /*stream*/) override {
    return make_cpu_fused_kernels(shape);
  }
  std::unique_ptr<Fft> make_volume_fft(const Index3& points, Stream& /*stream*/) override {
    return make_fftw_volume(*this, points);
  }

 private:
  void* acquire(Index bytes, Memory /*where*/) override {
    void* data = ::operator new(bytes, cache_line, std::nothrow);
    if (data == nullptr) throw Error(fmt::format("cannot allocate {} bytes of memory", bytes));
    return data;
  }
  void give_back(void* data, Memory /*where*/) noexcept override {
    ::operator delete(data, cache_line);
  }
};

class Planner final : public CpuDevice {
  class IdleStream final : public CpuStream {
    void copy(void* /*to*/, const void* /*from*/, Index /*bytes*/) override {}
    void zero(void* /*data*/, Index /*bytes*/) override {}
  };

 public:
  std::unique_ptr<Stream> make_stream(Priority /*priority*/) override {
    return std::make_unique<IdleStream>();
  }
  std::unique_ptr<Fft> make_line_fft(const LineFftShape& /*shape*/, Stream& /*stream*/) override {
    return nullptr;
  }
  std::unique_ptr<FusedKernels> make_fused_kernels(const FusedShape& /*shape*/,
                                                   Stream& /*stream*/) override {
    return nullptr;
  }

 private:
  void* acquire(Index /*bytes*/, Memory /*where*/) override { return nullptr; }
};

}  // namespace

std::unique_ptr<Device> open_cpu(int node_ranks) {
  // Idle OpenMP threads spin, so ranks that the launcher left unbound must share the cores out.
  if (std::getenv("OMP_NUM_THREADS") == nullptr) {
    const int share = int(std::thread::hardware_concurrency()) / node_ranks;
    omp_set_num_threads(std::clamp(share, 1, omp_get_num_procs()));
  }
  return std::make_unique<CpuDevice>();
}

std::unique_ptr<Device> open_planner() { return std::make_unique<Planner>(); }

}  // namespace batchelor
