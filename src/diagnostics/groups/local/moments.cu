// The statistics group `moments`: moments of the scalars, and of the gradients of the scalars and
// the velocity.
#include "groups.hpp"
#include "tools/averages.hpp"
#include "tools/fine_spline.hpp"
#include "tools/flow_points.hpp"

namespace batchelor {
namespace {

struct GradientOfComponent {
  int component;

  BATCHELOR_PORTABLE Mode operator()(const Real3& k, const Mode& u) const {
    const Complex turned = times_i(u[component]);
    return {{k[0] * turned, k[1] * turned, k[2] * turned}};
  }
};

// Sums s g^2 and s^2 over a sheet, where s = d u_d / d x_d and g = D1_d theta.
struct Stretching {
  FineSpline strain;

  Box items(const Box& piece) const { return strain.sheets(piece); }

  BATCHELOR_PORTABLE Sums<2> operator()(const ConstRealView& gradient, const Index3& sheet) const {
    Sums<2> sums;
    const FineSpline::Patch patch = strain.over(sheet);
    const Run ys = strain.phases(gradient.box, 1, sheet[1]);
    const Run zs = strain.phases(gradient.box, 2, sheet[2]);
    for (int z = zs.first; z < zs.end; ++z) {
      const spline::Weights row = strain.row(patch, z);
      visit_values(gradient, strain.point(sheet, 0, z), 1, ys, [&](int y, double g) {
        const double s = strain.in_row(row, y);
        sums.merge({{s * g * g, s * s}});
      });
    }
    return sums;
  }
};

class MomentsGroup final : public Diagnostic {
 public:
  using Diagnostic::Diagnostic;

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    least_strain_ = round_off_in_squared_strain(flow);
    Moments all;
    for (int component = 0; component < 3; ++component) {
      const auto gradient = at_flow_points(flow, GradientOfComponent{component});
      for (const RealView& derivative : *gradient) {
        all.append(measure_moments(context_, site.stream, site.grid, Pieces(derivative)));
      }
    }
    report.array("gradient_moments", all.plain, {3, 3, orders()});
    report.array("absolute_gradient_moments", all.absolute, {3, 3, orders()});
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    report.number("mean", fields.mean());
    report.list("moments", fields.moments().plain);
    report.list("absolute_moments", fields.moments().absolute);
  }

  void of_derivative(DerivedFields& fields, int axis, const Report& report) override {
    fields.gradient_moments(axis);
    const FineSpline u(fields.velocity(), axis, fields.scalar());
    const Sums<2> sums =
        reduce_pieces(context_.stream(), fields.derivative(axis), Stretching{u.derivative(axis)});
    const auto means = average(context_.comm(), sums, fields.grid().size());
    mixed_moment_.at(axis) = means[0];
    strain_variance_.at(axis) = means[1];
    if (axis == 2) report_gradients(fields, report);
  }

  Expense flow_expense(const Grid& /*grid*/) const override { return {30, 2, 18 * orders()}; }
  Expense scalar_expense(const Grid& /*grid*/) const override { return {7, 10, 8 * orders() + 16}; }

 private:
  Index orders() const { return context_.settings().max_order + 1; }

  void report_gradients(DerivedFields& fields, const Report& report) const {
    Moments all;
    Real3 skewness{};
    Real3 flatness{};
    Real3 mixed_skewness{};
    for (int d = 0; d < 3; ++d) {
      const std::vector<double>& m = fields.gradient_moments(d).plain;
      all.append(fields.gradient_moments(d));
      const double variance = fields.gradient_variance(d);
      const double strain = strain_variance_.at(d) > least_strain_ ? strain_variance_.at(d) : 0;
      skewness.at(d) = ratio(m[3], variance * std::sqrt(variance));
      flatness.at(d) = ratio(m[4], variance * variance);
      mixed_skewness.at(d) = ratio(mixed_moment_.at(d), std::sqrt(strain) * variance);
    }
    report.array("gradient_moments", all.plain, {3, orders()});
    report.array("absolute_gradient_moments", all.absolute, {3, orders()});
    report.list("gradient_skewness", skewness);
    report.list("gradient_flatness", flatness);
    report.list("mixed_moment", mixed_moment_);
    report.list("strain_variance", strain_variance_);
    report.list("mixed_skewness", mixed_skewness);
  }

  Real3 mixed_moment_{};
  Real3 strain_variance_{};
  double least_strain_ = 0;  // a strain variance below this is round-off
};

}  // namespace

std::unique_ptr<Diagnostic> make_moments(StatisticsContext& context) {
  return std::make_unique<MomentsGroup>(context);
}

}  // namespace batchelor
