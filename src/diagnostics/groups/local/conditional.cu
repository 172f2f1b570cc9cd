// The statistics group `conditional`: the mean dissipation of a scalar, conditioned on its value.
#include "groups.hpp"
#include "tools/conditional_mean.hpp"

namespace batchelor {
namespace {

class Conditional final : public Diagnostic {
 public:
  using Diagnostic::Diagnostic;

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    report_conditional_mean(context_, fields, fields.squared_gradient(),
                            2 * fields.scalar().diffusivity(), report, "conditional_dissipation");
  }

  Expense scalar_expense(const Grid& /*grid*/) const override {
    return expense_of_conditional_mean();
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_conditional(StatisticsContext& context) {
  return std::make_unique<Conditional>(context);
}

}  // namespace batchelor
