// The statistics group `cuts`: theta and its dissipation on three planes through the box.
#include "batchelor/device/box_copy.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

// This rank's part of the plane through the middle of the box, normal to an axis.
Box cut(const Scalar& scalar, int axis) {
  const Grid& grid = scalar.grid();
  const Box part =
      intersect(scalar.theta().box, grid.box().with(axis, grid.points.at(axis) / 2, 1));
  return part.empty() ? Box{} : part;
}

Box flattened(const Box& box, int axis) {
  const LineIndex first = by_lines(axis, box.first);
  const LineIndex count = by_lines(axis, box.count);
  return {{first.lane, first.plane, 0}, {count.lane, count.plane, 1}};
}

class Cuts final : public Diagnostic {
 public:
  explicit Cuts(StatisticsContext& context)
      : stream_(context.stream()), plane_(context.device(), context.most([](const Scalar& scalar) {
          const auto face = [&](int axis) { return scalar.theta().box.with(axis, 0, 1).volume(); };
          return std::max({face(0), face(1), face(2)});
        })) {}

  void of_theta(DerivedFields& fields, const Report& report) override {
    report_cuts(fields.scalar(), fields.theta(), 1, report / "cuts", "theta_");
  }

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    report_cuts(fields.scalar(), fields.squared_gradient().values,
                2 * fields.scalar().diffusivity(), report / "cuts", "dissipation_");
  }

 private:
  void report_cuts(const Scalar& scalar, const ConstRealView& field, double factor,
                   const Report& report, const std::string& prefix) {
    for (int axis = 0; axis < 3; ++axis) {
      const Box part = cut(scalar, axis);
      copy_box(stream_, field, {plane_.data(), part}, part);
      std::vector<double> values = to_host(stream_, plane_.data(), part.volume());
      for (double& value : values) value *= factor;
      report.plane(prefix + axis_name(axis), flattened(scalar.grid().box(), axis).count,
                   flattened(part, axis), std::move(values));
    }
  }

  Stream& stream_;
  Buffer<double> plane_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_cuts(StatisticsContext& context) {
  return std::make_unique<Cuts>(context);
}

}  // namespace batchelor
