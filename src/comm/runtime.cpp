#include "batchelor/comm/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "batchelor/comm/transport_choice.hpp"
#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// All ranks must use the same kind of device, or their round-off and their speeds would differ.
std::unique_ptr<Device> open_device(const World& world, DeviceChoice choice, std::string& report) {
  std::string obstacle;
  if (choice != DeviceChoice::cpu) {
    const std::vector<std::string> obstacles = world.all_gather(why_no_gpu());
    const auto found = std::ranges::find_if_not(obstacles, &std::string::empty);
    if (found != obstacles.end()) {
      obstacle = world.size() == 1
                     ? *found
                     : fmt::format("on rank {}, {}", found - obstacles.begin(), *found);
    }
  }
  if (choice == DeviceChoice::gpu && !obstacle.empty()) {
    throw InputError("--device gpu: no GPU can be used: " + obstacle);
  }
  auto device = choice == DeviceChoice::cpu || !obstacle.empty() ? open_cpu(world.node_size())
                                                                 : open_gpu(world.node_rank());
  report = device->description() + (obstacle.empty() ? "" : " (no GPU: " + obstacle + ")");
  return device;
}

}  // namespace

Runtime::Runtime(const World& world, DeviceChoice choice, const ParallelSettings& settings,
                 const TransportWrapper& wrap)
    : rank_(world.rank()),
      ranks_(world.size()),
      device_(open_device(world, choice, device_report_)),
      timers_(*device_) {
  const std::vector<std::string> identities = world.all_gather(device_->identity());
  const Placement placement{
      .on_gpus = device_->is_gpu(),
      .gpus_shared = std::set(identities.begin(), identities.end()).size() < identities.size(),
      .several_nodes = world.node_size() < world.size()};
  ChosenTransport chosen = choose_transport(world, *device_, placement, settings);
  transport_name_ = chosen.name;
  transport_report_ = fmt::format("{} ({}), {}", chosen.name, chosen.reason,
                                  settings.overlap ? "overlapped" : "in line");
  comm_ = std::make_unique<CommunicationThread>(
      world, wrap ? wrap(std::move(chosen.transport)) : std::move(chosen.transport), *device_,
      timers_, settings);
  available_bytes_ = device_->free_bytes() / std::ranges::count(identities, identities[rank_]);
}

Runtime::Runtime(int rank, int ranks)
    : rank_(rank),
      ranks_(ranks),
      device_(open_planner()),
      timers_(*device_),
      comm_(std::make_unique<CommunicationThread>(*device_, timers_)) {}

std::map<std::string, std::string> Runtime::library_versions() const {
  std::map<std::string, std::string> versions = device_->library_versions();
  versions["mpi"] = mpi_version();
  if (transport_name_ == "nccl") versions["nccl"] = nccl_version();
  return versions;
}

}  // namespace batchelor
