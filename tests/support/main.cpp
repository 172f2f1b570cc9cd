#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "support/environment.hpp"

namespace batchelor::testing {
namespace {

std::vector<std::string> arguments;
std::optional<World> the_world;

bool given(const std::string& flag) { return std::ranges::count(arguments, flag) > 0; }

int run_tests() {
  constexpr int skipped = 77;
  if (device_choice() == DeviceChoice::gpu && !why_no_gpu().empty()) {
    if (world().is_root()) fmt::print("skipped: {}\n", why_no_gpu());
    return skipped;
  }
  return RUN_ALL_TESTS();
}

}  // namespace

const World& world() { return the_world.value(); }

DeviceChoice device_choice() {
  return given("--device=gpu") ? DeviceChoice::gpu : DeviceChoice::cpu;
}

TransportChoice transport_choice() {
  return given("--transport=nccl") ? TransportChoice::nccl : TransportChoice::mpi;
}

}  // namespace batchelor::testing

int main(int argc, char** argv) {
  using namespace batchelor;
  const MpiSession session;
  batchelor::testing::the_world.emplace();
  if (!batchelor::testing::world().is_root()) GTEST_FLAG_SET(brief, true);
  ::testing::InitGoogleTest(&argc, argv);
  batchelor::testing::arguments.assign(argv + 1, argv + argc);
  const int status = batchelor::testing::run_tests();
  batchelor::testing::the_world.reset();
  return status;
}
