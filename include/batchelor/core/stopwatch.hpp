#pragma once

#include <chrono>

namespace batchelor {

// Wall-clock time on this rank. A decision that rests on it must be agreed with the other ranks.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Steady::now() - start_).count(); }
  void restart() { start_ = Steady::now(); }

 private:
  using Steady = std::chrono::steady_clock;

  Steady::time_point start_ = Steady::now();
};

}  // namespace batchelor
