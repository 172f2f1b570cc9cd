// Lets a watchdog see that a thread waits for a device which has stopped.
#pragma once

#include <atomic>
#include <optional>

#include "batchelor/core/box.hpp"

namespace batchelor {

// Lives for as long as a call to the device may block.
class DeviceWait {
 public:
  DeviceWait() { ++under_way_; }
  ~DeviceWait() {
    ++finished_;
    --under_way_;
  }
  DeviceWait(const DeviceWait&) = delete;
  DeviceWait& operator=(const DeviceWait&) = delete;

  // Returns nothing if no thread is waiting, and otherwise a number that changes when a wait ends.
  static std::optional<Index> progress() {
    return under_way_ > 0 ? std::optional(finished_.load()) : std::nullopt;
  }

 private:
  static inline std::atomic<int> under_way_ = 0;
  static inline std::atomic<Index> finished_ = 0;
};

}  // namespace batchelor
