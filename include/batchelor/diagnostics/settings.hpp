// The deck's settings of what the groups of statistics record.
#pragma once

#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/core/box.hpp"

namespace batchelor {

inline constexpr int lowest_max_order = 4;
inline constexpr int usual_max_order = 8;
inline constexpr int highest_max_order = 16;

// Bins of a scalar's own values, which are the same in every sample.
struct ConcentrationBins {
  static constexpr int most = 1000;

  double from{};
  double to{};
  int count = 100;
  bool is_logarithmic = false;

  // The concentration that lies so many bins above `from`.
  double level(double bins) const {
    if (bins == 0 || bins == count) return bins == 0 ? from : to;
    if (!is_logarithmic) return from + (to - from) * bins / count;
    return std::pow(10, std::log10(from) + (std::log10(to) - std::log10(from)) * bins / count);
  }
};

// For a scalar that the deck gives none. They suit a concentration in almost any unit.
inline constexpr ConcentrationBins wide_concentration_bins{1e-12, 1e6, 180, true};

struct StatisticsSettings {
  int max_order = usual_max_order;  // of moments and structure functions
  // The positions of the cuts that are normal to each axis. By default each has one, in the middle.
  std::optional<std::array<std::vector<double>, 3>> cut_planes;
  bool cuts_follow_cloud = false;   // those of a scalar then move to where it has the most dye
  std::optional<Index> cut_stride;  // by default each grid has the least that keeps its cuts small
  Index line_stride = 1;            // increments are taken on every nth line each way
  std::map<std::string, ConcentrationBins> bins;  // by the scalar's name
};

}  // namespace batchelor
