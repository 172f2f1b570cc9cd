#include "batchelor/comm/transport_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backoff.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {
namespace {

// Measures the GB/s of the slowest rank while each rank r sends to rank r + size / 2, which under
// the usual placements is on another node.
double measure_bandwidth(const World& world, Device& device, Transport& transport) {
  constexpr Index bytes = Index{32} << 20;
  constexpr int repeats = 3;
  const Buffer<char> outgoing(device, bytes);
  const Buffer<char> incoming(device, bytes);
  const int away = world.size() / 2;
  const Messages messages{
      {{(world.rank() + away) % world.size(), outgoing.data(), bytes}},
      {{(world.rank() + world.size() - away) % world.size(), incoming.data(), bytes}}};
  const auto stream = device.make_stream(Priority::normal);
  stream->zero(outgoing.data(), bytes);
  transport.prepare(messages);
  transport.exchange(messages, *stream);  // untimed, because the first exchange connects
  stream->synchronise();
  world.barrier();
  const Backoff clock(World::forever);
  for (int i = 0; i < repeats; ++i) transport.exchange(messages, *stream);
  stream->synchronise();
  std::array seconds{clock.waited()};
  world.all_reduce(seconds, Combine::maximum);
  return 1e-9 * repeats * double(bytes) / seconds[0];
}

std::string why_no_nccl(const Placement& placement) {
  if (!placement.on_gpus) return "the run is on the CPU";
  if (nccl_version().empty()) return "this build has no NCCL";
  return placement.gpus_shared ? "ranks share a GPU" : "";
}

}  // namespace

ChosenTransport choose_transport(const World& world, Device& device, const Placement& placement,
                                 const ParallelSettings& settings) {
  const auto mpi = [&](const std::string& reason) {
    const char* route = mpi_is_gpu_aware() ? "; GPU-aware" : "; staged through pinned memory";
    return ChosenTransport{make_mpi_transport(world, device, {.timeout = settings.timeout}), "mpi",
                           reason + (placement.on_gpus ? route : "")};
  };
  const auto nccl = [&](const std::string& reason) {
    return ChosenTransport{make_nccl_transport(world, device, settings.timeout), "nccl", reason};
  };

  if (settings.transport == TransportChoice::mpi) return mpi("as asked");
  if (settings.transport == TransportChoice::nccl) {
    // Ranks that NCCL_HOSTID puts on different hosts may share a GPU, which is how it is tested.
    Placement seen_by_nccl = placement;
    if (std::getenv("NCCL_HOSTID") != nullptr) seen_by_nccl.gpus_shared = false;
    const std::string obstacle = why_no_nccl(seen_by_nccl);
    if (!obstacle.empty()) throw InputError("parallel.transport", "cannot use NCCL: " + obstacle);
    return nccl("as asked");
  }

  if (world.size() == 1 && std::ranges::count(settings.loopback, true) == 0) {
    return {make_mpi_transport(world, device, {}), "mpi", "one rank sends nothing"};
  }
  if (const std::string obstacle = why_no_nccl(placement); !obstacle.empty()) return mpi(obstacle);
  if (!placement.several_nodes) return nccl("every rank has a GPU of its own");

  // Without the cluster's network plugin, NCCL silently falls back to slow sockets. So both
  // transports are timed, and the faster is kept.
  std::array candidates{nccl(""), mpi("")};
  const std::array rates{measure_bandwidth(world, device, *candidates[0].transport),
                         measure_bandwidth(world, device, *candidates[1].transport)};
  ChosenTransport& faster = candidates[rates[0] >= rates[1] ? 0 : 1];
  faster.reason = fmt::format("the faster across nodes: NCCL {:.2f} GB/s, MPI {:.2f} GB/s{}",
                              rates[0], rates[1], faster.reason);
  return std::move(faster);
}

}  // namespace batchelor
