// Follows one blob of dye in a dense array and in tiles, and compares what the two cost.
#pragma once

#include <span>

#include "batchelor/bench/measurements.hpp"

namespace batchelor {

// The blob's radius is the Kolmogorov scale, and it is followed for this many Kolmogorov times.
inline constexpr double blob_lifetime = 27;

struct BlobRun {
  Index steps = 0;
  double seconds = 0;
  double point_steps = 0;  // the sum over the steps of the points that were held
  Index peak_bytes = 0;
  PhaseSeconds phases{};
  // These two are at the end.
  double variance = 0;
  double fine_fraction = 1;
};

struct TileTimes {
  BlobRun dense;
  BlobRun tiled;
};

// Raises an InputError if the dense case does not fit in the device's memory.
TileTimes time_tiles(const World& world, const BenchCase& request);

void print_tiles_table(const BenchCase& request, const TileTimes& times);
void print_tiles_json(std::span<const BenchCase> requests, std::span<const TileTimes> results);

}  // namespace batchelor
