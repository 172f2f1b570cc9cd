// The increments of a field along an axis: their separations and their moments.
#pragma once

#include <optional>

#include "tools/powers.hpp"
#include "whole_lines.hpp"

namespace batchelor {

// Returns a separation in grid points, from the sequence 1, 2, 3, 4, 6, 8, 12, 16 and so on.
BATCHELOR_PORTABLE Index separation(Index number) {
  return number == 0 ? 1 : (3 - number % 2) << (number - 1) / 2;
}

// How many of them are no more than half of a line.
inline Index separation_count(Index points) {
  Index count = 0;
  while (separation(count) <= points / 2) ++count;
  return count;
}

inline Index separations_of_axes(const Grid& grid) {
  return separation_count(grid.points[0]) + separation_count(grid.points[1]) +
         separation_count(grid.points[2]);
}

inline std::vector<double> separations_along(Index points, double spacing) {
  std::vector<double> distances(separation_count(points));
  for (Index s = 0; s < std::ssize(distances); ++s) distances[s] = double(separation(s)) * spacing;
  return distances;
}

// The place that lies `distance` further along a periodic line, which is at most its length.
BATCHELOR_PORTABLE int further(int here, int distance, int length) {
  return here + distance < length ? here + distance : here + distance - length;
}

struct IncrementMoments {
  Moments moments;            // stored [separation][order]
  std::vector<double> mixed;  // <du (d field)^2> at each separation
};

// The doubles of spare room that measure_increments needs.
Index room_for_increments(const WholeLines& lines, int max_order);

// `field` and `u` are this rank's parts of `grid`. Without `u`, `mixed` means nothing. Collective.
IncrementMoments measure_increments(StatisticsContext& context, WholeLines& lines, const Grid& grid,
                                    int axis, int max_order, const ConstRealView& field,
                                    const std::optional<ConstRealView>& u = {});

}  // namespace batchelor
