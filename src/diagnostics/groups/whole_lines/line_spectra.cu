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
    report_spectra<3>(report, flow.site().stream, flow.site().grid, flow.modes().box,
                      VarianceOfComponents{flow.modes()});
  }

  void of_coefficients(DerivedFields& fields, const Report& report) override {
    const ConstRealView coefficients = fields.coefficients();
    report_spectra<1>(report, context_.stream(), fields.grid(), modes_of(fields.block()),
                      ProductOfMode{coefficients, coefficients});
  }

  Expense flow_expense(const Grid& grid) const override {
    return {3, 3, 3 * points_of_axes(grid) / 2};
  }
  Expense scalar_expense(const Grid& grid) const override {
    return {14, 3, points_of_axes(grid) / 2};
  }

 private:
  template <int Count, class Term>
  void report_spectra(const Report& report, Stream& stream, const Grid& grid, const Box& modes,
                      const Term& term) {
    for (int axis = 0; axis < 3; ++axis) {
      const Index count = grid.points.at(axis) / 2 + 1;
      std::vector<double> spectra(Count * count);
      add_plane_sums<Count>(
          context_, stream, modes, axis, term, [](Index m) { return std::abs(m); }, spectra);
      context_.comm().all_reduce(spectra, Combine::sum);
      for (double& value : spectra) value /= grid.fundamental().at(axis);
      report.array("line_spectrum_" + axis_name(axis), spectra,
                   Count == 1 ? std::vector{count} : std::vector<Index>{Count, count});
    }
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_line_spectra(StatisticsContext& context) {
  return std::make_unique<LineSpectra>(context);
}

}  // namespace batchelor
