// The deck's settings of what the groups of statistics record.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "batchelor/core/box.hpp"

namespace batchelor {

inline constexpr int lowest_max_order = 4;
inline constexpr int usual_max_order = 8;
inline constexpr int highest_max_order = 16;

struct StatisticsSettings {
  int max_order = usual_max_order;  // of moments and structure functions
  // The positions of the cuts that are normal to each axis. By default each has one, in the middle.
  std::optional<std::array<std::vector<double>, 3>> cut_planes;
  std::optional<Index> cut_stride;  // by default each grid has the least that keeps its cuts small
  Index line_stride = 1;            // increments are taken on every nth line each way
};

}  // namespace batchelor
