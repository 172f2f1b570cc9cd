// The statistics group `pairs`: the covariance and the cospectrum of two scalars on one grid.
#include <numeric>

#include "averages.hpp"
#include "groups.hpp"
#include "scalar_transform.hpp"

namespace batchelor {
namespace {

class Pairs final : public Diagnostic {
 public:
  explicit Pairs(StatisticsContext& context) : context_(context) {
    const auto scalars = context.simulation().scalars();
    for (const Scalar& scalar : scalars) {
      const auto pairs_with_it = [&](const Scalar& other) {
        return &other != &scalar && other.grid() == scalar.grid();
      };
      if (std::ranges::any_of(scalars, pairs_with_it)) context.transform(scalar);
    }
  }

  void of_pair(DerivedFields& a, DerivedFields& b, const Report& report) override {
    const ScalarTransform& transform = context_.transform(a.scalar());
    const ConstRealView first = a.coefficients();
    const std::vector<double> cospectrum = transform.cospectrum(first, b.coefficients());
    const double covariance =
        a.grid().shell_width() * std::accumulate(cospectrum.rbegin(), cospectrum.rend(), 0.0);
    const double deviation = a.deviation();
    report.number("covariance", covariance);
    report.number("correlation", ratio(covariance, deviation * b.deviation()));
    report.list("wavenumber", transform.wavenumbers());
    report.list("cospectrum", cospectrum);
  }

 private:
  StatisticsContext& context_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_pairs(StatisticsContext& context) {
  return std::make_unique<Pairs>(context);
}

}  // namespace batchelor
