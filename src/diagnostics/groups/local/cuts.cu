// The statistics group `cuts`: theta and its dissipation on planes through the box. With its
// derivatives along the mean gradient, they give those of the whole field too.
#include "groups.hpp"
#include "tools/averages.hpp"
#include "tools/cloud.hpp"
#include "tools/cut_planes.hpp"

namespace batchelor {
namespace {

std::vector<int> axes_of_mean_gradient(const Scalar& scalar) {
  std::vector<int> axes;
  for (int axis = 0; axis < 3; ++axis) {
    if (scalar.settings().mean_gradient.at(axis) != 0) axes.push_back(axis);
  }
  return axes;
}

Box region_of(const Scalar& scalar) {
  return scalar.tiles() != nullptr ? scalar.grid().box() : scalar.block();
}

class Cuts final : public Diagnostic {
 public:
  explicit Cuts(StatisticsContext& context) : Diagnostic(context), planes_(context) {
    if (context.settings().cuts_follow_cloud) prepare_cloud(context);
    for (const Scalar& scalar : context.simulation().scalars())
      planes_.reserve(scalar.grid(), region_of(scalar),
                      2 + std::ssize(axes_of_mean_gradient(scalar)));
  }

  void of_theta(DerivedFields& fields, const Report& /*report*/) override {
    planes_.move_to(follows(fields.scalar()) ? std::optional(fullest_planes(context_, fields))
                                             : std::nullopt);
  }

  PieceReader<GradientPiece> gradient_reader(DerivedFields& fields) override {
    const std::vector<int> axes = axes_of_mean_gradient(fields.scalar());
    std::vector<std::string> names{"theta", "dissipation"};
    for (const int axis : axes) names.push_back("gradient_" + axis_name(axis));
    planes_.begin(fields.grid(), region_of(fields.scalar()), names);
    if (fields.scalar().tiles() != nullptr) planes_.clear();
    return [this, axes, diffusivity = fields.scalar().diffusivity()](const GradientPiece& piece) {
      Stream& stream = context_.stream();
      planes_.add(stream, 0, piece.box, piece.theta, 1, piece.stacking);
      planes_.add(stream, 1, piece.box, SquaredGradient{piece.derived}, 2 * diffusivity,
                  piece.stacking);
      for (std::size_t n = 0; n < axes.size(); ++n)
        planes_.add(stream, 2 + n, piece.box, piece.derived.at(axes[n]));
    };
  }

  void report_gradient(DerivedFields& fields, const Report& report) override {
    if (fields.scalar().tiles() != nullptr) {
      planes_.merge_ranks(context_.stream(), context_.comm(),
                          context_.simulation().runtime().rank() == 0);
    }
    planes_.report(report, context_.stream());
  }

  Expense scalar_expense(const Grid& grid) const override { return planes_.expense(grid, 2, 2); }
  Expense own_expense(const Scalar& scalar) const override { return {follows(scalar) ? 2.0 : 0.0}; }
  Expense mean_gradient_expense(const Grid& grid) const override {
    const Expense positions = planes_.expense(grid, 0, 0);
    const Expense all = planes_.expense(grid, 1, 0);
    return {0.5, all.datasets - positions.datasets, all.values};
  }

 private:
  bool follows(const Scalar& scalar) const {
    return context_.settings().cuts_follow_cloud && axes_of_mean_gradient(scalar).empty();
  }

  CutPlanes planes_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_cuts(StatisticsContext& context) {
  return std::make_unique<Cuts>(context);
}

}  // namespace batchelor
