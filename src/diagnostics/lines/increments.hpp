// The increments of a field along an axis: their separations and their moments.
#pragma once

#include <functional>

#include "diagnostic.hpp"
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

// The part of a field that lies on the lines along an axis which `output.line_stride` chooses.
// Across the lines, its indices are those of the grid divided by the stride.
ConstRealView on_chosen_lines(const StatisticsContext& context, const ConstRealView& field,
                              int axis);

inline double share_of_lines(const StatisticsContext& context) {
  return std::pow(double(context.settings().line_stride), -2);
}

// Reports the separations along an axis, and the stride of the lines.
void report_separations(const StatisticsContext& context, const Report& report, const Grid& grid,
                        int axis);

// The doubles of spare room that measure_increments needs.
Index room_for_increments(const WholeLines& lines, int max_order);

// Gathers the velocity along a chunk of the chosen lines into that buffer.
using GatherVelocity = std::function<void(const LineChunk&, double*)>;

// `field` is this rank's part of `grid`. Without `gather_u`, `mixed` means nothing. Collective.
IncrementMoments measure_increments(StatisticsContext& context, WholeLines& lines, const Grid& grid,
                                    int axis, int max_order, const ConstRealView& field,
                                    const GatherVelocity& gather_u = {});

}  // namespace batchelor
