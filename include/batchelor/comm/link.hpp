// What a rank sends, and how long the network is expected to take over it.
#pragma once

#include <algorithm>

#include "batchelor/core/box.hpp"

namespace batchelor {

struct Load {
  Index bytes = 0;
  Index exchanges = 0;
  Index messages = 0;  // in all of those

  Load& operator+=(const Load& other) {
    bytes += other.bytes;
    exchanges += other.exchanges;
    messages += other.messages;
    return *this;
  }
  Load operator*(Index times) const { return {bytes * times, exchanges * times, messages * times}; }
  bool operator==(const Load&) const = default;
};

// One rank's connection to the others. The defaults are assumed, for 200 Gbit/s.
struct Link {
  // Each message takes the latency, but this many are taken to be under way at once.
  static constexpr double messages_in_flight = 16;

  double bandwidth = 2.5e10;  // bytes a second
  double latency = 2e-5;      // seconds

  double seconds(const Load& load) const {
    return double(load.exchanges) * latency +
           std::max(double(load.bytes) / bandwidth,
                    double(load.messages) * latency / messages_in_flight);
  }
};

}  // namespace batchelor
