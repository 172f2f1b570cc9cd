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
    ConditionalMean mean(context_, fields);
    fields.read_laplacian([&](const LaplacianPiece& piece) { mean.add(piece); });
    mean.report(report, "conditional_diffusion", fields.scalar().diffusivity());
  }

  Expense scalar_expense(const Grid& /*grid*/) const override {
    return ConditionalMean::expense(6);
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_conditional_diffusion(StatisticsContext& context) {
  return std::make_unique<ConditionalDiffusion>(context);
}

}  // namespace batchelor
