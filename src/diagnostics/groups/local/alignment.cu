// The statistics group `alignment`: the angles between a scalar's gradient and the principal axes
// of the strain rate.
#include "groups.hpp"
#include "tools/averages.hpp"
#include "tools/fine_spline.hpp"
#include "tools/placed.hpp"

namespace batchelor {
namespace {

// Finding the principal axes is costly, so it is done at every fourth point along each axis.
constexpr Index stride = 4;
constexpr int bins = 50;
constexpr int first_sum = 3 * bins;

BATCHELOR_PORTABLE Index3 on_grid(const Index3& j) {
  return {j[0] * stride, j[1] * stride, j[2] * stride};
}

// A symmetric tensor and a vector in a common frame. Jacobi rotations turn the frame until the
// tensor is diagonal, which leaves the vector's components along the principal axes.
struct Frame {
  Real3 diagonal;
  Real3 opposite;  // element d couples the two axes other than d
  Real3 vector;

  BATCHELOR_PORTABLE void diagonalise() {
    constexpr int sweeps = 5;  // the convergence is quadratic
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) rotate_about(d);
    }
  }

  BATCHELOR_PORTABLE void rotate_about(int axis) {
    const int p = (axis + 1) % 3;
    const int q = (axis + 2) % 3;
    const double coupling = opposite[axis];
    const double gap = (diagonal[q] - diagonal[p]) / 2;
    const double reach = std::sqrt(gap * gap + coupling * coupling);
    if (reach == 0) return;
    const double tangent = coupling / (gap + std::copysign(reach, gap));
    const double cosine = 1 / std::sqrt(1 + tangent * tangent);
    const auto turn = [&](double& along_p, double& along_q) {
      const double before = along_p;
      along_p = cosine * (before - tangent * along_q);
      along_q = cosine * (along_q + tangent * before);
    };
    diagonal[p] -= tangent * coupling;
    diagonal[q] += tangent * coupling;
    opposite[axis] = 0;
    turn(opposite[q], opposite[p]);
    turn(vector[p], vector[q]);
  }

  // Returns the place of eigenvalue d in decreasing order, so that the largest has rank 0.
  BATCHELOR_PORTABLE int rank(int d) const {
    int before = 0;
    BATCHELOR_UNROLL
    for (int e = 0; e < 3; ++e) {
      if (diagonal[e] > diagonal[d] || (diagonal[e] == diagonal[d] && e < d)) ++before;
    }
    return before;
  }
};

struct CountCosines {
  static constexpr int blocks_at_once = 2;

  std::array<FineSpline, 3> u;
  double least_squared_gradient;  // below these two, a direction is only round-off
  double least_squared_strain;

  static constexpr Box items(const Box& piece) {
    return every_nth(piece, {stride, stride, stride});
  }

  BATCHELOR_PORTABLE void operator()(const GradientPiece& piece, const Index3& j,
                                     const Histogram& histogram) const {
    const std::array<ConstRealView, 3>& gradient = piece.derived;
    const Index3 i = on_grid(j);
    Frame frame{{}, {}, {gradient[0][i], gradient[1][i], gradient[2][i]}};
    BATCHELOR_UNROLL
    for (int c = 0; c < 3; ++c) {
      const int z = int(i[2]);
      const std::array<Cubic, 3> slopes = u[c].gradient_along({i[0], i[1], z / u[0].refine()});
      const auto slope = [&](int d) { return slopes[d](u[0].fraction(z % u[0].refine())); };
      frame.diagonal[c] = slope(c);
      frame.opposite[(c + 2) % 3] += slope((c + 1) % 3) / 2;
      frame.opposite[(c + 1) % 3] += slope((c + 2) % 3) / 2;
    }
    frame.diagonalise();
    const double squared = squared_length(frame.vector);
    if (!(squared > least_squared_gradient &&
          squared_length(frame.diagonal) > least_squared_strain)) {
      return;
    }
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      const double share = frame.vector[d] * frame.vector[d] / squared;
      const int bin = int(std::fmin(std::sqrt(share) * bins, bins - 1));
      histogram.count(frame.rank(d) * bins + bin);
      histogram.add(first_sum + frame.rank(d) * Histogram::slots_per_sum, share);
    }
  }
};

class Alignment final : public Diagnostic {
 public:
  using Diagnostic::Diagnostic;

  void of_flow(Flow& flow, const Report& /*report*/) override {
    least_squared_strain_ = round_off_in_squared_strain(flow);
  }

  PieceReader<GradientPiece> gradient_reader(DerivedFields& fields) override {
    const double least_gradient = fields.round_off() / least_spacing(fields.grid());
    totals_.assign(first_sum + 3 * Histogram::slots_per_sum, 0);
    return [this, least_gradient,
            u = fine_velocity(fields.velocity(), fields.scalar())](const GradientPiece& piece) {
      if (piece.stacking.kind == Stacking::uniform_tiles) return;
      const CountCosines kernel{u, least_gradient * least_gradient, least_squared_strain_};
      add_to(totals_, count_placed(context_.stream(), piece, int(totals_.size()), kernel));
    };
  }

  void report_gradient(DerivedFields& /*fields*/, const Report& report) override {
    context_.comm().all_reduce(totals_, Combine::sum);
    double points = 0;
    std::vector<double> edges{0};
    for (int bin = 0; bin < bins; ++bin) {
      points += totals_[bin];
      edges.push_back(double(bin + 1) / bins);
    }
    Real3 means{};
    for (int d = 0; d < 3; ++d) {
      means.at(d) =
          ratio(Histogram::sum(totals_, first_sum + d * Histogram::slots_per_sum), points);
    }
    const Report group = report / "alignment";
    group.list("edges", edges);
    group.array("counts", std::span(totals_).first(first_sum), {3, bins});
    group.list("mean_squared_cosine", means);
  }

  Expense scalar_expense(const Grid& /*grid*/) const override { return {2, 4, Index{4} * bins}; }

 private:
  std::vector<double> totals_;
  double least_squared_strain_ = 0;
};

}  // namespace

std::unique_ptr<Diagnostic> make_alignment(StatisticsContext& context) {
  return std::make_unique<Alignment>(context);
}

}  // namespace batchelor
