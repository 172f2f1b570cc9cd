#include "nvrtc_kernel.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <vector>

#include "batchelor/device/cuda_check.hpp"

namespace batchelor {
namespace {

void check_nvrtc(nvrtcResult status, const char* call) {
  if (status != NVRTC_SUCCESS)
    throw Error(fmt::format("{}: {}", call, nvrtcGetErrorString(status)));
}

// The driver is not linked, so that the program also starts on a machine that has none.
template <class Function>
Function* from_driver(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* const function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function == nullptr) throw Error(fmt::format("the NVIDIA driver lacks {}", name));
  return reinterpret_cast<Function*>(function);
}

void check_driver(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  from_driver<decltype(cuGetErrorString)>("cuGetErrorString")(status, &text);
  throw Error(fmt::format("{}: {}", call, text));
}

bool nvrtc_knows(int capability) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(count);
  check_nvrtc(nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  return std::ranges::count(known, capability) > 0;
}

// Older releases have no cache, and refuse the flag that turns it off.
bool nvrtc_has_cache() {
  std::pair<int, int> version;
  check_nvrtc(nvrtcVersion(&version.first, &version.second), "nvrtcVersion");
  return version >= std::pair{12, 9};
}

template <class GetSize, class Get>
std::vector<char> output_of(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size), "reading the size of NVRTC's output");
  std::vector<char> output(size);
  check_nvrtc(get(program, output.data()), "reading NVRTC's output");
  return output;
}

// A program may build many solvers for the same grid, as the benchmark does.
const std::vector<char>& compiled_once(const std::string& code, const NvrtcOptions& options) {
  struct Entry {
    std::once_flag once;
    std::vector<char> image;
  };
  static std::mutex mutex;
  static std::map<std::pair<int, std::string>, Entry> entries;
  Entry& entry = [&]() -> Entry& {
    const std::scoped_lock lock(mutex);
    return entries[{options.capability, code}];
  }();
  std::call_once(entry.once, [&] { entry.image = nvrtc_image(code, options); });
  return entry.image;
}

class NvrtcKernel final : public CompiledKernel {
 public:
  NvrtcKernel(const std::vector<char>& image, Index shared_bytes)
      : shared_bytes_(unsigned(shared_bytes)) {
    check_driver(
        from_driver<decltype(cuModuleLoadData)>("cuModuleLoadData")(&module_, image.data()),
        "cuModuleLoadData");
    check_driver(from_driver<decltype(cuModuleGetFunction)>("cuModuleGetFunction")(
                     &function_, module_, "kernel"),
                 "cuModuleGetFunction");
    check_driver(from_driver<decltype(cuFuncSetAttribute)>("cuFuncSetAttribute")(
                     function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, int(shared_bytes)),
                 "cuFuncSetAttribute");
  }
  ~NvrtcKernel() override {
    if (unload_(module_) != CUDA_SUCCESS) std::fputs("warning: cuModuleUnload failed\n", stderr);
  }
  NvrtcKernel(const NvrtcKernel&) = delete;
  NvrtcKernel& operator=(const NvrtcKernel&) = delete;

  void launch(Stream& stream, const Extents& blocks, const Extents& threads,
              const void* argument) const override {
    // NOLINTNEXTLINE(*-const-cast): the driver only reads it
    void* arguments = const_cast<void*>(argument);
    check_driver(launch_(function_, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                         threads[2], shared_bytes_, cuda_stream(stream), &arguments, nullptr),
                 "cuLaunchKernel");
  }

 private:
  decltype(cuLaunchKernel)* launch_ = from_driver<decltype(cuLaunchKernel)>("cuLaunchKernel");
  decltype(cuModuleUnload)* unload_ = from_driver<decltype(cuModuleUnload)>("cuModuleUnload");
  unsigned shared_bytes_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

}  // namespace

std::vector<char> nvrtc_image(const std::string& code, const NvrtcOptions& options) {
  const bool is_known = nvrtc_knows(options.capability);
  const std::string target = is_known ? fmt::format("sm_{}", options.capability) : "compute_80";
  const std::string target_flag = "--gpu-architecture=" + target;
  std::vector flags{target_flag.c_str(), "--fmad=false", "--std=c++17", "-default-device"};
  if (!options.caches && nvrtc_has_cache()) flags.push_back("--no-cache");

  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, code.c_str(), "kernel.cu", 0, nullptr, nullptr),
              "nvrtcCreateProgram");
  if (nvrtcCompileProgram(program, int(flags.size()), flags.data()) != NVRTC_SUCCESS) {
    const std::vector<char> log = output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    throw Error(fmt::format("NVRTC cannot compile a kernel for {}: {}", target, log.data()));
  }
  std::vector<char> image = is_known ? output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                     : output_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
  check_nvrtc(nvrtcDestroyProgram(&program), "nvrtcDestroyProgram");
  return image;
}

std::unique_ptr<CompiledKernel> compile_with_nvrtc(const std::string& code, Index shared_bytes,
                                                   const NvrtcOptions& options) {
  return std::make_unique<NvrtcKernel>(compiled_once(code, options), shared_bytes);
}

}  // namespace batchelor
