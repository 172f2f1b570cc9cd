// The statistics group `structure_functions`: moments of a scalar's increments along each axis, and
// the mixed moment of Yaglom's law.
#include "groups.hpp"
#include "lines/increments.hpp"
#include "tools/fine_spline.hpp"

namespace batchelor {
namespace {

struct FillVelocity {
  FineSpline u;
  RealView values;

  BATCHELOR_PORTABLE void operator()(const Index3& sheet) const {
    const FineSpline::Patch patch = u.over(sheet);
    for (int z = 0; z < u.refine(); ++z) {
      const spline::Weights row = u.row(patch, z);
      for (int y = 0; y < u.refine(); ++y) values[u.point(sheet, y, z)] = u.in_row(row, y);
    }
  }
};

class StructureFunctions final : public Diagnostic {
 public:
  explicit StructureFunctions(StatisticsContext& context)
      : Diagnostic(context), max_order_(context.settings().max_order) {
    for (const Scalar& scalar : context.simulation().scalars()) {
      context.reserve_spare(room_for_increments(context.lines(scalar), max_order_));
    }
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const Grid& grid = fields.grid();
    const RealView u = fields.dense_scratch();
    for (int axis = 0; axis < 3; ++axis) {
      const FineSpline spline(fields.velocity(), axis, fields.scalar());
      for_each(context_.stream(), spline.sheets(fields.block()), FillVelocity{spline, u});
      const auto [moments, mixed] =
          measure_increments(context_, context_.lines(fields.scalar()), grid, axis, max_order_,
                             fields.dense_theta(), u);
      const Report group = report / ("structure_functions_" + axis_name(axis));
      group.list("separation", separations_along(grid.points.at(axis), grid.spacing(axis)));
      group.array("moments", moments.plain, {std::ssize(mixed), max_order_ + 1});
      group.array("absolute_moments", moments.absolute, {std::ssize(mixed), max_order_ + 1});
      group.list("yaglom", mixed);
    }
  }

  Expense scalar_expense(const Grid& grid) const override {
    return {max_order_ > usual_max_order ? 60.0 : 40.0, 15,
            separations_of_axes(grid) * (2 * max_order_ + 4)};
  }

 private:
  int max_order_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_structure_functions(StatisticsContext& context) {
  return std::make_unique<StructureFunctions>(context);
}

}  // namespace batchelor
