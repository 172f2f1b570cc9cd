// Measures how far a long step hides its messages, on a loopback that is made as slow as a network.
#pragma once

#include <optional>
#include <string>

#include "batchelor/bench/measurements.hpp"

namespace batchelor {

struct LimitedLinkTimes {
  struct Step {
    StageTimes times;                // of a whole step
    double substeps = 0;             // the mean number in a step
    std::optional<double> modelled;  // if the model is of this kind of device
  };

  std::string transport;
  Step overlapped;
  Step in_line;
};

// `rate` is in bytes a second.
LimitedLinkTimes time_limited_link(const World& world, const BenchCase& request, double rate);

}  // namespace batchelor
