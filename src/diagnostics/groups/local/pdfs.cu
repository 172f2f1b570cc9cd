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

// Counts the three derivatives and then the squared gradient, each in units of its scale.
struct CountGradient {
  static constexpr int slots = 3 * gradient_bins.slots() + dissipation_bins.slots();

  GradientPiece piece;
  std::array<double, 4> per_scale;

  BATCHELOR_PORTABLE void operator()(const Index3& stack, const Histogram& histogram) const {
    DerivedStacks::visit(piece, stack, [&](double /*theta*/, const Real3& gradient) {
      constexpr Bins of_slope = gradient_bins;
      constexpr Bins of_square = dissipation_bins;
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d)
        histogram.count(d * of_slope.slots() + of_slope.slot(gradient[d] * per_scale[d]));
      histogram.count(3 * of_slope.slots() +
                      of_square.slot(squared_length(gradient) * per_scale[3]));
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
  RealView field;
  RealVectorView v;
  double weight;
  bool adds;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const {
    const double square =
        (adds ? double(field[i]) : 0) + weight * squared_length({v[0][i], v[1][i], v[2][i]});
    field[i] = square;
    return {{square}};
  }
};

class Pdfs final : public Diagnostic {
 public:
  explicit Pdfs(StatisticsContext& context) : Diagnostic(context) {
    const DistributedFft& fft = context.simulation().flow().fft();
    context.reserve_spare(
        ceil_div(fft.local_points().volume() * word_bytes(fft.precision()), sizeof(double)));
  }

  void of_flow(Flow& flow, const Report& report) override {
    const FlowSite& site = flow.site();
    const RealView squares = with_precision(site.precision, [&]<class T>(T /*zero*/) {
      return RealView(context_.spare<T>(flow.fft().local_points()));
    });
    // Floats could not hold the squares of a faint flow, so they count in a unit that suits it.
    const double size = site.precision == Precision::fp32 ? flow.summarise().enstrophy : 0;
    const double unit = std::isnormal(size) ? size : 1;
    const auto square = [&](const FlowWorkspace::Components& v, double weight, bool adds) {
      const Square kernel{squares, {v[0], v[1], v[2]}, weight / unit, adds};
      return average(context_.comm(), reduce(site.stream, squares.box, kernel),
                     site.grid.size())[0];
    };
    const double nu = flow.settings().viscosity;
    square(*at_flow_points(flow, NormalStrains{}), 2 * nu, false);
    const double dissipation = square(*at_flow_points(flow, Shears{}), nu, true);
    count<1>({report / "dissipation_pdf"}, site.stream, Pieces(squares), {dissipation_bins},
             dissipation, 0, unit);
    const double enstrophy = square(*at_flow_points(flow, Curl{}), 0.5, false);
    count<1>({report / "enstrophy_pdf"}, site.stream, Pieces(squares), {dissipation_bins},
             enstrophy, 0, unit);
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const std::array pdfs{report / "theta_pdf", report / "theta_wide_pdf"};
    count(pdfs, context_.stream(), fields.theta(), {theta_bins, wide_theta_bins},
          fields.deviation(), fields.mean());
    for (const Report& pdf : pdfs) pdf.number("origin", fields.mean());
  }

  PieceReader<GradientPiece> gradient_reader(DerivedFields& fields) override {
    std::array<double, 4> per_scale = gradient_scales(fields);
    for (double& scale : per_scale) scale = scale > 0 ? 1 / scale : 0;
    gradient_counts_.assign(CountGradient::slots, 0);
    return [this, per_scale](const GradientPiece& piece) {
      add_to(gradient_counts_,
             count_in_bins(context_.stream(), DerivedStacks::of(piece.box), CountGradient::slots,
                           CountGradient{piece, per_scale}),
             piece.stacking.weight());
    };
  }

  void report_gradient(DerivedFields& fields, const Report& report) override {
    context_.comm().all_reduce(gradient_counts_, Combine::sum);
    const std::array<double, 4> scales = gradient_scales(fields);
    std::span<double> slots = gradient_counts_;
    for (int d = 0; d < 3; ++d) {
      report_pdf(report / ("gradient_" + axis_name(d) + "_pdf"), gradient_bins, slots,
                 scales.at(d));
    }
    report_pdf(report / "dissipation_pdf", dissipation_bins, slots, scales[3],
               2 * fields.scalar().diffusivity());
  }

  Expense flow_expense(const Grid& /*grid*/) const override {
    return {32, 12, Index{4} * dissipation_bins.count};
  }
  Expense scalar_expense(const Grid& /*grid*/) const override {
    return {8, 38, Index{10} * theta_bins.count + Index{2} * wide_theta_bins.count};
  }

 private:
  static std::array<double, 4> gradient_scales(DerivedFields& fields) {
    const auto rms = [&](int axis) { return std::sqrt(fields.gradient_variance(axis)); };
    return {rms(0), rms(1), rms(2), fields.mean_squared_gradient()};
  }

  // Reports the counts with which `slots` begins, and drops them from it. The physical variable is
  // `unit` times the field that was counted.
  static void report_pdf(const Report& pdf, const Bins& bins, std::span<double>& slots,
                         double scale, double unit = 1) {
    if (!(scale > 0)) std::ranges::fill(slots.first(bins.slots()), undefined);
    report_counts(pdf, bins, slots);
    pdf.number("scale", unit * scale);
    slots = slots.subspan(bins.slots());
  }

  // Reports the histograms of (field - origin) / scale in some sets of bins, from one reading.
  template <std::size_t Sets>
  void count(const std::array<Report, Sets>& pdfs, Stream& stream, const Pieces& field,
             const std::array<Bins, Sets>& sets, double scale, double origin = 0,
             double unit = 1) const {
    int size = 0;
    for (const Bins& bins : sets) size += bins.slots();
    std::vector<double> totals(size);
    if (scale > 0) {
      totals = count_pieces(stream, field, size, CountStack<Sets>{sets, origin, 1 / scale});
      context_.comm().all_reduce(totals, Combine::sum);
    }
    std::span<double> slots = totals;
    for (std::size_t n = 0; n < Sets; ++n) report_pdf(pdfs.at(n), sets.at(n), slots, scale, unit);
  }

  std::vector<double> gradient_counts_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_pdfs(StatisticsContext& context) {
  return std::make_unique<Pdfs>(context);
}

}  // namespace batchelor
