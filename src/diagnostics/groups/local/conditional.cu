// The statistics group `conditional`: the mean dissipation of a scalar, conditioned on its value.
#include "groups.hpp"
#include "tools/conditional_mean.hpp"

namespace batchelor {
namespace {

class Conditional final : public Diagnostic {
 public:
  using Diagnostic::Diagnostic;

  PieceReader<GradientPiece> gradient_reader(DerivedFields& fields) override {
    ConditionalMean& mean = mean_.emplace(context_, fields);
    return [&mean](const GradientPiece& piece) { mean.add(piece); };
  }

  void report_gradient(DerivedFields& fields, const Report& report) override {
    if (mean_) mean_->report(report, "conditional_dissipation", 2 * fields.scalar().diffusivity());
  }

  Expense scalar_expense(const Grid& /*grid*/) const override {
    return ConditionalMean::expense(5);
  }

 private:
  std::optional<ConditionalMean> mean_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_conditional(StatisticsContext& context) {
  return std::make_unique<Conditional>(context);
}

}  // namespace batchelor
