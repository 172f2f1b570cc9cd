// The statistics group `joint_pdfs`: joint histograms of each scalar's dissipation with the flow's,
// and of each pair of scalars.
#include <numeric>

#include "groups.hpp"
#include "tools/averages.hpp"
#include "tools/bins.hpp"
#include "tools/fine_spline.hpp"

namespace batchelor {
namespace {

// A square of bins. One more slot, after theirs, is for the points outside it.
struct JointBins {
  Bins side;

  constexpr int inside() const { return side.count * side.count; }

  BATCHELOR_PORTABLE int slot(double first, double second) const {
    const int row = side.slot(first) - 1;
    const int column = side.slot(second) - 1;
    const bool is_inside = std::min(row, column) >= 0 && std::max(row, column) < side.count;
    return is_inside ? row * side.count + column : inside();
  }
};

struct CountDissipations {
  std::array<FineSpline, 3> u;
  JointBins bins;
  double per_squared_gradient;
  double per_squared_strain;  // for 2 S:S

  Box items(const Box& piece) const { return u[0].columns(piece); }

  BATCHELOR_PORTABLE void operator()(const ConstRealView& squared_gradient, const Index3& column,
                                     const Histogram& histogram) const {
    std::array<spline::Weights, 9> slopes{};
    BATCHELOR_UNROLL
    for (int n = 0; n < 9; ++n) slopes[n] = u[n / 3].derivative(n % 3).along(column);
    const Run phases = u[0].phases(squared_gradient.box, 2, column[2]);
    for (int phase = phases.first; phase < phases.end; ++phase) {
      const auto slope = [&](int c, int d) {
        return u[0].derivative(d).at(slopes[3 * c + d], phase);
      };
      double strain = 0;
      BATCHELOR_UNROLL
      for (int c = 0; c < 3; ++c) {
        const double normal = slope(c, c);
        const double shear = slope(c, (c + 1) % 3) + slope((c + 1) % 3, c);
        strain += 2 * normal * normal + shear * shear;
      }
      histogram.count(bins.slot(squared_gradient[u[0].point(column, phase)] * per_squared_gradient,
                                strain * per_squared_strain));
    }
  }
};

// Counts two scalars, each in units of its deviation.
struct CountPair {
  std::array<double, 2> means;
  std::array<double, 2> per_deviation;
  JointBins bins;

  BATCHELOR_PORTABLE void operator()(const PieceOfPair& piece, const Index3& i,
                                     const Histogram& histogram) const {
    histogram.count(bins.slot((piece.first[i] - means[0]) * per_deviation[0],
                              (piece.second[i] - means[1]) * per_deviation[1]));
  }
};

class JointPdfs final : public Diagnostic {
 public:
  using Diagnostic::Diagnostic;

  void of_flow(Flow& flow, const Report& /*report*/) override {
    viscosity_ = flow.settings().viscosity;
    dissipation_ = flow.dissipation();
    if (dissipation_ <= viscosity_ * round_off_in_squared_strain(flow)) dissipation_ = 0;
  }

  void of_dissipation(DerivedFields& fields, const Report& report) override {
    const Pieces squared = fields.squared_gradient();
    const CountDissipations kernel{fine_velocity(fields.velocity(), fields.scalar()),
                                   {joint_dissipation_bins},
                                   1 / fields.mean_squared_gradient(),
                                   viscosity_ / dissipation_};
    count(report / "joint_dissipation_pdf", squared, kernel, {fields.dissipation(), dissipation_});
  }

  // It is taken at the points that the two grids have in common.
  void of_pair(DerivedFields& a, DerivedFields& b, const Report& report) override {
    const Index common = std::gcd(a.scalar().settings().refine, b.scalar().settings().refine);
    const auto on_common_grid = [&](const DerivedFields& fields) {
      const Index stride = fields.scalar().settings().refine / common;
      return fields.theta().every_nth({stride, stride, stride});
    };
    const CountPair kernel{
        {a.mean(), b.mean()}, {1 / a.deviation(), 1 / b.deviation()}, {joint_theta_bins}};
    count(report / "joint_pdf", paired(on_common_grid(a), on_common_grid(b)), kernel,
          {a.deviation(), b.deviation()});
    (report / "joint_pdf").list("origins", std::array{a.mean(), b.mean()});
  }

  Expense scalar_expense(const Grid& /*grid*/) const override {
    return {8, 5, JointBins{joint_dissipation_bins}.inside()};
  }
  Expense pair_expense(const Grid& /*coarser*/, const Grid& /*finer*/) const override {
    return {2, 8, JointBins{joint_theta_bins}.inside()};
  }

 private:
  template <class Range, class Kernel>
  void count(const Report& pdf, const Range& pieces, const Kernel& kernel,
             const std::array<double, 2>& scales) const {
    const JointBins& bins = kernel.bins;
    std::vector<double> slots(bins.inside() + 1, undefined);
    if (scales[0] > 0 && scales[1] > 0) {
      slots = count_pieces(context_.stream(), pieces, int(slots.size()), kernel);
      context_.comm().all_reduce(slots, Combine::sum);
    }
    pdf.list("edges", bins.side.edges());
    pdf.array("counts", std::span(slots).first(bins.inside()), {bins.side.count, bins.side.count});
    pdf.number("outside", slots.back());
    pdf.list("scales", scales);
  }

  double viscosity_ = 0;
  double dissipation_ = 0;
};

}  // namespace

std::unique_ptr<Diagnostic> make_joint_pdfs(StatisticsContext& context) {
  return std::make_unique<JointPdfs>(context);
}

}  // namespace batchelor
