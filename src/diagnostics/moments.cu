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
      skewness.at(d) = ratio(m[3], m[2] * std::sqrt(m[2]));
      flatness.at(d) = ratio(m[4], m[2] * m[2]);
      mixed_skewness.at(d) = ratio(mixed_moment_.at(d), std::sqrt(strain_variance_.at(d)) * m[2]);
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
};

}  // namespace

std::unique_ptr<Diagnostic> make_moments(StatisticsContext& context) {
  return std::make_unique<Moments>(context);
}

}  // namespace batchelor
