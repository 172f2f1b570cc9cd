#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "batchelor/comm/communication_thread.hpp"
#include "batchelor/comm/settings.hpp"
#include "batchelor/comm/world.hpp"
#include "batchelor/device/device.hpp"
#include "batchelor/device/timers.hpp"

namespace batchelor {

// The resources of one rank: its device, its timers and its communication thread.
class Runtime {
 public:
  // Collective. Raises an InputError if the device or the transport asked for is not available.
  // `wrap`, if given, replaces the chosen transport by a wrapper around it.
  Runtime(const World& world, DeviceChoice choice, const ParallelSettings& settings,
          const TransportWrapper& wrap = {});

  // Stands for one rank of a job that is only being planned: memory is counted, not allocated.
  Runtime(int rank, int ranks);

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  Device& device() const { return *device_; }
  Timers& timers() { return timers_; }
  CommunicationThread& comm() { return *comm_; }
  bool sends_messages() const { return ranks_ > 1 || loops_back_; }
  // Only a lone rank records the graph. With several ranks, or with loopback, the work may contain
  // exchanges, which the communication thread makes and a graph cannot hold.
  std::unique_ptr<LaunchGraph> make_graph(Stream& stream, const std::function<void()>& work) const {
    return sends_messages() ? std::make_unique<LaunchGraph>(work)
                            : device_->make_graph(stream, work);
  }

  // These describe, for the log, which device and transport were chosen and why.
  const std::string& device_report() const { return device_report_; }
  const std::string& transport_report() const { return transport_report_; }
  const std::string& transport_name() const { return transport_name_; }  // "nccl" or "mpi"
  // These tell of what will make the job slow, such as a slow link or too few cores.
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Returns the program's own settings for the libraries in use, as NAME=VALUE.
  std::vector<std::string> defaults_in_force() const;

  // Returns the versions of the device's libraries, of MPI, and of NCCL if it is in use.
  std::map<std::string, std::string> library_versions() const;

  // Trades a byte with each of these ranks, and with each rank that names this one. NCCL allocates
  // its buffers for a peer at the first message, and over NVLink they can come to gigabytes, which
  // this takes out of available_bytes(). Call it before the fields are allocated. Collective.
  void connect(const World& world, const std::set<int>& peers);
  // This rank's share of the free memory of its device, before any field was allocated.
  Index available_bytes() const { return available_bytes_; }

 private:
  void read_free_memory();

  int rank_;
  int ranks_;
  bool loops_back_ = false;
  std::string device_report_;
  std::string transport_report_;
  std::string transport_name_;
  std::vector<std::string> warnings_;
  Index sharers_ = 1;  // the ranks that use this rank's device
  Index reserved_bytes_ = 0;
  Index available_bytes_ = 0;
  std::unique_ptr<Device> device_;
  Timers timers_;
  std::unique_ptr<CommunicationThread> comm_;
};

}  // namespace batchelor
