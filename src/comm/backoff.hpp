#pragma once

#include <chrono>
#include <thread>

namespace batchelor {

// Paces a polling loop, and reports when its time limit has passed. At first it only yields, to
// keep the latency low. Later it sleeps, so that a waiting rank does not take the core from a
// working one.
class Backoff {
 public:
  explicit Backoff(double seconds) : limit_(seconds) {}

  double waited() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  // Returns false once the limit has passed.
  bool pause() const {
    constexpr double eager_seconds = 2e-4;
    const double seconds = waited();
    if (seconds < eager_seconds) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
    return seconds <= limit_;
  }

 private:
  double limit_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace batchelor
