#include "conditional_mean.hpp"

#include "averages.hpp"
#include "bins.hpp"

namespace batchelor {
namespace {

// The slots of one set of bins, from `first` on. The counts come first. Then each bin has a sum of
// the positive values and one of the negative.
struct BinnedSums {
  Bins bins;
  int first;

  constexpr int sum_slot(int bin, bool negative) const {
    return first + bins.slots() + Histogram::slots_per_sum * (2 * bin + (negative ? 1 : 0));
  }
  constexpr int end() const { return sum_slot(bins.slots(), false); }

  BATCHELOR_PORTABLE void add(const Histogram& histogram, double x, double fraction) const {
    const int bin = bins.slot(x);
    histogram.count(first + bin);
    histogram.add(sum_slot(bin, fraction < 0), std::fabs(fraction));
  }
};

constexpr BinnedSums usual_sums{theta_bins, 0};
constexpr BinnedSums wide_sums{wide_theta_bins, usual_sums.end()};

struct Magnitude {
  BATCHELOR_PORTABLE Largest operator()(const ConstRealView& piece, const Index3& i) const {
    return {std::fabs(piece[i])};
  }
};

// The first field of the pair is theta, and the second is the one that is summed.
struct CountAndAdd {
  BinnedSums usual;
  BinnedSums wide;
  double mean;
  double per_deviation;
  double per_largest;

  BATCHELOR_PORTABLE void operator()(const PieceOfPair& piece, const Index3& i,
                                     const Histogram& histogram) const {
    const double x = (piece.first[i] - mean) * per_deviation;
    const double fraction = piece.second[i] * per_largest;
    usual.add(histogram, x, fraction);
    wide.add(histogram, x, fraction);
  }
};

// The totals are in units of `unit`.
void report_in_bins(const Report& report, DerivedFields& fields, const BinnedSums& slots,
                    const std::vector<double>& totals, double unit) {
  std::vector<double> sums(slots.bins.count);
  std::vector<double> means(slots.bins.count);
  for (int bin = 1; bin <= slots.bins.count; ++bin) {
    sums[bin - 1] = unit * (Histogram::sum(totals, slots.sum_slot(bin, false)) -
                            Histogram::sum(totals, slots.sum_slot(bin, true)));
    means[bin - 1] = ratio(sums[bin - 1], totals[slots.first + bin]);
  }
  report_counts(report, slots.bins, std::span(totals).subspan(slots.first));
  report.number("origin", fields.mean());
  report.number("scale", fields.deviation());
  report.list("sums", sums);
  report.list("means", means);
}

}  // namespace

void report_conditional_mean(StatisticsContext& context, DerivedFields& fields, const Pieces& field,
                             double factor, const Report& report, const std::string& name) {
  double largest = reduce_pieces(context.stream(), field, Magnitude{}).value;
  context.comm().all_reduce({&largest, 1}, Combine::maximum);
  std::vector<double> totals(wide_sums.end(), undefined);
  if (fields.deviation() > 0) {
    const CountAndAdd kernel{usual_sums, wide_sums, fields.mean(), 1 / fields.deviation(),
                             largest > 0 ? 1 / largest : 0};
    totals = count_pieces(context.stream(), paired(fields.theta(), field), wide_sums.end(), kernel);
    context.comm().all_reduce(totals, Combine::sum);
  }
  report_in_bins(report / name, fields, usual_sums, totals, factor * largest);
  report_in_bins(report / ("wide_" + name), fields, wide_sums, totals, factor * largest);
}

Expense expense_of_conditional_mean() {
  return {9, 18, Index{4} * (theta_bins.count + wide_theta_bins.count)};
}

}  // namespace batchelor
