// The statistics group `line_spectra`: the one-dimensional spectra of the velocity and the scalars
// along each axis.
#include "groups.hpp"
#include "lines/scalar_transform.hpp"
#include "tools/plane_sums.hpp"

namespace batchelor {
namespace {

struct VarianceOfComponents {
  View<const Mode> velocity;

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& m) const {
    const double weight = m[0] == 0 && m[1] == 0 && m[2] == 0 ? 0 : multiplicity(m);
    const Mode u = velocity[m];
    return {{weight * inner(u[0], u[0]), weight * inner(u[1], u[1]), weight * inner(u[2], u[2])}};
  }
};

class LineSpectra final : public Diagnostic {
 public:
  explicit LineSpectra(StatisticsContext& context) : Diagnostic(context) {
    context.reserve_spare(room_for_plane_sums(context.simulation().flow().modes().box, 3));
    for (const Scalar& scalar : context.simulation().scalars()) {
      context.transform(scalar);
      context.reserve_spare(room_for_plane_sums(modes_of(scalar.block()), 1));
    }
  }

  void of_flow(Flow& flow, const Report& report) override {
    begin(flow.site().grid, 3);
    add<3>(flow.site().stream, flow.modes().box, VarianceOfComponents{flow.modes()});
    report_spectra(report, flow.site().grid, {3});
  }

  RangeReader coefficient_reader(DerivedFields& fields) override {
    begin(fields.grid(), 1);
    return [this](const ConstRealView& range) {
      add<1>(context_.stream(), modes_of(range.box), ProductOfMode{range, range});
    };
  }

  void report_coefficients(DerivedFields& fields, const Report& report) override {
    report_spectra(report, fields.grid(), {});
  }

  Expense flow_expense(const Grid& grid) const override {
    return {3, 3, 3 * points_of_axes(grid) / 2};
  }
  Expense scalar_expense(const Grid& grid) const override {
    return {10, 3, points_of_axes(grid) / 2, copies_along_x};
  }

 private:
  void begin(const Grid& grid, Index components) {
    for (int axis = 0; axis < 3; ++axis)
      spectra_.at(axis).assign(components * (grid.points.at(axis) / 2 + 1), 0);
  }

  template <int Count, class Term>
  void add(Stream& stream, const Box& modes, const Term& term) {
    for (int axis = 0; axis < 3; ++axis) {
      add_plane_sums<Count>(
          context_, stream, modes, axis, term, [](Index m) { return std::abs(m); },
          spectra_.at(axis));
    }
  }

  void report_spectra(const Report& report, const Grid& grid,
                      const std::vector<Index>& components) {
    for (int axis = 0; axis < 3; ++axis) {
      std::vector<double>& spectra = spectra_.at(axis);
      context_.comm().all_reduce(spectra, Combine::sum);
      for (double& value : spectra) value /= grid.fundamental().at(axis);
      std::vector<Index> extents = components;
      extents.push_back(grid.points.at(axis) / 2 + 1);
      report.array("line_spectrum_" + axis_name(axis), spectra, extents);
    }
  }

  std::array<std::vector<double>, 3> spectra_;  // along each axis
};

}  // namespace

std::unique_ptr<Diagnostic> make_line_spectra(StatisticsContext& context) {
  return std::make_unique<LineSpectra>(context);
}

}  // namespace batchelor
