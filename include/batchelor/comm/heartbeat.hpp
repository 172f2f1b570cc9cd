// Ends a job that has lost a rank. Exchanges have a time limit of their own, but a wait for a file
// has none, because a file system may stall for long and then recover. The ranks therefore keep
// telling each other that they are alive, from a thread that never touches a file.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "batchelor/comm/world.hpp"

namespace batchelor {

// Raises an uncaught Error when the other ranks, or this rank's device, have been silent for too
// long. Its thread makes no MPI call, since any of those can block for good once the network is
// cut. Make it before MPI starts, so that it also watches over MPI_Init and MPI_Finalize.
class Watchdog {
 public:
  Watchdog();
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // Gives the process's watchdog the deck's parallel.timeout, in place of the default.
  static void set_timeout(double seconds);

  void hear_all_ranks();
  // After this call, that rank is expected to be heard again. Pass nothing once it has left.
  void hear_neighbour(std::optional<int> rank);
  // All the work is done, and only MPI_Finalize is left, in which some MPI libraries can hang. If
  // that happens, the process ends with this status.
  void expect_exit(int status);
  // Ends the watch.
  void stand_down();

 private:
  void watch();

  std::mutex mutex_;
  std::condition_variable stood_down_;
  bool watching_ = true;
  std::optional<int> exit_status_;
  std::optional<int> neighbour_;
  double neighbour_silent_ = 0;  // seconds
  double some_rank_silent_ = 0;
  std::thread thread_;
};

// Feeds a Watchdog. The ranks repeat a reduction, so that each of them notices a loss by itself,
// even if the launcher cannot reach it. Each also sends notes to the next rank, which lets that one
// name the rank that was lost.
class Heartbeat {
 public:
  Heartbeat(const World& world, Watchdog& watchdog);  // collective
  ~Heartbeat();                                       // waits until every rank is leaving
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

 private:
  void beat();
  // Sleeps until it is time to poll again, and returns whether this rank is leaving.
  bool rest();

  World world_;
  Watchdog& watchdog_;
  int previous_;  // the rank whose notes this one receives
  std::mutex mutex_;
  std::condition_variable left_;
  bool leaving_ = false;
  std::thread thread_;
};

}  // namespace batchelor
