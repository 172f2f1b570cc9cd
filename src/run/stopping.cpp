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
  constexpr std::array names{"", "time.wall_limit", "SIGUSR1", "SIGTERM", "SIGINT", "STOP"};
  return names.at(std::size_t(cause));
}

void catch_stop_signals() {
  handle(SIGUSR1, note_signal<StopCause::usr1>);
  handle(SIGTERM, note_signal<StopCause::term>);
  handle(SIGINT, note_signal<StopCause::interrupt>);
  handle(SIGXFSZ, SIG_IGN);  // so that a limit on a file's size is a failed write, with a message
}

StopWatcher::StopWatcher(const TimeSettings& time, std::filesystem::path stop_file)
    : time_(time), stop_file_(std::move(stop_file)) {}

StopCause StopWatcher::look(double writing_seconds) {
  const double now = since_launch.seconds();
  const double step_seconds = since_last_look_.seconds();
  since_last_look_.restart();
  if (!stop_file_.empty() && now >= next_look_for_file_) {
    next_look_for_file_ = now + seconds_between_looks_for_file;
    std::error_code unknown;  // a file system's hiccup is no reason to stop
    if (std::filesystem::exists(stop_file_, unknown)) return StopCause::stop_file;
  }
  if (const StopCause cause = signalled; cause != StopCause::none) return cause;
  if (!time_.wall_limit) return StopCause::none;
  const double reserve = std::max(margin_on_writing * writing_seconds,
                                  time_.wall_reserve.value_or(usual_reserve * *time_.wall_limit));
  return now + step_seconds + reserve < *time_.wall_limit ? StopCause::none : StopCause::wall_limit;
}

}  // namespace batchelor
