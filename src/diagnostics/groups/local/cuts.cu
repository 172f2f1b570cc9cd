// The statistics group `cuts`: theta and its dissipation on planes through the box. With its
// derivatives along the mean gradient, they give those of the whole field too.
#include "groups.hpp"
#include "tools/cut_planes.hpp"

namespace batchelor {
namespace {

class Cuts final : public Diagnostic {
 public:
  explicit Cuts(StatisticsContext& context) : Diagnostic(context), planes_(context) {
    for (const Scalar& scalar : context.simulation().scalars())
      planes_.reserve_room(scalar.block());
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    planes_.report(report, "theta", context_.stream(), fields.grid(), fields.theta());
  }

  void of_derivative(DerivedFields& fields, int axis, const Report& report) override {
    if (fields.scalar().settings().mean_gradient.at(axis) == 0) return;
    planes_.report(report, "gradient_" + axis_name(axis), context_.stream(), fields.grid(),
                   fields.derivative(axis));
  }

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    planes_.report(report, "dissipation", context_.stream(), fields.grid(),
                   fields.squared_gradient(), 2 * fields.scalar().diffusivity());
  }

  Expense scalar_expense(const Grid& grid) const override { return planes_.expense(grid, 2, 8); }
  Expense mean_gradient_expense(const Grid& grid) const override {
    const Expense positions = planes_.expense(grid, 0, 0);
    const Expense all = planes_.expense(grid, 1, 0);
    return {2, all.datasets - positions.datasets, all.values};
  }

 private:
  CutPlanes planes_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_cuts(StatisticsContext& context) {
  return std::make_unique<Cuts>(context);
}

}  // namespace batchelor
