// NVRTC needs no GPU, so only the test that launches a kernel is left out without one.
#include <gmock/gmock.h>

#include <fstream>
#include <future>
#include <iterator>
#include <set>

#include "../../src/device/gpu/nvrtc_kernel.hpp"
#include "../../src/device/gpu/transforms.hpp"
#include "batchelor/device/buffer.hpp"
#include "support/harness.hpp"
#include "support/long_tests.hpp"

namespace batchelor::testing {
namespace {

constexpr int future_gpu = 999;
// A fused multiply-add would keep the last term of (1 + 2^-30)^2, and give 2^-60 in place of zero.
constexpr const char* code =
    R"(extern "C" __global__ void kernel(double* x) { x[0] = x[0] * x[0] - x[1]; })";

// This comes first, since NVRTC itself would load them if the system's loader can find them.
TEST(Nvrtc, HasItsBuiltinsFromTheStart) {
  std::ifstream maps("/proc/self/maps");
  EXPECT_THAT(std::string(std::istreambuf_iterator(maps), {}),
              ::testing::HasSubstr("libnvrtc-builtins"));
}

TEST(Nvrtc, MakesMachineCodeForAKnownGpuAndPtxForANewerOne) {
  EXPECT_THAT(nvrtc_image(code, {.capability = 90, .caches = false}).data(),
              ::testing::StartsWith("\177ELF"));
  EXPECT_THAT(nvrtc_image(code, {.capability = future_gpu}).data(),
              ::testing::HasSubstr(".target sm_80"));
}

// Between them the grids have every radix, and both values of each choice in the kernels.
// The H100 has both precisions, and the other GPUs take turns.
TEST(Nvrtc, CompilesTheFusedKernelsForEveryArchitecture) {
  const std::vector<std::pair<int, FusedShape>> cases{{80, {{12, 10, 10}, 4, 4, 0, true}},
                                                      {90, {{32, 14, 24}, 11, 11, 1, false}},
                                                      {100, {{8, 6, 6}, 3, 4, 0, false}},
                                                      {120, {{4, 4, 4}, 2, 2, 1, true}},
                                                      {future_gpu, {{4, 4, 4}, 2, 2, 0, false}}};
  for (auto [capability, shape] : cases) {
    const Precision usual =
        capability == 80 || capability == 120 ? Precision::fp64 : Precision::fp32;
    std::set<std::string> codes;
    for (const Precision precision : {Precision::fp64, Precision::fp32}) {
      if (precision != usual && capability != 90 && !runs_long_tests()) continue;
      shape.precision = precision;
      ASSERT_EQ(line_kernels(shape).size(), 8);
      for (const LineKernel& kernel : line_kernels(shape)) codes.insert(kernel.code);
    }
    std::vector<std::future<std::vector<char>>> images;
    images.reserve(codes.size());
    for (const std::string& each : codes) {
      images.push_back(
          std::async(std::launch::async, nvrtc_image, each, NvrtcOptions{capability, false}));
    }
    for (auto& image : images) EXPECT_FALSE(image.get().empty()) << capability;
  }
}

TEST(Nvrtc, PtxRunsWithoutContraction) {
  if (device_choice() != DeviceChoice::gpu) GTEST_SKIP() << "this needs a GPU";
  const auto stream = runtime().device().make_stream(Priority::normal);
  std::array values{1 + 0x1p-30, 1 + 0x1p-29};
  const Buffer<double> buffer(runtime().device(), 2);
  double* const argument = buffer.data();
  const auto kernel = compile_with_nvrtc(code, 0, {.capability = future_gpu});
  stream->copy(buffer.data(), values.data(), buffer.bytes());
  kernel->launch(*stream, {1, 1, 1}, {1, 1, 1}, &argument);
  stream->copy(values.data(), buffer.data(), buffer.bytes());
  stream->synchronise();
  EXPECT_EQ(values[0], 0);
}

}  // namespace
}  // namespace batchelor::testing
