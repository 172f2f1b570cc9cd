// The interface through which ranks exchange messages, and its two implementations, MPI and NCCL.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "batchelor/comm/link.hpp"
#include "batchelor/comm/world.hpp"
#include "batchelor/device/device.hpp"

namespace batchelor {

struct Message {
  int peer = 0;
  void* data = nullptr;  // device memory
  Index bytes = 0;
};

// There are no tags: the messages between two ranks match in the order in which they are listed.
struct Messages {
  std::vector<Message> sends;
  std::vector<Message> receives;

  bool empty() const { return sends.empty() && receives.empty(); }
  Load load() const {
    Load load{.exchanges = empty() ? 0 : 1, .messages = std::ssize(sends)};
    for (const Message& message : sends) load.bytes += message.bytes;
    return load;
  }
};

// Moves messages between the device memories of ranks. All ranks must make their exchanges in the
// same order, and only one thread of a rank may use the transport at a time.
class Transport {
 public:
  virtual ~Transport() = default;

  // Allocates what these messages will need. No exchange may be in flight.
  virtual void prepare(const Messages& messages) = 0;

  // Runs in the order of `stream`: after the work already queued there, and before later work.
  // Fails, naming the peers, if it takes longer than the transport's time limit.
  virtual void exchange(const Messages& messages, Stream& stream) = 0;
};

using TransportWrapper = std::function<std::unique_ptr<Transport>(std::unique_ptr<Transport>)>;

struct MpiTransportOptions {
  double timeout = World::forever;
  Index chunk_bytes = Index{4} << 20;  // of one MPI call, whose counts are `int`
  bool staged = true;                  // whether messages pass through pinned memory
};

// Returns an empty string only if MPI says, at run time, that it takes GPU pointers.
std::string why_mpi_may_not_be_gpu_aware();
std::unique_ptr<Transport> make_mpi_transport(const World& world, Device& device,
                                              const MpiTransportOptions& options);

// Returns an empty string in a build without NCCL, where make_nccl_transport must not be called.
std::string nccl_version();
// Starts NCCL, sends a message and closes it again, allowing `seconds` for each of those. Every
// rank gets the same fault, or an empty string. Collective.
std::string why_nccl_fails(const World& world, Device& device, double seconds);
std::unique_ptr<Transport> make_nccl_transport(const World& world, Device& device, double timeout);

}  // namespace batchelor
