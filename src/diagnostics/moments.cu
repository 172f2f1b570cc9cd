// The statistics group `moments`: moments of the scalars, and of the gradients of the scalars and
// the velocity.
#include "averages.hpp"
#include "fine_spline.hpp"
#include "flow_points.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

struct GradientOfComponent {
  int component;

  BATCHELOR_PORTABLE Mode operator()(const Real3& k, const Mode& u) const {
    const Complex turned = times_i(u[component]);
    return {{k[0] * turned, k[1] * turned, k[2] * turned}};
  }
};

// Sums s g^2 and s^2 over a column, where s = d u_d / d x_d and g = D1_d theta.
struct Stretching {
  FineSpline strain;
  ConstRealView gradient;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& column) const {
    const spline::Weights c = strain.along(column);
    Sums<2> sums;
    for (int phase = 0; phase < strain.refine(); ++phase) {
      const double s = strain.at(c, phase);
      const double g = gradient[strain.point(column, phase)];
      sums.merge({{s * g * g, s * s}});
    }
    return sums;
  }
};

class Moments final : public Diagnostic {
 public:
  explicit Moments(StatisticsContext& context) : context_(context) {}

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    least_strain_ = round_off_in_squared_strain(flow);
    std::vector<double> all;
    for (int component = 0; component < 3; ++component) {
      const auto gradient = at_flow_points(flow, GradientOfComponent{component});
      for (const View<const double> derivative : *gradient) {
        const auto moments = average(context_.comm(), site.stream, derivative.box, site.grid.size(),
                                     Powers{derivative});
        all.insert(all.end(), moments.begin(), moments.end());
      }
    }
    report.array("gradient_moments", all, {3, 3, orders});
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    report.number("mean", fields.mean());
    report.list("moments", fields.moments());
  }

  void of_derivative(DerivedFields& fields, int axis, const Report& report) override {
    fields.gradient_moments(axis);
    const FineSpline u(fields.velocity(), axis, fields.scalar());
    const auto means =
        average(context_.comm(), context_.stream(), FineSpline::columns(fields.scalar()),
                fields.grid().size(), Stretching{u.derivative(axis), fields.derivative(axis)});
    mixed_moment_.at(axis) = means[0];
    strain_variance_.at(axis) = means[1];
    if (axis == 2) report_gradients(fields, report);
  }

 private:
  void report_gradients(DerivedFields& fields, const Report& report) const {
    std::vector<double> all;
    Real3 skewness{};
    Real3 flatness{};
    Real3 mixed_skewness{};
    for (int d = 0; d < 3; ++d) {
      const DerivedFields::Moments& m = fields.gradient_moments(d);
      all.insert(all.end(), m.begin(), m.end());
      const double variance = fields.gradient_variance(d);
      const double strain = strain_variance_.at(d) > least_strain_ ? strain_variance_.at(d) : 0;
      skewness.at(d) = ratio(m[3], variance * std::sqrt(variance));
      flatness.at(d) = ratio(m[4], variance * variance);
      mixed_skewness.at(d) = ratio(mixed_moment_.at(d), std::sqrt(strain) * variance);
    }
    report.array("gradient_moments", all, {3, orders});
    report.list("gradient_skewness", skewness);
    report.list("gradient_flatness", flatness);
    report.list("mixed_moment", mixed_moment_);
    report.list("strain_variance", strain_variance_);
    report.list("mixed_skewness", mixed_skewness);
  }

  StatisticsContext& context_;
  Real3 mixed_moment_{};
  Real3 strain_variance_{};
  double least_strain_ = 0;  // a strain variance below this is round-off
};

}  // namespace

std::unique_ptr<Diagnostic> make_moments(StatisticsContext& context) {
  return std::make_unique<Moments>(context);
}

}  // namespace batchelor
