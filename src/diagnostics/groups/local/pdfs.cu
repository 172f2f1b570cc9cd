// The statistics group `pdfs`: histograms of the flow's dissipation and enstrophy, and of each
// scalar, its gradient and its dissipation.
#include "groups.hpp"
#include "tools/averages.hpp"
#include "tools/bins.hpp"
#include "tools/flow_points.hpp"

namespace batchelor {
namespace {

// Counts (value - origin) / scale in some sets of bins, whose slots follow one another.
template <std::size_t Sets>
struct CountStack {
  std::array<Bins, Sets> sets;
  double origin;
  double per_scale;

  static Box items(const Box& piece) { return Stacks::of(piece); }

  BATCHELOR_PORTABLE void operator()(const ConstRealView& piece, const Index3& i,
                                     const Histogram& histogram) const {
    Stacks::visit(piece, i, [&](double value) {
      int first = 0;
      BATCHELOR_UNROLL
      for (std::size_t n = 0; n < Sets; ++n) {
        histogram.count(first + sets[n].slot((value - origin) * per_scale));
        first += sets[n].slots();
      }
    });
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
  RealVectorView v;
  double weight;
  bool adds;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const {
    field[i] = (adds ? field[i] : 0) + weight * squared_length({v[0][i], v[1][i], v[2][i]});
    return {{field[i]}};
  }
};

class Pdfs final : public Diagnostic {
 public:
  explicit Pdfs(StatisticsContext& context) : Diagnostic(context) {
    context.reserve_spare(context.simulation().flow().fft().local_points().volume());
  }

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    const View<double> squares = context_.spare(flow.fft().local_points());
    const auto square = [&](const FlowWorkspace::Components& v, double weight, bool adds) {
      const Square kernel{squares, {v[0], v[1], v[2]}, weight, adds};
      return average(context_.comm(), reduce(site.stream, squares.box, kernel),
                     site.grid.size())[0];
    };
    const double nu = flow.settings().viscosity;
    square(*at_flow_points(flow, NormalStrains{}), 2 * nu, false);
    const double dissipation = square(*at_flow_points(flow, Shears{}), nu, true);
    count<1>({report / "dissipation_pdf"}, site.stream, Pieces(squares), {dissipation_bins},
             dissipation);
    const double enstrophy = square(*at_flow_points(flow, Curl{}), 0.5, false);
    count<1>({report / "enstrophy_pdf"}, site.stream, Pieces(squares), {dissipation_bins},
             enstrophy);
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const std::array pdfs{report / "theta_pdf", report / "theta_wide_pdf"};
    count(pdfs, context_.stream(), fields.theta(), {theta_bins, wide_theta_bins},
          fields.deviation(), fields.mean());
    for (const Report& pdf : pdfs) pdf.number("origin", fields.mean());
  }

  void of_derivative(DerivedFields& fields, int axis, const Report& report) override {
    const double rms = std::sqrt(fields.gradient_variance(axis));
    count<1>({report / ("gradient_" + axis_name(axis) + "_pdf")}, context_.stream(),
             fields.derivative(axis), {gradient_bins}, rms);
  }

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    const Pieces squared = fields.squared_gradient();
    count<1>({report / "dissipation_pdf"}, context_.stream(), squared, {dissipation_bins},
             fields.mean_squared_gradient(), 0, 2 * fields.scalar().diffusivity());
  }

  Expense flow_expense(const Grid& /*grid*/) const override {
    return {32, 12, Index{4} * dissipation_bins.count};
  }
  Expense scalar_expense(const Grid& /*grid*/) const override {
    return {12, 38, Index{10} * theta_bins.count + Index{2} * wide_theta_bins.count};
  }

 private:
  // Reports the histograms of (field - origin) / scale in some sets of bins, from one reading. The
  // physical variable is `unit` times the field, so the scale is reported multiplied by `unit`.
  template <std::size_t Sets>
  void count(const std::array<Report, Sets>& pdfs, Stream& stream, const Pieces& field,
             const std::array<Bins, Sets>& sets, double scale, double origin = 0,
             double unit = 1) const {
    int size = 0;
    for (const Bins& bins : sets) size += bins.slots();
    std::vector<double> totals(size, undefined);
    if (scale > 0) {
      totals = count_pieces(stream, field, size, CountStack<Sets>{sets, origin, 1 / scale});
      context_.comm().all_reduce(totals, Combine::sum);
    }
    std::span<const double> slots = totals;
    for (std::size_t n = 0; n < Sets; ++n) {
      report_counts(pdfs.at(n), sets.at(n), slots);
      pdfs.at(n).number("scale", unit * scale);
      slots = slots.subspan(sets.at(n).slots());
    }
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_pdfs(StatisticsContext& context) {
  return std::make_unique<Pdfs>(context);
}

}  // namespace batchelor
