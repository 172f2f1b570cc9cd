#include "averages.hpp"
#include "batchelor/device/tally.hpp"
#include "bins.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

constexpr int slots_per_bin = 1 + Tally::slots_per_sum;

struct CountAndAdd {
  ConstRealView theta;
  ConstRealView squared_gradient;
  Bins bins;
  double mean;
  double per_deviation;
  double per_largest;

  BATCHELOR_PORTABLE void operator()(const Index3& i, const Tally& tally) const {
    const double fraction = squared_gradient[i] * per_largest;
    const int bin = bins.slot((theta[i] - mean) * per_deviation);
    tally.count(bin);
    tally.add(bins.slots() + Tally::slots_per_sum * bin, fraction);
  }
};

class Conditional final : public Diagnostic {
 public:
  explicit Conditional(Workshop& workshop) : workshop_(workshop) {}

  void of_dissipation(ScalarSample& sample, const Report& report) override {
    const Bins bins = theta_bins;
    const ScalarSample::SquaredGradient& squared = sample.squared_gradient();
    const double deviation = sample.deviation();
    std::vector<double> totals(Index{slots_per_bin} * bins.slots(), undefined);
    if (deviation > 0) {
      totals = tally(workshop_.stream(), sample.block(), int(totals.size()),
                     CountAndAdd{sample.theta(), squared.values, bins, sample.mean(), 1 / deviation,
                                 squared.largest > 0 ? 1 / squared.largest : 0});
      workshop_.courier().all_reduce(totals, Combine::sum);
    }
    std::vector<double> sums(bins.count);
    std::vector<double> means(bins.count);
    for (int bin = 1; bin <= bins.count; ++bin) {
      sums[bin - 1] = 2 * sample.scalar().diffusivity() * squared.largest *
                      Tally::sum(totals, bins.slots() + Tally::slots_per_sum * bin);
      means[bin - 1] = ratio(sums[bin - 1], totals[bin]);
    }
    const Report group = report / "conditional_dissipation";
    group.list("edges", bins.edges());
    group.list("counts", std::span(totals).subspan(1, bins.count));
    group.number("below", totals[0]);
    group.number("above", totals[bins.count + 1]);
    group.number("origin", sample.mean());
    group.number("scale", deviation);
    group.list("sums", sums);
    group.list("means", means);
  }

 private:
  Workshop& workshop_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_conditional(Workshop& workshop) {
  return std::make_unique<Conditional>(workshop);
}

}  // namespace batchelor
