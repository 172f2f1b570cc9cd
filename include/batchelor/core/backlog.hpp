#pragma once

#include <deque>
#include <functional>
#include <utility>

namespace batchelor {

// Work that is put off, so that it can be spread over some other task. Each piece falls due once a
// given fraction of that task is done, and the pieces always run in the order in which they came.
class Backlog {
 public:
  void add(double due, std::function<void()> work) { pieces_.push_back({due, std::move(work)}); }

  // These two do nothing if one of the pieces calls them.
  void finish() { run_until(1); }
  void run_until(double fraction) {
    if (pieces_.empty() || std::exchange(is_running_, true)) return;
    for (; !pieces_.empty() && pieces_.front().due <= fraction; pieces_.pop_front())
      pieces_.front().work();
    is_running_ = false;
  }

 private:
  struct Piece {
    double due = 0;
    std::function<void()> work;
  };

  std::deque<Piece> pieces_;
  bool is_running_ = false;
};

}  // namespace batchelor
