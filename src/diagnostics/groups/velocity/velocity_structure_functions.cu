// The statistics group `velocity_structure_functions`: moments of the velocity's longitudinal and
// transverse increments along each axis.
#include "groups.hpp"
#include "lines/increments.hpp"

namespace batchelor {
namespace {

std::vector<double> halfway(std::vector<double> first, const std::vector<double>& second) {
  for (std::size_t n = 0; n < first.size(); ++n) first[n] = (first[n] + second[n]) / 2;
  return first;
}

class VelocityStructureFunctions final : public Diagnostic {
 public:
  explicit VelocityStructureFunctions(StatisticsContext& context)
      : Diagnostic(context), max_order_(context.settings().max_order) {
    context.reserve_spare(room_for_increments(context.flow_lines(), max_order_));
  }

  void of_flow(Flow& flow, const Report& report) override {
    const Grid& grid = flow.site().grid;
    const auto velocity = flow.velocity();
    for (int axis = 0; axis < 3; ++axis) {
      const auto moments_of = [&](int component) {
        return measure_increments(context_, context_.flow_lines(), grid, axis, max_order_,
                                  velocity->at(component % 3))
            .moments;
      };
      const Moments along = moments_of(axis);
      const Moments first = moments_of(axis + 1);
      const Moments second = moments_of(axis + 2);
      const std::vector<Index> extents{separation_count(grid.points.at(axis)), max_order_ + 1};
      const Report group = report / ("structure_functions_" + axis_name(axis));
      report_separations(context_, group, grid, axis);
      group.array("longitudinal", along.plain, extents);
      group.array("transverse", halfway(first.plain, second.plain), extents);
      group.array("absolute_longitudinal", along.absolute, extents);
      group.array("absolute_transverse", halfway(first.absolute, second.absolute), extents);
    }
  }

  Expense flow_expense(const Grid& grid) const override {
    return {60 * share_of_lines(context_), 21, separations_of_axes(grid) * (4 * max_order_ + 5)};
  }

 private:
  int max_order_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_velocity_structure_functions(StatisticsContext& context) {
  return std::make_unique<VelocityStructureFunctions>(context);
}

}  // namespace batchelor
