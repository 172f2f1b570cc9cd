// NVRTC compiles the kernels of formulas and forcings for the supported GPUs, which needs no GPU.
#include <gmock/gmock.h>

#include "../../src/device/gpu/nvrtc_kernel.hpp"
#include "../../src/scalar/semi_lagrangian/sources/path_drivers.hpp"
#include "batchelor/deck/formulas.hpp"
#include "batchelor/scalar/compiled_source.hpp"
#include "batchelor/simulation/simulation.hpp"
#include "support/harness.hpp"
#include "support/long_tests.hpp"

namespace batchelor::testing {
namespace {

Formula source_of(const std::string& own, const std::string& text) {
  return deck::parse_formula("", text, {.own_scalar = own, .scalars = {"a", "b"}});
}

std::string path_code(const std::string& source) {
  SimulationSettings settings{.grid = {{8, 8, 8}}, .flow = {.viscosity = 1}};
  for (const std::string name : {"a", "b"})
    settings.scalars.push_back(
        {.name = name, .schmidt = 1, .refine = 8, .scheme = SchemeKind::semi_lagrangian});
  settings.scalars[0].source = source_of("a", source);
  Simulation simulation(runtime(), settings);
  return path_kernel_code(
      rate_systems(std::array<Scalar*, 2>{&simulation.scalars()[0], &simulation.scalars()[1]})
          .at(0));
}

class KernelCode : public ::testing::TestWithParam<int> {};

TEST_P(KernelCode, Compiles) {
  const Grid grid{{8, 8, 8}};
  const std::string edged = "step(1 - abs(x - y))*cos(2*t)";
  for (const std::string& code :
       {field_kernel_code(source_of("a", edged), grid),
        source_kernel_code(rate_of_formula(source_of("a", edged + "*theta*b"), grid,
                                           std::array{Precision::fp32, Precision::fp64}),
                           Precision::fp32, false),
        source_kernel_code(rate_of_waves(3), Precision::fp64, true),
        path_code(edged + "*theta*b")}) {
    EXPECT_THAT(nvrtc_image(code, {.capability = GetParam(), .caches = false}).data(),
                ::testing::StartsWith("\177ELF"));
  }
}

// The code is the same for each GPU, so the oldest and the newest stand for those between them.
std::vector<int> capabilities() {
  return runs_long_tests() ? std::vector{80, 90, 100, 120} : std::vector{80, 120};
}

INSTANTIATE_TEST_SUITE_P(Gpus, KernelCode, ::testing::ValuesIn(capabilities()));

}  // namespace
}  // namespace batchelor::testing
