#include "batchelor/comm/heartbeat.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "backoff.hpp"
#include "batchelor/comm/settings.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/device/device.hpp"
#include "batchelor/device/device_wait.hpp"

namespace batchelor {
namespace {

using namespace std::chrono_literals;

// The silences that end a job, in time-outs. The neighbour's is the shorter, so that the message
// which names the lost rank comes first.
constexpr double neighbour_timeouts = 1.5;
constexpr double all_ranks_timeouts = 2.5;
// An exchange that holds up the device reports its own failure sooner than this.
constexpr double device_timeouts = 2.5;
// A busy machine can keep a healthy thread waiting for a good part of a second.
constexpr double shortest_timeout = 1;
constexpr double seconds_between_beats = 0.1;
constexpr double most_seconds_to_finalise = 60;

std::atomic<double> watched_timeout = ParallelSettings{}.timeout;

// A non-blocking call that is made again and again. It carries a flag, and the first call that
// finishes with the flag set is the last.
class RepeatedCall {
 public:
  bool is_over() const { return request_ == MPI_REQUEST_NULL && last_ != 0; }

  // Starts a call if one is due, as start(flag, request). Returns whether a call has just finished.
  template <class Start>
  bool poll(const char* name, bool leaving, const Start& start) {
    if (request_ == MPI_REQUEST_NULL) {
      if (is_over() || (!leaving && since_start_.seconds() < seconds_between_beats)) return false;
      since_start_.restart();
      last_ = leaving ? 1 : 0;
      check_mpi(start(&last_, &request_), name);
    }
    int done = 0;
    check_mpi(MPI_Test(&request_, &done, MPI_STATUS_IGNORE), name);
    return done != 0;
  }

 private:
  MPI_Request request_ = MPI_REQUEST_NULL;
  int last_ = 0;
  Stopwatch since_start_;
};

}  // namespace

Watchdog::Watchdog() : thread_(&Watchdog::watch, this) {}

Watchdog::~Watchdog() {
  stand_down();
  thread_.join();
}

void Watchdog::set_timeout(double seconds) {
  watched_timeout = std::max(seconds, shortest_timeout);
}

void Watchdog::hear_all_ranks() {
  const std::scoped_lock lock(mutex_);
  some_rank_silent_ = 0;
}

void Watchdog::hear_neighbour(std::optional<int> rank) {
  const std::scoped_lock lock(mutex_);
  neighbour_ = rank;
  neighbour_silent_ = 0;
}

void Watchdog::expect_exit(int status) {
  const std::scoped_lock lock(mutex_);
  exit_status_ = status;
}

void Watchdog::stand_down() {
  const std::scoped_lock lock(mutex_);
  watching_ = false;
  stood_down_.notify_all();
}

void Watchdog::watch() {
  Backoff clock(World::forever);
  double before = 0;
  std::optional<Index> device_progress;
  double device_silent = 0;
  std::unique_lock lock(mutex_);
  while (!stood_down_.wait_for(lock, 50ms, [&] { return !watching_; })) {
    const double now = clock.waited();
    neighbour_silent_ += now - before;
    some_rank_silent_ += now - before;
    const std::optional<Index> earlier = std::exchange(device_progress, DeviceWait::progress());
    device_silent = earlier && earlier == device_progress ? device_silent + now - before : 0;
    before = now;
    const auto give_up = [](const std::string& who, double seconds) {
      throw Error(
          fmt::format("{} has had no heartbeat for {:.3g} s, so it is lost, frozen or cut "
                      "off from the network (parallel.timeout)",
                      who, seconds));
    };
    if (exit_status_ && some_rank_silent_ > std::min(all_ranks_timeouts * watched_timeout,
                                                     most_seconds_to_finalise)) {
      std::fputs("warning: MPI_Finalize does not return, so this rank ends without it\n", stderr);
      std::fflush(stdout);
      std::_Exit(*exit_status_);
    }
    if (neighbour_ && neighbour_silent_ > neighbour_timeouts * watched_timeout) {
      give_up(fmt::format("rank {}", *neighbour_), neighbour_silent_);
    }
    if (some_rank_silent_ > all_ranks_timeouts * watched_timeout) {
      give_up("some rank", some_rank_silent_);
    }
    if (device_silent > device_timeouts * watched_timeout) {
      throw Error(fmt::format(
          "this rank's device has not answered for {:.3g} s, so it has hung (parallel.timeout)",
          device_silent));
    }
  }
}

Heartbeat::Heartbeat(const World& world, Watchdog& watchdog)
    : world_(world.duplicate()), watchdog_(watchdog), previous_(world.rank_after(-1)) {
  if (world.size() == 1) {
    watchdog.stand_down();
    return;
  }
  watchdog.hear_all_ranks();
  watchdog.hear_neighbour(previous_);
  thread_ = std::thread(&Heartbeat::beat, this);
}

Heartbeat::~Heartbeat() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    leaving_ = true;
  }
  left_.notify_all();
  thread_.join();
}

bool Heartbeat::rest() {
  std::unique_lock lock(mutex_);
  left_.wait_for(lock, leaving_ ? 200us : 10ms);
  return leaving_;
}

void Heartbeat::beat() {
  const MPI_Comm communicator = world_.communicator();
  const int next = world_.rank_after(1);
  const auto reduce = [&](int* all_leave, MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, all_leave, 1, MPI_INT, MPI_MIN, communicator, request);
  };
  // The send is synchronous, so that notes do not pile up at a frozen rank.
  const auto send = [&](int* leaves, MPI_Request* request) {
    return MPI_Issend(leaves, 1, MPI_INT, next, 0, communicator, request);
  };
  const auto receive = [&](int* leaves, MPI_Request* request) {
    return MPI_Irecv(leaves, 1, MPI_INT, previous_, 0, communicator, request);
  };
  RepeatedCall reduction;
  RepeatedCall sending;
  RepeatedCall receiving;
  while (!reduction.is_over() || !sending.is_over() || !receiving.is_over()) {
    const bool leaving = rest();
    bind_thread_to_open_gpu();
    if (reduction.poll("MPI_Iallreduce", leaving, reduce)) watchdog_.hear_all_ranks();
    sending.poll("MPI_Issend", reduction.is_over(), send);
    if (receiving.poll("MPI_Irecv", leaving, receive)) {
      watchdog_.hear_neighbour(receiving.is_over() ? std::nullopt : std::optional(previous_));
    }
  }
}

}  // namespace batchelor
