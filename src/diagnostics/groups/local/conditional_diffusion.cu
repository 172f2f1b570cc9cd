// The statistics group `conditional_diffusion`: the mean diffusion of a scalar, conditioned on its
// value.
#include "groups.hpp"
#include "tools/conditional_mean.hpp"

namespace batchelor {
namespace {

class ConditionalDiffusion final : public Diagnostic {
 public:
  using Diagnostic::Diagnostic;

  void of_theta(DerivedFields& fields, const Report& report) override {
    report_conditional_mean(context_, fields, fields.laplacian(), fields.scalar().diffusivity(),
                            report, "conditional_diffusion");
  }

  Expense scalar_expense(const Grid& /*grid*/) const override {
    return expense_of_conditional_mean();
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_conditional_diffusion(StatisticsContext& context) {
  return std::make_unique<ConditionalDiffusion>(context);
}

}  // namespace batchelor
