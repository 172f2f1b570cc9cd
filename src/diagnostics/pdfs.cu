// The statistics group `pdfs`: histograms of the flow's dissipation and enstrophy, and of each
// scalar, its gradient and its dissipation.
#include "averages.hpp"
#include "batchelor/device/histogram.hpp"
#include "bins.hpp"
#include "flow_points.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

struct CountStack {
  Stacks stacks;
  Bins bins;
  double origin;
  double per_scale;

  BATCHELOR_PORTABLE void operator()(const Index3& i, const Histogram& histogram) const {
    stacks.visit(i,
                 [&](double value) { histogram.count(bins.slot((value - origin) * per_scale)); });
  }
};

struct NormalStrains {
  BATCHELOR_PORTABLE Mode operator()(const Real3& k, const Mode& u) const {
    return {{times_i(k[0] * u[0]), times_i(k[1] * u[1]), times_i(k[2] * u[2])}};
  }
};

// Twice the strain's off-diagonal components.
struct Shears {
  BATCHELOR_PORTABLE Mode operator()(const Real3& k, const Mode& u) const {
    return {{times_i(k[1] * u[2] + k[2] * u[1]), times_i(k[2] * u[0] + k[0] * u[2]),
             times_i(k[0] * u[1] + k[1] * u[0])}};
  }
};

// Sets a field to weight |v|^2, or adds that to it, and returns the new value for summing.
struct Square {
  View<double> field;
  VectorView v;
  double weight;
  bool adds;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const {
    field[i] = (adds ? field[i] : 0) + weight * squared_length({v[0][i], v[1][i], v[2][i]});
    return {{field[i]}};
  }
};

class Pdfs final : public Diagnostic {
 public:
  explicit Pdfs(StatisticsContext& context) : context_(context) {
    context.reserve_spare(context.simulation().flow().fft().local_points().volume());
  }

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    const View<double> squares = context_.spare(flow.fft().local_points());
    const auto square = [&](const std::array<View<double>, 3>& v, double weight, bool adds) {
      return average(context_.comm(), site.stream, squares.box, site.grid.size(),
                     Square{squares, {v[0], v[1], v[2]}, weight, adds})[0];
    };
    const double nu = flow.settings().viscosity;
    square(*at_flow_points(flow, NormalStrains{}), 2 * nu, false);
    const double dissipation = square(*at_flow_points(flow, Shears{}), nu, true);
    count(report / "dissipation_pdf", site.stream, squares, dissipation_bins, dissipation);
    const double enstrophy = square(*at_flow_points(flow, Curl{}), 0.5, false);
    count(report / "enstrophy_pdf", site.stream, squares, dissipation_bins, enstrophy);
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const auto count_theta = [&](const Report& pdf, const Bins& bins) {
      count(pdf, context_.stream(), fields.theta(), bins, fields.deviation(), fields.mean());
      pdf.number("origin", fields.mean());
    };
    count_theta(report / "theta_pdf", theta_bins);
    count_theta(report / "theta_wide_pdf", wide_theta_bins);
  }

  void of_derivative(DerivedFields& fields, int axis, const Report& report) override {
    const double rms = std::sqrt(fields.gradient_variance(axis));
    count(report / ("gradient_" + axis_name(axis) + "_pdf"), context_.stream(),
          fields.derivative(axis), gradient_bins, rms);
  }

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    const ConstRealView squared = fields.squared_gradient();
    count(report / "dissipation_pdf", context_.stream(), squared, dissipation_bins,
          fields.mean_squared_gradient(), 0, 2 * fields.scalar().diffusivity());
  }

  Expense flow_expense(const Grid& /*grid*/) const override {
    return {32, 12, Index{4} * dissipation_bins.count};
  }
  Expense scalar_expense(const Grid& /*grid*/) const override {
    return {12, 38, Index{10} * theta_bins.count + Index{2} * wide_theta_bins.count};
  }

 private:
  // Reports the histogram of (field - origin) / scale. The physical variable is `unit` times the
  // field, so the scale is reported multiplied by `unit`.
  void count(const Report& pdf, Stream& stream, const ConstRealView& field, const Bins& bins,
             double scale, double origin = 0, double unit = 1) const {
    std::vector<double> slots(bins.slots(), undefined);
    if (scale > 0) {
      const CountStack kernel{{field}, bins, origin, 1 / scale};
      slots = count_in_bins(stream, kernel.stacks.box(), bins.slots(), kernel);
      context_.comm().all_reduce(slots, Combine::sum);
    }
    pdf.list("edges", bins.edges());
    pdf.list("counts", std::span(slots).subspan(1, bins.count));
    pdf.number("below", slots.front());
    pdf.number("above", slots.back());
    pdf.number("scale", unit * scale);
  }

  StatisticsContext& context_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_pdfs(StatisticsContext& context) {
  return std::make_unique<Pdfs>(context);
}

}  // namespace batchelor
