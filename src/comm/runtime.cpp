#include "batchelor/comm/runtime.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>
#include <vector>

#include "batchelor/comm/library_defaults.hpp"
#include "batchelor/comm/transport_choice.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/device/buffer.hpp"
#include "cores.hpp"

namespace batchelor {
namespace {

// The peers that NCCL reaches over a network share buffers, which it allocates as it needs them.
constexpr Index nccl_network_bytes = Index{512} << 20;

std::string first_obstacle(const World& world, const std::string& obstacle) {
  if (obstacle.empty() || world.size() == 1) return world.first_text(obstacle);
  return world.first_text(fmt::format("on rank {}, {}", world.rank(), obstacle));
}

// All ranks must use the same kind of device, or their round-off and their speeds would differ.
std::unique_ptr<Device> open_device(const World& world, DeviceChoice choice, std::string& report) {
  const std::string obstacle =
      choice == DeviceChoice::cpu ? "" : first_obstacle(world, why_no_gpu());
  if (choice == DeviceChoice::gpu && !obstacle.empty()) {
    throw InputError("--device gpu: no GPU can be used: " + obstacle);
  }
  const bool on_gpu = choice != DeviceChoice::cpu && obstacle.empty();
  if (on_gpu) {
    const std::string fault = first_obstacle(world, why_gpu_is_unfit(world.node_rank()));
    if (!fault.empty()) throw InputError(fault + "; --device cpu runs without it");
  }
  // The cache is in the home directory, for whose locks the nodes of a job would all contend.
  const bool caches_kernels = world.node_size() == world.size();
  auto device = on_gpu ? open_gpu(world.node_rank(), caches_kernels) : open_cpu(world.node_size());
  report = device->description() + (obstacle.empty() ? "" : " (no GPU: " + obstacle + ")");
  return device;
}

// On a GPU, the main thread, the communication thread and NCCL's proxy all spin while they wait. On
// the CPU the communication thread sleeps, and takes turns with the others.
int busy_threads(const Device& device, const ParallelSettings& settings, bool uses_nccl) {
  if (!device.is_gpu()) return omp_get_max_threads();
  // The main thread and the one that writes files, the communication thread, and NCCL's proxy.
  return 2 + (settings.overlap ? 1 : 0) + (uses_nccl ? 1 : 0);
}

}  // namespace

Runtime::Runtime(const World& world, DeviceChoice choice, const ParallelSettings& settings,
                 const TransportWrapper& wrap)
    : rank_(world.rank()),
      ranks_(world.size()),
      loops_back_(std::ranges::count(settings.loopback, true) > 0),
      device_(open_device(world, choice, device_report_)),
      timers_(*device_) {
  const std::string identity = device_->identity();
  sharers_ = std::ranges::count(world.node().all_gather(identity), identity);
  const Placement placement{.on_gpus = device_->is_gpu(),
                            .gpus_shared = world.combined(double(sharers_), Combine::maximum) > 1,
                            .several_nodes = world.node_size() < world.size()};
  ChosenTransport chosen = choose_transport(world, *device_, placement, settings);
  const bool uses_nccl = chosen.name == "nccl";
  transport_name_ = chosen.name;
  transport_report_ = fmt::format("{} ({}), {}", chosen.name, chosen.reason,
                                  settings.overlap ? "overlapped" : "in line");
  warnings_ = chosen.warnings;
  const std::string few_cores =
      warning_of_few_cores(world, busy_threads(*device_, settings, uses_nccl));
  if (!few_cores.empty()) warnings_.push_back(few_cores);
  comm_ = std::make_unique<CommunicationThread>(
      world, wrap ? wrap(std::move(chosen.transport)) : std::move(chosen.transport), *device_,
      timers_, settings);
  if (uses_nccl && placement.several_nodes) reserved_bytes_ = nccl_network_bytes;
  read_free_memory();
}

Runtime::Runtime(int rank, int ranks)
    : rank_(rank),
      ranks_(ranks),
      device_(open_planner()),
      timers_(*device_),
      comm_(std::make_unique<CommunicationThread>(*device_, timers_)) {}

void Runtime::connect(const World& world, const std::set<int>& peers) {
  std::vector<char> named(ranks_);
  std::vector<char> named_by(ranks_);
  for (const int peer : peers) named.at(peer) = 1;
  check_mpi(
      MPI_Alltoall(named.data(), 1, MPI_CHAR, named_by.data(), 1, MPI_CHAR, world.communicator()),
      "MPI_Alltoall");
  const Buffer<char> bytes(*device_, 1 + ranks_);
  Messages messages;
  for (int peer = 0; peer < ranks_; ++peer) {
    if (peer == rank_ || named[peer] + named_by[peer] == 0) continue;
    messages.sends.push_back({peer, bytes.data(), 1});
    messages.receives.push_back({peer, bytes.data() + 1 + peer, 1});
  }
  const auto stream = device_->make_stream(Priority::normal);
  stream->zero(bytes.data(), bytes.bytes());
  Exchange greeting = comm_->prepare(Traffic::other, std::move(messages));
  comm_->post(greeting, *stream);
  comm_->wait(greeting, *stream);
  stream->synchronise();
  read_free_memory();
}

void Runtime::read_free_memory() {
  available_bytes_ = std::max<Index>(0, device_->free_bytes() / sharers_ - reserved_bytes_);
}

std::vector<std::string> Runtime::defaults_in_force() const {
  std::vector<std::string> defaults;
  for (const auto& [prefix, is_in_use] : {std::pair{"CUDA_", device_->is_gpu()},
                                          {"NCCL_", transport_name_ == "nccl"},
                                          {"OMPI_", mpi_version().starts_with("Open MPI")}}) {
    if (is_in_use) std::ranges::copy(library_defaults(prefix), std::back_inserter(defaults));
  }
  return defaults;
}

std::map<std::string, std::string> Runtime::library_versions() const {
  std::map<std::string, std::string> versions = device_->library_versions();
  versions["mpi"] = mpi_version();
  if (transport_name_ == "nccl") versions["nccl"] = nccl_version();
  return versions;
}

}  // namespace batchelor
