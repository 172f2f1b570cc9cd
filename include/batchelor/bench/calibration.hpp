#pragma once

#include "batchelor/bench/measurements.hpp"
#include "batchelor/planning/time_model.hpp"

namespace batchelor {

// Measures the figures of the time model with the request's device, transport and repeats, on cubes
// of its `points`. With several ranks it measures their link too. Collective; for the first rank.
Machine calibrate(const World& world, const BenchCase& request);

}  // namespace batchelor
