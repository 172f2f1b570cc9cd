// NVRTC needs no GPU, so only the test that launches a kernel is left out without one.
#include <gmock/gmock.h>

#include <fstream>
#include <iterator>

#include "../../src/device/nvrtc_kernel.hpp"
#include "batchelor/device/buffer.hpp"
#include "support/harness.hpp"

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
