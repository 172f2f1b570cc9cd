#pragma once

#include <cmath>

#include "context.hpp"

namespace batchelor {

// The total buoyancy at the points of a grid, as a position among the bins of a histogram. The bins
// wrap round, so a position may lie beyond them.
struct BinPositions {
  int vertical;     // the axis
  double spacing;   // along it
  double mean;      // of the periodic part of the buoyancy
  double gradient;  // N^2, which may be zero
  double per_bin;   // bins in a unit of buoyancy
  Index bins;

  BATCHELOR_PORTABLE double height(const Index3& i) const { return spacing * double(i[vertical]); }
  BATCHELOR_PORTABLE double operator()(double periodic, const Index3& i) const {
    // Zero lies half way round, so that with no gradient no position wraps.
    return (periodic - mean + gradient * height(i)) * per_bin + double(bins) / 2;
  }
};

// The height that each buoyancy has in the sorted fluid, apart from a constant.
struct SortedHeight {
  const double* edges;  // the heights of the bins' edges, from 0 to that of the box
  Index bins;

  BATCHELOR_PORTABLE double operator()(double position) const {
    const double whole = std::floor(position);
    const double turns = std::floor(whole / double(bins));
    const Index bin = Index(whole) & (bins - 1);
    return (turns - 0.5) * edges[bins] + edges[bin] +
           (position - whole) * (edges[bin + 1] - edges[bin]);
  }
};

// Sorts the fluid by its buoyancy, with a fine histogram.
//
// Each point stands for its cell, whose buoyancy is spread evenly over the range that its vertical
// derivative gives. Sorting the points alone would scatter those of each plane over a whole
// spacing, and so take the weakest wave for a displacement of that size. The counts are integers,
// so they do not depend on the order in which the points come.
class SortedHeights {
 public:
  // `planes` is the number of points along the vertical.
  SortedHeights(StatisticsContext& context, Index planes);

  Index bins() const { return steps_.size(); }

  void clear();
  // `slope` is the vertical derivative of `periodic`, on the same box.
  void count(const BinPositions& positions, const View<const double>& periodic,
             const View<const double>& slope);
  // Adds up the counts of all ranks, which are of that many points in a box of that height. The
  // result lasts until the next call.
  SortedHeight heights(Index points, double box_height);
  // The variance, over the fluid, of those heights less the heights that equal counts would give.
  double unevenness() const;
  // The covariance, over the fluid, of those heights with the positions among the bins.
  double covariance() const;

 private:
  StatisticsContext& context_;
  Buffer<Index> steps_;  // each bin's count less that of the bin below
  Buffer<double> edges_;
  std::vector<double> edges_on_host_;
};

}  // namespace batchelor
