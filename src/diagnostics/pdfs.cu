#include "averages.hpp"
#include "batchelor/device/tally.hpp"
#include "bins.hpp"
#include "flow_points.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

struct CountPoint {
  ConstRealView field;
  Bins bins;
  double origin;
  double per_scale;

  BATCHELOR_PORTABLE void operator()(const Index3& i, const Tally& tally) const {
    tally.count(bins.slot((field[i] - origin) * per_scale));
  }
};

struct Vorticity {
  BATCHELOR_PORTABLE Mode operator()(const Real3& k, const Mode& u) const { return curl(k, u); }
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

// Sets a field to weight |v|^2, or adds that to it, and gives the result.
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
  explicit Pdfs(Workshop& workshop)
      : workshop_(workshop),
        squares_(workshop.device(), workshop.simulation().flow().fft().local_points()) {}

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    const auto square = [&](const VectorView& v, double weight, bool adds) {
      return average(workshop_.courier(), site.stream, squares_.box(), site.grid.size(),
                     Square{squares_.view(), v, weight, adds})[0];
    };
    const double nu = flow.settings().viscosity;
    square(at_flow_points(flow, NormalStrains{}), 2 * nu, false);
    const double dissipation = square(at_flow_points(flow, Shears{}), nu, true);
    count(report / "dissipation_pdf", site.stream, squares_.view(), dissipation_bins, dissipation);
    const double enstrophy = square(at_flow_points(flow, Vorticity{}), 0.5, false);
    count(report / "enstrophy_pdf", site.stream, squares_.view(), dissipation_bins, enstrophy);
  }

  void of_theta(ScalarSample& sample, const Report& report) override {
    const Report pdf = report / "theta_pdf";
    count(pdf, workshop_.stream(), sample.theta(), theta_bins, sample.deviation(), sample.mean());
    pdf.number("origin", sample.mean());
  }

  void of_derivative(ScalarSample& sample, int axis, const Report& report) override {
    const double rms = std::sqrt(sample.gradient_moments(axis)[2]);
    count(report / ("gradient_" + axis_name(axis) + "_pdf"), workshop_.stream(),
          sample.derivative(axis), gradient_bins, rms);
  }

  void of_dissipation(ScalarSample& sample, const Report& report) override {
    const ScalarSample::SquaredGradient& squared = sample.squared_gradient();
    count(report / "dissipation_pdf", workshop_.stream(), squared.values, dissipation_bins,
          squared.mean, 0, 2 * sample.scalar().diffusivity());
  }

 private:
  // The variable is `unit` times the field.
  void count(const Report& pdf, Stream& stream, const ConstRealView& field, const Bins& bins,
             double scale, double origin = 0, double unit = 1) const {
    std::vector<double> slots(bins.slots(), undefined);
    if (scale > 0) {
      slots = tally(stream, field.box, bins.slots(), CountPoint{field, bins, origin, 1 / scale});
      workshop_.courier().all_reduce(slots, Combine::sum);
    }
    pdf.list("edges", bins.edges());
    pdf.list("counts", std::span(slots).subspan(1, bins.count));
    pdf.number("below", slots.front());
    pdf.number("above", slots.back());
    pdf.number("scale", unit * scale);
  }

  Workshop& workshop_;
  Field<double> squares_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_pdfs(Workshop& workshop) {
  return std::make_unique<Pdfs>(workshop);
}

}  // namespace batchelor
