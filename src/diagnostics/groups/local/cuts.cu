// The statistics group `cuts`: theta and its dissipation on planes through the box.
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

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    planes_.report(report, "dissipation", context_.stream(), fields.grid(),
                   fields.squared_gradient(), 2 * fields.scalar().diffusivity());
  }

  Expense scalar_expense(const Grid& grid) const override { return planes_.expense(grid, 2, 8); }

 private:
  CutPlanes planes_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_cuts(StatisticsContext& context) {
  return std::make_unique<Cuts>(context);
}

}  // namespace batchelor
