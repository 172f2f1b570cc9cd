#pragma once

#include <memory>
#include <string>

#include "batchelor/comm/settings.hpp"
#include "batchelor/comm/transport.hpp"

namespace batchelor {

struct ChosenTransport {
  std::unique_ptr<Transport> transport;
  std::string name;    // "nccl" or "mpi"
  std::string reason;  // for the log
};

// What the choice depends on, the same on every rank.
struct Placement {
  bool on_gpus = false;
  bool gpus_shared = false;
  bool several_nodes = false;
};

// Collective. Raises an InputError if NCCL is asked for and cannot be had.
ChosenTransport choose_transport(const World& world, Device& device, const Placement& placement,
                                 const ParallelSettings& settings);

}  // namespace batchelor
