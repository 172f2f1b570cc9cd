#include "sorted_heights.hpp"

#include <bit>
#include <numeric>

#include "batchelor/device/atomic.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

// What one point counts for. That leaves room for 2^35 points of one rank in one bin.
constexpr double unit = 0x1p27;

// The number of bins is a power of two.
Index bins_for(Index planes) {
  return Index(
      std::bit_ceil(std::uint64_t(std::clamp(1024 * planes, Index{1} << 18, Index{1} << 20))));
}

// Adds up steps in the counts for as long as they come in one bin. In a uniform layer the threads
// would otherwise all wait for the same counter.
class Steps {
 public:
  BATCHELOR_PORTABLE Steps(Index* steps, Index bins) : steps_(steps), last_(bins - 1) {}

  // Raises the count of all the bins above a position, and its own bin's in proportion.
  BATCHELOR_PORTABLE void add(double position, double rise) {
    const double whole = std::floor(position);
    if (Index(whole) != bin_) flush();
    bin_ = Index(whole);
    const double late = std::rint(rise * (position - whole));
    here_ += Index(rise - late);
    next_ += Index(late);
  }

  BATCHELOR_PORTABLE void flush() {
    if (here_ != 0) atomic_add(steps_[bin_ & last_], here_);
    if (next_ != 0) atomic_add(steps_[(bin_ + 1) & last_], next_);
    here_ = 0;
    next_ = 0;
  }

 private:
  Index* steps_;
  Index last_;
  Index bin_ = 0;
  Index here_ = 0;
  Index next_ = 0;
};

// Each thread takes a run of points along a horizontal axis.
struct CountCells {
  static constexpr Index run = 32;

  BinPositions positions;
  View<const double> periodic;
  View<const double> slope;
  Index* steps;

  BATCHELOR_PORTABLE int along() const { return positions.vertical == 1 ? 2 : 1; }
  Box runs() const {
    return periodic.box.with(along(), 0, ceil_div(periodic.box.count.at(along()), run));
  }

  BATCHELOR_PORTABLE void operator()(Index3 i) const {
    const int axis = along();
    const Index first = periodic.box.first[axis] + i[axis] * run;
    Steps rising(steps, positions.bins);
    Steps falling(steps, positions.bins);
    for (i[axis] = first; i[axis] < first + run && i[axis] < periodic.box.end(axis); ++i[axis]) {
      const double span =
          std::fabs(slope[i] + positions.gradient) * positions.spacing * positions.per_bin;
      // The width follows from the rounded count, so that every cell weighs the same.
      const double count = std::ceil(unit / std::fmax(span, 1.0));
      const double middle = positions(periodic[i], i);
      const double half = unit / count / 2;
      rising.add(middle - half, count);
      falling.add(middle + half, -count);
    }
    rising.flush();
    falling.flush();
  }
};

}  // namespace

SortedHeights::SortedHeights(StatisticsContext& context, Index planes)
    : context_(context),
      steps_(context.device(), bins_for(planes)),
      edges_(context.device(), bins() + 1) {}

void SortedHeights::clear() { context_.stream().zero(steps_.data(), steps_.bytes()); }

void SortedHeights::count(const BinPositions& positions, const View<const double>& periodic,
                          const View<const double>& slope) {
  const CountCells kernel{positions, periodic, slope, steps_.data()};
  for_each(context_.stream(), kernel.runs(), kernel);
}

SortedHeight SortedHeights::heights(Index points, double box_height) {
  Stream& stream = context_.stream();
  std::vector<Index> own(bins());
  stream.copy(own.data(), steps_.data(), steps_.bytes());
  stream.synchronise();
  std::partial_sum(own.begin(), own.end(), own.begin());
  std::vector<double> counts(own.begin(), own.end());
  context_.comm().all_reduce(counts, Combine::sum);

  // The steps do not show the cells that wrap round from the last bin to the first. Those add the
  // same to every bin, and make up the total. The least count is taken out first, since the sums
  // would lose digits to it.
  const double least = std::ranges::min(counts);
  for (double& count : counts) count -= least;
  const double total = unit * double(points);
  const double wrapped =
      (total - std::accumulate(counts.begin(), counts.end(), 0.0)) / double(bins());
  std::vector<double>& edges = edges_on_host_;
  edges.assign(bins() + 1, 0);
  double below = 0;
  for (Index bin = 0; bin < bins(); ++bin) {
    below += counts[bin];
    edges[bin + 1] = box_height * (below + wrapped * double(bin + 1)) / total;
  }
  stream.copy(edges_.data(), edges.data(), edges_.bytes());
  stream.synchronise();
  return {edges_.data(), bins()};
}

double SortedHeights::covariance() const {
  const std::vector<double>& edges = edges_on_host_;
  double sum = 0;
  for (Index bin = 0; bin < bins(); ++bin) {
    const double thickness = edges[bin + 1] - edges[bin];
    const double height = edges[bin] + (thickness - edges.back()) / 2;
    sum += thickness * ((double(2 * bin + 1 - bins()) / 2) * height + thickness / 12);
  }
  return sum / edges.back();
}

double SortedHeights::unevenness() const {
  const std::vector<double>& edges = edges_on_host_;
  const double even = edges.back() / double(bins());
  double mean = 0;
  double square = 0;
  for (Index bin = 0; bin < bins(); ++bin) {
    const double thickness = edges[bin + 1] - edges[bin];
    const double departure = edges[bin] + thickness / 2 - even * (double(bin) + 0.5);
    const double share = thickness / edges.back();
    mean += share * departure;
    square += share * (departure * departure + (thickness - even) * (thickness - even) / 12);
  }
  return std::max(0.0, square - mean * mean);
}

}  // namespace batchelor
