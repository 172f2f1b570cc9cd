// The statistics group `pairs`: the covariance and the cospectrum of two scalars on one grid.
#include "groups.hpp"
#include "lines/cospectrum.hpp"
#include "lines/scalar_transform.hpp"

namespace batchelor {
namespace {

class Pairs final : public Diagnostic {
 public:
  explicit Pairs(StatisticsContext& context) : Diagnostic(context) {
    const auto scalars = context.simulation().scalars();
    for (const Scalar& scalar : scalars) {
      const auto pairs_with_it = [&](const Scalar& other) {
        return &other != &scalar && other.grid() == scalar.grid();
      };
      if (std::ranges::any_of(scalars, pairs_with_it)) context.transform(scalar);
    }
  }

  void of_pair(DerivedFields& a, DerivedFields& b, const Report& report) override {
    if (a.grid() != b.grid()) return;
    const ScalarTransform& transform = context_.transform(a.scalar());
    const Index ranges = std::max(a.fewest_ranges(), b.fewest_ranges());
    std::vector<double> cospectrum(shell_count(a.grid()));
    for (Index range = 0; range < ranges; ++range) {
      const ConstRealView first = a.coefficients(range, ranges);
      add_to(cospectrum, transform.cospectrum(first, b.coefficients(range, ranges)));
    }
    report_cospectrum(report, a, b, cospectrum);
  }

  Expense pair_expense(const Grid& coarser, const Grid& finer) const override {
    return coarser == finer ? Expense{2, 6, 2 * shell_count(finer), 7} : Expense{};
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_pairs(StatisticsContext& context) {
  return std::make_unique<Pairs>(context);
}

}  // namespace batchelor
