#include "nvrtc_kernel.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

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

std::vector<char> machine_code(const std::string& code, int capability) {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, code.c_str(), "kernel.cu", 0, nullptr, nullptr),
              "nvrtcCreateProgram");
  const std::string target = fmt::format("--gpu-architecture=sm_{}", capability);
  const std::array options{target.c_str(), "--fmad=false", "--std=c++17", "-default-device"};
  std::size_t size = 0;
  if (nvrtcCompileProgram(program, int(options.size()), options.data()) != NVRTC_SUCCESS) {
    check_nvrtc(nvrtcGetProgramLogSize(program, &size), "nvrtcGetProgramLogSize");
    std::vector<char> log(size);
    check_nvrtc(nvrtcGetProgramLog(program, log.data()), "nvrtcGetProgramLog");
    throw Error(fmt::format("NVRTC cannot compile a kernel for sm_{}: {}", capability, log.data()));
  }
  check_nvrtc(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
  std::vector<char> cubin(size);
  check_nvrtc(nvrtcGetCUBIN(program, cubin.data()), "nvrtcGetCUBIN");
  check_nvrtc(nvrtcDestroyProgram(&program), "nvrtcDestroyProgram");
  return cubin;
}

// A program may build many solvers for the same grid, as the benchmark does.
const std::vector<char>& compiled_once(const std::string& code, int capability) {
  struct Entry {
    std::once_flag once;
    std::vector<char> cubin;
  };
  static std::mutex mutex;
  static std::map<std::pair<int, std::string>, Entry> entries;
  Entry& entry = [&]() -> Entry& {
    const std::scoped_lock lock(mutex);
    return entries[{capability, code}];
  }();
  std::call_once(entry.once, [&] { entry.cubin = machine_code(code, capability); });
  return entry.cubin;
}

class NvrtcKernel final : public CompiledKernel {
 public:
  NvrtcKernel(const std::vector<char>& cubin, Index shared_bytes)
      : shared_bytes_(unsigned(shared_bytes)) {
    check_driver(
        from_driver<decltype(cuModuleLoadData)>("cuModuleLoadData")(&module_, cubin.data()),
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

std::unique_ptr<CompiledKernel> compile_with_nvrtc(const std::string& code, Index shared_bytes,
                                                   int capability) {
  return std::make_unique<NvrtcKernel>(compiled_once(code, capability), shared_bytes);
}

}  // namespace batchelor
