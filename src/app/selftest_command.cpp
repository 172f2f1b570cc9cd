// `batchelor selftest` checks that the GPU, the transports, HDF5 and the solver work on this
// machine.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/app/commands.hpp"
#include "batchelor/bench/self_tests.hpp"
#include "batchelor/comm/log.hpp"
#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// The test message spans several of the MPI transport's chunks, and only partly fills the last.
constexpr Index message_values = 1'200'000;
constexpr double seconds_to_deliver = 60;

Finding describe_gpu(const Runtime& runtime) {
  std::string detail = runtime.device_report();
  for (const auto& [library, version] : runtime.device().library_versions()) {
    detail += fmt::format(", {} {}", library, version);
  }
  return {Verdict::passed, detail};
}

Finding try_nccl(const World& world) {
  std::optional<Runtime> runtime;
  try {
    runtime.emplace(
        world, DeviceChoice::gpu,
        ParallelSettings{.transport = TransportChoice::nccl, .timeout = seconds_to_deliver});
  } catch (const InputError& error) {
    return {Verdict::skipped, error.what()};
  }
  return try_transport(world, *runtime, message_values);
}

}  // namespace

void selftest_command(const World& world, const SelftestOptions& options) {
  const ParallelSettings over_mpi{
      .transport = TransportChoice::mpi, .staging = options.staging, .timeout = seconds_to_deliver};
  const bool cpu_only = options.device == DeviceChoice::cpu;
  Runtime runtime(world, cpu_only ? DeviceChoice::cpu : DeviceChoice::automatic, over_mpi);
  const bool on_gpu = runtime.device().is_gpu();
  const Verdict without_gpu =
      options.device == DeviceChoice::gpu ? Verdict::failed : Verdict::skipped;
  const Finding needs_gpu{without_gpu, "needs a GPU"};

  std::vector<std::string> failed;
  const auto report = [&](const std::string& name, const Finding& finding) {
    constexpr std::array words{"passed", "FAILED", "skipped"};
    const std::string error =
        finding.error ? fmt::format("relative error {:.1e}; ", *finding.error) : "";
    say(world, fmt::format("{:8}{:9}{}{}\n", name, words.at(std::size_t(finding.verdict)), error,
                           finding.detail));
    if (finding.verdict == Verdict::failed) failed.push_back(name);
  };
  report("gpu", on_gpu ? describe_gpu(runtime)
                       : Finding{without_gpu, "using the " + runtime.device_report()});
  report("mpi", try_transport(world, runtime, message_values));
  report("nccl", on_gpu ? try_nccl(world) : needs_gpu);
  report("hdf5", try_hdf5(world, options.output));
  if (on_gpu) {
    Runtime cpu(world, DeviceChoice::cpu, over_mpi);
    report("solver", try_solver(world, runtime, cpu, {.steps = 20, .refine = 4}));
  } else {
    report("solver", needs_gpu);
  }
  if (!failed.empty())
    throw SharedError(fmt::format("selftest failed: {}", fmt::join(failed, ", ")));
}

}  // namespace batchelor
