#include "batchelor/run/stopping.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace batchelor {
namespace {

constexpr double seconds_between_looks_for_file = 0.1;
constexpr double usual_reserve = 0.1;  // as a fraction of the wall-clock limit
constexpr double margin_on_writing = 1.5;

const Stopwatch since_launch;
std::atomic<StopCause> signalled = StopCause::none;

template <StopCause Cause>
void note_signal(int /*number*/) {
  signalled = Cause;
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  if (sigaction(number, &action, nullptr) != 0) {
    throw std::system_error(errno, std::generic_category(), "sigaction");
  }
}

}  // namespace

const char* name_of(StopCause cause) {
  constexpr std::array names{"",     "time.wall_limit", "SIGUSR1", "SIGTERM", "SIGINT",
                             "STOP", "memory"};
  return names.at(std::size_t(cause));
}

void catch_stop_signals() {
  handle(SIGUSR1, note_signal<StopCause::usr1>);
  handle(SIGTERM, note_signal<StopCause::term>);
  handle(SIGINT, note_signal<StopCause::interrupt>);
  handle(SIGXFSZ, SIG_IGN);  // so that a limit on a file's size is a failed write, with a message
}

StopWatcher::StopWatcher(const TimeSettings& time, std::filesystem::path stop_file)
    : time_(time), stop_file_(std::move(stop_file)), file_found_(file_exists()) {}

bool StopWatcher::file_exists() const {
  std::error_code unknown;  // a file system's hiccup is no reason to stop
  return !stop_file_.empty() && std::filesystem::exists(stop_file_, unknown);
}

void StopWatcher::look_for_file() {
  if (looking_.valid() && looking_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    file_found_ = looking_.get();
  }
  if (stop_file_.empty() || file_found_ || looking_.valid()) return;
  if (since_look_for_file_.seconds() < seconds_between_looks_for_file) return;
  since_look_for_file_.restart();
  looking_ = std::async(std::launch::async, &StopWatcher::file_exists, this);
}

StopCause StopWatcher::look(double writing_seconds) {
  const double now = since_launch.seconds();
  const double step_seconds = since_last_look_.seconds();
  since_last_look_.restart();
  look_for_file();
  if (file_found_) return StopCause::stop_file;
  if (const StopCause cause = signalled; cause != StopCause::none) return cause;
  if (!time_.wall_limit) return StopCause::none;
  const double reserve = std::max(margin_on_writing * writing_seconds,
                                  time_.wall_reserve.value_or(usual_reserve * *time_.wall_limit));
  return now + step_seconds + reserve < *time_.wall_limit ? StopCause::none : StopCause::wall_limit;
}

}  // namespace batchelor
