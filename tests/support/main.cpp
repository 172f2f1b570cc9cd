#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

struct Program {
  std::vector<std::string> arguments;
  MpiLifetime mpi;
  World world;
  std::unique_ptr<Runtime> runtime;
};

std::unique_ptr<Program> program;

bool given(const std::string& flag) { return std::ranges::count(program->arguments, flag) > 0; }

int run_tests() {
  constexpr int skipped = 77;
  if (device_choice() == DeviceChoice::gpu && !why_no_gpu().empty()) {
    if (world().is_root()) fmt::print("skipped: there is no GPU: {}\n", why_no_gpu());
    return skipped;
  }
  const auto names_ranks = [](const std::string& flag) { return flag.starts_with("--ranks="); };
  if (std::ranges::any_of(program->arguments, names_ranks) &&
      !given(fmt::format("--ranks={}", world().size()))) {
    fmt::print("MPI sees {} rank(s): is mpiexec that of another MPI?\n", world().size());
    return 1;
  }
  // NCCL lets ranks share a GPU only if each seems to be on a host of its own.
  if (transport_choice() == TransportChoice::nccl) {
    setenv("NCCL_HOSTID", fmt::format("rank{}", world().rank()).c_str(), 0);
  }
  return RUN_ALL_TESTS();
}

class ArrayReader final : public ArchiveReader {
 public:
  explicit ArrayReader(Arrays arrays) : arrays_(std::move(arrays)) {}

  bool has_attribute(const std::string& /*group*/, const std::string& /*name*/) override {
    return false;
  }
  Index read_integer(const std::string& /*group*/, const std::string& name) override {
    throw Error("no attribute " + name);
  }
  double read_real(const std::string& /*group*/, const std::string& name) override {
    throw Error("no attribute " + name);
  }
  void read_array(const std::string& path, const Index3& /*shape*/, const Box& local,
                  const PieceHandler<const double>& take) override {
    const HostField<double> piece(local, arrays_.at(path));
    if (!local.empty()) take({piece.values.data(), local});
  }

 private:
  Arrays arrays_;
};

}  // namespace

const World& world() { return program->world; }

DeviceChoice device_choice() {
  return given("--device=gpu") ? DeviceChoice::gpu : DeviceChoice::cpu;
}

TransportChoice transport_choice() {
  return given("--transport=nccl") ? TransportChoice::nccl : TransportChoice::mpi;
}

Runtime& runtime() {
  if (!program->runtime) {
    program->runtime = std::make_unique<Runtime>(world(), device_choice(),
                                                 ParallelSettings{.transport = transport_choice()});
  }
  return *program->runtime;
}

ArchiveOpener open_arrays(const Arrays& arrays) {
  return [arrays](const std::string& /*path*/, const std::string& /*key*/) {
    return std::make_unique<ArrayReader>(arrays);
  };
}

}  // namespace batchelor::testing

int main(int argc, char** argv) {
  using batchelor::testing::program;
  program = std::make_unique<batchelor::testing::Program>();
  // MPICH leaves the output unbuffered, so that one rank could break into a line of another's.
  static std::array<char, BUFSIZ> line;
  if (std::setvbuf(stdout, line.data(), _IOLBF, line.size()) != 0) return 1;
  if (!program->world.is_root()) GTEST_FLAG_SET(brief, true);
  ::testing::InitGoogleTest(&argc, argv);
  program->arguments.assign(argv + 1, argv + argc);
  const int status = batchelor::testing::run_tests();
  program.reset();
  return status;
}
