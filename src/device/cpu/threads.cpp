#include "batchelor/device/cpu_threads.hpp"

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <limits>
#include <mutex>
#include <sstream>
#include <string>
#include <system_error>

#include "batchelor/core/stopwatch.hpp"

namespace batchelor {
namespace {

constexpr int most_cores = 8 * CPU_SETSIZE;
using CoreMask = std::array<cpu_set_t, most_cores / CPU_SETSIZE>;

// Returns the seconds for which these cores have run any process since the machine started.
double busy_seconds(const std::vector<int>& cores) {
  std::ifstream table("/proc/stat");
  double ticks = 0;
  for (std::string line; std::getline(table, line) && line.starts_with("cpu");) {
    if (line.starts_with("cpu ")) continue;  // the sum over all cores
    int core = 0;
    double user = 0;
    double nice = 0;
    double system = 0;
    std::istringstream(line.substr(3)) >> core >> user >> nice >> system;
    if (std::ranges::binary_search(cores, core)) ticks += user + nice + system;
  }
  return ticks / double(sysconf(_SC_CLK_TCK));
}

double own_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

// Measures the use of this rank's cores, over one short interval after another.
class CoreWatch {
 public:
  int threads_for_a_loop() {
    const std::scoped_lock lock(mutex_);
    ++loops_;
    if (watch_.seconds() >= interval_) measure();
    return threads_;
  }

 private:
  void measure() {
    const double own = own_seconds();
    const double others = busy_seconds(cores_) - own;
    threads_ = useful_threads({.cores = int(cores_.size()),
                               .taken = (others - others_) / watch_.seconds(),
                               .loop_seconds = (own - own_) / loops_});
    own_ = own;
    others_ = others;
    loops_ = 0;
    watch_.restart();
  }

  std::mutex mutex_;
  std::vector<int> cores_ = allowed_cores();
  // Linux rounds each core's time to 0.01 s. Over this interval, all those errors together come to
  // less than a tenth of a core.
  double interval_ = 0.1 * std::sqrt(double(cores_.size()));
  Stopwatch watch_;
  double own_ = own_seconds();
  double others_ = busy_seconds(cores_) - own_;
  double loops_ = 0;
  int threads_ = std::numeric_limits<int>::max();
};

}  // namespace

std::vector<int> allowed_cores() {
  CoreMask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "sched_getaffinity");
  }
  // With OMP_PROC_BIND or OMP_PLACES, OpenMP narrows the first thread's mask to the first of the
  // rank's places before the program starts.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) CPU_SET_S(core, sizeof(mask), mask.data());
  }
  std::vector<int> allowed;
  for (int core = 0; core < most_cores; ++core) {
    if (CPU_ISSET_S(core, sizeof(mask), mask.data())) allowed.push_back(core);
  }
  return allowed;
}

void widen_affinity() {
  if (omp_get_num_places() == 0) return;
  CoreMask mask{};
  for (const int core : allowed_cores()) CPU_SET_S(core, sizeof(mask), mask.data());
  if (sched_setaffinity(0, sizeof(mask), mask.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "sched_setaffinity");
  }
}

int useful_threads(const CoreUse& use) {
  // A busy process gets half of a core that it shares with one of these threads.
  constexpr double least_of_a_busy_process = 0.4;
  const int free_cores = use.cores - int(std::ceil(use.taken - least_of_a_busy_process));
  // A thread with this much to do in a loop outlasts many turns, and gains even on a shared core.
  constexpr double seconds_worth_a_turn = 0.05;
  return std::max({1, free_cores, int(use.loop_seconds / seconds_worth_a_turn)});
}

int loop_threads() {
  static const bool is_fixed = std::getenv("OMP_DYNAMIC") != nullptr && omp_get_dynamic() == 0;
  const int most = omp_get_max_threads();
  if (most == 1 || is_fixed) return most;
  static CoreWatch watch;
  return std::min(most, watch.threads_for_a_loop());
}

}  // namespace batchelor
