#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <thread>
#include <vector>

#include "batchelor/comm/settings.hpp"
#include "batchelor/comm/transport.hpp"
#include "batchelor/device/timers.hpp"

namespace batchelor {

// The kind of an exchange, which decides the phase under which it is timed.
enum class Traffic : std::uint8_t { faces, flow, other };

// A fixed set of messages that is posted repeatedly. It must finish before it is posted again.
class Exchange {
 public:
  Load load() const { return messages_.load(); }

 private:
  friend class CommunicationThread;

  Traffic traffic_ = Traffic::other;
  Messages messages_;
  std::unique_ptr<Event> ready_;
  std::unique_ptr<Event> done_;
  Index ticket_ = 0;
};

// The communication thread. It makes a step's NCCL and MPI calls in the order in which the main
// thread posts them, which is the same on all ranks. Without overlap the main thread makes them.
class CommunicationThread {
 public:
  CommunicationThread(const World& world, std::unique_ptr<Transport> transport, Device& device,
                      Timers& timers, const ParallelSettings& settings);
  // Makes a stand-in with no thread, for a job that is only being planned and so posts nothing.
  CommunicationThread(Device& device, Timers& timers) : device_(device), timers_(timers) {}
  ~CommunicationThread();
  CommunicationThread(const CommunicationThread&) = delete;
  CommunicationThread& operator=(const CommunicationThread&) = delete;

  // Makes an Exchange of the messages. It may allocate, so it first waits for those in flight.
  Exchange prepare(Traffic traffic, Messages messages);
  // The ranks that have been named in prepared exchanges.
  const std::set<int>& peers() const { return peers_; }

  // Whether computing goes on while exchanges travel.
  bool overlaps() const { return overlap_; }
  // The exchange starts once the work now queued on `stream` is done.
  void post(Exchange& exchange, Stream& stream);
  // Work queued on `stream` from now on runs after the exchange.
  void wait(Exchange& exchange, Stream& stream);

  // Combines host values over all ranks, after every exchange posted so far has been started.
  void all_reduce(std::span<double> values, Combine how);
  // Does World::swap_with, likewise after every exchange posted so far has been started.
  void swap_with(std::span<const int> peers, std::span<double> values);
  // Waits for the exchanges in flight.
  void drain();
  // How many reductions and swaps have been asked for so far.
  Index collectives() const { return collectives_; }

 private:
  struct Job {
    Exchange* exchange = nullptr;  // if null, a collective on the values
    std::span<double> values;
    std::optional<Combine> how;  // absent for a swap
    std::span<const int> peers;  // of a swap
  };

  void collect(const Job& job);
  Index submit(const Job& job);
  void await(Index ticket);
  void perform(const Job& job);
  void serve();

  std::optional<World> world_;
  std::unique_ptr<Transport> transport_;
  Device& device_;
  Timers& timers_;
  double timeout_ = World::forever;
  bool overlap_ = false;
  Index collectives_ = 0;
  std::set<int> peers_;
  std::unique_ptr<Stream> stream_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job> queue_;  // a ring: job n is at n % size
  Index submitted_ = 0;
  Index performed_ = 0;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace batchelor
