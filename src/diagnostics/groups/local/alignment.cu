// The statistics group `alignment`: the angles between a scalar's gradient and the principal axes
// of the strain rate.
#include "groups.hpp"
#include "tools/averages.hpp"
#include "tools/fine_spline.hpp"

namespace batchelor {
namespace {

// All three components of the gradient are needed at once, and there is memory for that only on a
// subsample. It takes every fourth point along each axis.
constexpr Index stride = 4;
constexpr int bins = 50;
constexpr int first_sum = 3 * bins;
constexpr Index3 strides{stride, stride, stride};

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
  std::array<FineSpline, 3> u;
  VectorView gradient;
  double least_squared_gradient;  // below these two, a direction is only round-off
  double least_squared_strain;

  BATCHELOR_PORTABLE void operator()(const Index3& j, const Histogram& histogram) const {
    Frame frame{{}, {}, {gradient[0][j], gradient[1][j], gradient[2][j]}};
    BATCHELOR_UNROLL
    for (int c = 0; c < 3; ++c) {
      const auto slope = [&](int d) { return u[c].derivative(d)[on_grid(j)]; };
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
  explicit Alignment(StatisticsContext& context)
      : Diagnostic(context), gradient_(context.device(), context.most([](const Scalar& scalar) {
          return 3 * every_nth(scalar.block(), strides).volume();
        })) {}

  void of_flow(Flow& flow, const Report& /*report*/) override {
    least_squared_strain_ = round_off_in_squared_strain(flow);
  }

  void of_derivative(DerivedFields& fields, int axis, const Report& report) override {
    const double least_gradient = fields.round_off() / least_spacing(fields.grid());
    std::vector<double> totals(first_sum + 3 * Histogram::slots_per_sum);
    double* room = gradient_.data();
    for (const ConstRealView& piece : fields.derivative(axis).every_nth(strides)) {
      const auto kept = [&](int d) { return View(room + d * piece.box.volume(), piece.box); };
      for_each(context_.stream(), piece.box, CopyScaled{piece, 1, kept(axis)});
      if (axis == 2) {
        const CountCosines kernel{fine_velocity(fields.velocity(), fields.scalar()),
                                  {kept(0), kept(1), kept(2)},
                                  least_gradient * least_gradient,
                                  least_squared_strain_};
        std::ranges::transform(
            totals, count_in_bins(context_.stream(), piece.box, int(totals.size()), kernel),
            totals.begin(), std::plus{});
      }
      room += 3 * piece.box.volume();
    }
    if (axis < 2) return;

    context_.comm().all_reduce(totals, Combine::sum);
    double points = 0;
    std::vector<double> edges{0};
    for (int bin = 0; bin < bins; ++bin) {
      points += totals[bin];
      edges.push_back(double(bin + 1) / bins);
    }
    Real3 means{};
    for (int d = 0; d < 3; ++d) {
      means.at(d) = ratio(Histogram::sum(totals, first_sum + d * Histogram::slots_per_sum), points);
    }
    const Report group = report / "alignment";
    group.list("edges", edges);
    group.array("counts", std::span(totals).first(first_sum), {3, bins});
    group.list("mean_squared_cosine", means);
  }

  Expense scalar_expense(const Grid& /*grid*/) const override { return {3, 4, Index{4} * bins}; }

 private:
  Buffer<double> gradient_;
  double least_squared_strain_ = 0;
};

}  // namespace

std::unique_ptr<Diagnostic> make_alignment(StatisticsContext& context) {
  return std::make_unique<Alignment>(context);
}

}  // namespace batchelor
