#include "conditional_mean.hpp"

#include "averages.hpp"
#include "batchelor/device/histogram.hpp"
#include "bins.hpp"

namespace batchelor {
namespace {

// The counts come first. Then each bin has a sum of the positive values and one of the negative.
constexpr int sum_slot(const Bins& bins, int bin, bool negative) {
  return bins.slots() + Histogram::slots_per_sum * (2 * bin + (negative ? 1 : 0));
}

struct CountAndAdd {
  ConstRealView theta;
  ConstRealView field;
  Bins bins;
  double mean;
  double per_deviation;
  double per_largest;

  BATCHELOR_PORTABLE void operator()(const Index3& i, const Histogram& histogram) const {
    const double fraction = field[i] * per_largest;
    const int bin = bins.slot((theta[i] - mean) * per_deviation);
    histogram.count(bin);
    histogram.add(sum_slot(bins, bin, fraction < 0), std::fabs(fraction));
  }
};

// `largest` is the greatest magnitude of the field.
void report_in_bins(StatisticsContext& context, DerivedFields& fields, const ConstRealView& field,
                    double largest, double factor, const Bins& bins, const Report& report) {
  const double deviation = fields.deviation();
  std::vector<double> totals(sum_slot(bins, bins.slots(), false), undefined);
  if (deviation > 0) {
    totals = count_in_bins(context.stream(), field.box, int(totals.size()),
                           CountAndAdd{fields.theta(), field, bins, fields.mean(), 1 / deviation,
                                       largest > 0 ? 1 / largest : 0});
    context.comm().all_reduce(totals, Combine::sum);
  }
  std::vector<double> sums(bins.count);
  std::vector<double> means(bins.count);
  for (int bin = 1; bin <= bins.count; ++bin) {
    sums[bin - 1] = factor * largest *
                    (Histogram::sum(totals, sum_slot(bins, bin, false)) -
                     Histogram::sum(totals, sum_slot(bins, bin, true)));
    means[bin - 1] = ratio(sums[bin - 1], totals[bin]);
  }
  report.list("edges", bins.edges());
  report.list("counts", std::span(totals).subspan(1, bins.count));
  report.number("below", totals[0]);
  report.number("above", totals[bins.count + 1]);
  report.number("origin", fields.mean());
  report.number("scale", deviation);
  report.list("sums", sums);
  report.list("means", means);
}

}  // namespace

void report_conditional_mean(StatisticsContext& context, DerivedFields& fields,
                             const ConstRealView& field, double factor, const Report& report,
                             const std::string& name) {
  double largest = reduce(context.stream(), field.box, Magnitude{field}).value;
  context.comm().all_reduce({&largest, 1}, Combine::maximum);
  report_in_bins(context, fields, field, largest, factor, theta_bins, report / name);
  report_in_bins(context, fields, field, largest, factor, wide_theta_bins,
                 report / ("wide_" + name));
}

Expense expense_of_conditional_mean() {
  return {9, 18, Index{4} * (theta_bins.count + wide_theta_bins.count)};
}

}  // namespace batchelor
