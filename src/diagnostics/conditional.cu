// The statistics group `conditional`: the mean dissipation of a scalar, conditioned on its value.
#include "averages.hpp"
#include "batchelor/device/histogram.hpp"
#include "bins.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

constexpr int slots_per_bin = 1 + Histogram::slots_per_sum;

struct CountAndAdd {
  ConstRealView theta;
  ConstRealView squared_gradient;
  Bins bins;
  double mean;
  double per_deviation;
  double per_largest;

  BATCHELOR_PORTABLE void operator()(const Index3& i, const Histogram& histogram) const {
    const double fraction = squared_gradient[i] * per_largest;
    const int bin = bins.slot((theta[i] - mean) * per_deviation);
    histogram.count(bin);
    histogram.add(bins.slots() + Histogram::slots_per_sum * bin, fraction);
  }
};

class Conditional final : public Diagnostic {
 public:
  explicit Conditional(StatisticsContext& context) : context_(context) {}

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    const Bins bins = theta_bins;
    const DerivedFields::SquaredGradient& squared = fields.squared_gradient();
    const double deviation = fields.deviation();
    std::vector<double> totals(Index{slots_per_bin} * bins.slots(), undefined);
    if (deviation > 0) {
      totals =
          count_in_bins(context_.stream(), fields.block(), int(totals.size()),
                        CountAndAdd{fields.theta(), squared.values, bins, fields.mean(),
                                    1 / deviation, squared.largest > 0 ? 1 / squared.largest : 0});
      context_.comm().all_reduce(totals, Combine::sum);
    }
    std::vector<double> sums(bins.count);
    std::vector<double> means(bins.count);
    for (int bin = 1; bin <= bins.count; ++bin) {
      sums[bin - 1] = 2 * fields.scalar().diffusivity() * squared.largest *
                      Histogram::sum(totals, bins.slots() + Histogram::slots_per_sum * bin);
      means[bin - 1] = ratio(sums[bin - 1], totals[bin]);
    }
    const Report group = report / "conditional_dissipation";
    group.list("edges", bins.edges());
    group.list("counts", std::span(totals).subspan(1, bins.count));
    group.number("below", totals[0]);
    group.number("above", totals[bins.count + 1]);
    group.number("origin", fields.mean());
    group.number("scale", deviation);
    group.list("sums", sums);
    group.list("means", means);
  }

 private:
  StatisticsContext& context_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_conditional(StatisticsContext& context) {
  return std::make_unique<Conditional>(context);
}

}  // namespace batchelor
