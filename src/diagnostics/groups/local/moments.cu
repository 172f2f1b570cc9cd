// The statistics group `moments`: moments of the scalars, and of the gradients of the scalars and
// the velocity.
#include "groups.hpp"
#include "tools/averages.hpp"
#include "tools/fine_spline.hpp"
#include "tools/flow_points.hpp"
#include "tools/placed.hpp"

namespace batchelor {
namespace {

struct GradientOfComponent {
  int component;

  BATCHELOR_PORTABLE Mode operator()(const Real3& k, const Mode& u) const {
    const Complex turned = times_i(u[component]);
    return {{k[0] * turned, k[1] * turned, k[2] * turned}};
  }
};

// Sums over a sheet the powers of g = D1_d theta, and then s g^2 and s^2, where s = d u_d / d x_d.
template <class Orders>
struct PowersAndStretching {
  static constexpr int blocks_at_once = Orders::count < 16 ? 2 : 1;

  FineSpline strain;

  BATCHELOR_PORTABLE Box items(const Box& piece) const { return strain.sheets(piece); }

  BATCHELOR_PORTABLE Sums<Orders::count + 2> operator()(const ConstRealView& gradient,
                                                        const Index3& sheet) const {
    Sums<Orders::count + 2> sums;
    const FineSpline::Patch patch = strain.over(sheet);
    const Run ys = strain.phases(gradient.box, 1, sheet[1]);
    const Run zs = strain.phases(gradient.box, 2, sheet[2]);
    for (int z = zs.first; z < zs.end; ++z) {
      const Cubic row = strain.row(patch, z);
      visit_values(gradient, strain.point(sheet, 0, z), 1, ys, [&](int y, double g) {
        const double s = row(strain.fraction(y));
        Orders::add(sums, g);
        sums.value[Orders::count] = std::fma(s, g * g, sums.value[Orders::count]);
        sums.value[Orders::count + 1] = std::fma(s, s, sums.value[Orders::count + 1]);
      });
    }
    return sums;
  }
};

struct SquaresInSheet {
  FineSpline spline;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& sheet) const {
    const FineSpline::Patch patch = spline.over(sheet);
    double sum = 0;
    for (int z = 0; z < spline.refine(); ++z) {
      const Cubic row = spline.row(patch, z);
      for (int y = 0; y < spline.refine(); ++y)
        sum += row(spline.fraction(y)) * row(spline.fraction(y));
    }
    return {{sum}};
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

  PieceReader<GradientPiece> gradient_reader(DerivedFields& fields) override {
    return with_powers(
        max_order(), [&]<class Orders>(Orders /*orders*/) -> PieceReader<GradientPiece> {
          sums_.fill(std::vector<double>(Orders::count + 2));
          return [this, u = fine_velocity(fields.velocity(), fields.scalar())](
                     const GradientPiece& piece) {
            for (int d = 0; d < 3 && piece.stacking.kind != Stacking::uniform_tiles; ++d) {
              const Piece gradient{piece.derived.at(d), piece.stacking};
              const PowersAndStretching<Orders> kernel{u.at(d).derivative(d)};
              add_to(sums_.at(d), reduce_placed(context_.stream(), gradient, kernel).value);
            }
          };
        });
  }

  void report_gradient(DerivedFields& fields, const Report& report) override {
    Moments all;
    Real3 mixed_moment{};
    Real3 strain_variance{};
    Real3 skewness{};
    Real3 flatness{};
    Real3 mixed_skewness{};
    for (int d = 0; d < 3; ++d) {
      std::vector<double> means = sums_.at(d);
      context_.comm().all_reduce(means, Combine::sum);
      for (double& sum : means) sum /= double(fields.grid().size());
      const Moments moments = with_powers(max_order(), [&]<class Orders>(Orders /*orders*/) {
        return Orders::moments(means, max_order());
      });
      all.append(moments);
      mixed_moment.at(d) = means[means.size() - 2];
      strain_variance.at(d) =
          fields.scalar().tiles() != nullptr ? whole_strain_variance(fields, d) : means.back();
      const std::vector<double>& m = moments.plain;
      const double variance = fields.gradient_variance(d) > 0 ? m[2] : 0;
      const double strain = strain_variance.at(d) > least_strain_ ? strain_variance.at(d) : 0;
      skewness.at(d) = ratio(m[3], variance * std::sqrt(variance));
      flatness.at(d) = ratio(m[4], variance * variance);
      mixed_skewness.at(d) = ratio(mixed_moment.at(d), std::sqrt(strain) * variance);
    }
    report.array("gradient_moments", all.plain, {3, orders()});
    report.array("absolute_gradient_moments", all.absolute, {3, orders()});
    report.list("gradient_skewness", skewness);
    report.list("gradient_flatness", flatness);
    report.list("mixed_moment", mixed_moment);
    report.list("strain_variance", strain_variance);
    report.list("mixed_skewness", mixed_skewness);
  }

  Expense flow_expense(const Grid& /*grid*/) const override { return {30, 2, 18 * orders()}; }
  Expense scalar_expense(const Grid& /*grid*/) const override { return {6, 10, 8 * orders() + 16}; }

 private:
  // The fine tiles cover only some of the box. Four points to a cell give the mean over all of it.
  double whole_strain_variance(const DerivedFields& fields, int axis) const {
    constexpr Index refine = 4;
    const Grid grid = context_.simulation().settings().grid.refined(refine);
    const FineSpline strain = FineSpline(fields.velocity(), axis, grid, refine).derivative(axis);
    return reduce(context_.stream(), strain.sheets(grid.box()), SquaresInSheet{strain}).value[0] /
           double(grid.size());
  }

  int max_order() const { return context_.settings().max_order; }
  Index orders() const { return max_order() + 1; }

  std::array<std::vector<double>, 3> sums_;  // of PowersAndStretching along each axis
  double least_strain_ = 0;                  // a strain variance below this is round-off
};

}  // namespace

std::unique_ptr<Diagnostic> make_moments(StatisticsContext& context) {
  return std::make_unique<MomentsGroup>(context);
}

}  // namespace batchelor
