// The edges of the usual bins and of the wide ones together cut theta's range into shared bins,
// each of which lies within one bin of either set. So a point is added only once. The number of its
// shared bin is the number of edges below it, which is the sum of its two slots.
#include "conditional_mean.hpp"

#include "averages.hpp"
#include "bins.hpp"

namespace batchelor {
namespace {

constexpr int shared_bins = theta_bins.slots() + wide_theta_bins.slots() - 1;

// The counts come first. Then each bin has a sum of the positive values and one of the negative.
constexpr int sum_slot(int bin, bool negative) {
  return shared_bins + Histogram::slots_per_sum * (2 * bin + (negative ? 1 : 0));
}

BATCHELOR_PORTABLE double averaged(const std::array<double, 3>& gradient) {
  return squared_length(gradient);
}
BATCHELOR_PORTABLE double averaged(const std::array<double, 1>& laplacian) { return laplacian[0]; }

template <std::size_t Count>
struct Magnitude {
  DerivedPiece<Count> piece;

  BATCHELOR_PORTABLE Largest operator()(const Index3& stack) const {
    Largest largest;
    DerivedStacks::visit(piece, stack, [&](double /*theta*/, const auto& derived) {
      largest.merge(Largest{std::fabs(averaged(derived))});
    });
    return largest;
  }
};

template <std::size_t Count>
struct CountAndAdd {
  DerivedPiece<Count> piece;
  double mean;
  double per_deviation;
  double per_largest;

  BATCHELOR_PORTABLE void operator()(const Index3& stack, const Histogram& histogram) const {
    DerivedStacks::visit(piece, stack, [&](double theta, const auto& derived) {
      constexpr Bins usual = theta_bins;
      constexpr Bins wide = wide_theta_bins;
      const double x = (theta - mean) * per_deviation;
      const double fraction = averaged(derived) * per_largest;
      const int bin = usual.slot(x) + wide.slot(x);
      histogram.count(bin);
      histogram.add(sum_slot(bin, fraction < 0), std::fabs(fraction));
    });
  }
};

// Adds up the shared bins that lie in each slot of `bins`.
std::vector<double> in_slots(const std::vector<double>& shared, const Bins& bins,
                             const Bins& others) {
  const std::vector<double> edges = bins.edges();
  const std::vector<double> other_edges = others.edges();
  std::vector<double> slots(bins.slots());
  std::size_t slot = 0;
  std::size_t other = 0;
  for (const double amount : shared) {
    slots.at(slot) += amount;
    const bool own_edge_is_next =
        other == other_edges.size() || (slot < edges.size() && edges[slot] < other_edges[other]);
    ++(own_edge_is_next ? slot : other);
  }
  return slots;
}

}  // namespace

ConditionalMean::ConditionalMean(StatisticsContext& context, DerivedFields& fields)
    : context_(context),
      mean_(fields.mean()),
      deviation_(fields.deviation()),
      counts_(shared_bins, deviation_ > 0 ? 0 : undefined),
      sums_(counts_) {}

// The histogram adds fractions, so each piece has its own largest value for a unit.
template <std::size_t Count>
void ConditionalMean::add(const DerivedPiece<Count>& piece) {
  if (!(deviation_ > 0)) return;
  const Box stacks = DerivedStacks::of(piece.box);
  const double largest = reduce(context_.stream(), stacks, Magnitude<Count>{piece}).value;
  const CountAndAdd<Count> kernel{piece, mean_, 1 / deviation_,
                                  std::isnormal(largest) ? 1 / largest : 0};
  const std::vector<double> totals =
      count_in_bins(context_.stream(), stacks, sum_slot(shared_bins, false), kernel);
  for (int bin = 0; bin < shared_bins; ++bin) {
    counts_[bin] += piece.stacking.weight() * totals[bin];
    sums_[bin] += largest * (Histogram::sum(totals, sum_slot(bin, false)) -
                             Histogram::sum(totals, sum_slot(bin, true)));
  }
}

template void ConditionalMean::add(const GradientPiece&);
template void ConditionalMean::add(const LaplacianPiece&);

void ConditionalMean::report(const Report& report, const std::string& name, double factor) {
  context_.comm().all_reduce(counts_, Combine::sum);
  context_.comm().all_reduce(sums_, Combine::sum);
  const auto report_in = [&](const Report& group, const Bins& bins, const Bins& others) {
    const std::vector<double> counts = in_slots(counts_, bins, others);
    const std::vector<double> totals = in_slots(sums_, bins, others);
    std::vector<double> sums(bins.count);
    std::vector<double> means(bins.count);
    for (int bin = 0; bin < bins.count; ++bin) {
      sums[bin] = factor * totals[bin + 1];
      means[bin] = ratio(sums[bin], counts[bin + 1]);
    }
    report_counts(group, bins, counts);
    group.number("origin", mean_);
    group.number("scale", deviation_);
    group.list("sums", sums);
    group.list("means", means);
  };
  report_in(report / name, theta_bins, wide_theta_bins);
  report_in(report / ("wide_" + name), wide_theta_bins, theta_bins);
}

Expense ConditionalMean::expense(double copies) {
  return {copies, 18, Index{4} * (theta_bins.count + wide_theta_bins.count)};
}

}  // namespace batchelor
