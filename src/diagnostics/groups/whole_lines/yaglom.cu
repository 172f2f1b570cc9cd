// The statistics group `yaglom`: the terms of Yaglom's balance, averaged over all directions of the
// separation r. The mean of cos(k.r) over a sphere is sin(kr) / kr, so each term is a sum over
// modes.
#include "groups.hpp"
#include "lines/flux_modes.hpp"
#include "lines/increments.hpp"
#include "lines/scalar_transform.hpp"
#include "tools/averages.hpp"

namespace batchelor {
namespace {

constexpr int radii_together = 6;

// One less the mean of cos(k.r) over the sphere of radius r, and one less its mean over the ball.
// Here x = k r. Both cancel at small x, where their series are used.
BATCHELOR_PORTABLE std::array<double, 2> sphere_and_ball(double x) {
  if (x > 0.5) {
    const double inverse = 1 / x;
    const double sinc = std::sin(x) * inverse;
    return {1 - sinc, 1 - 3 * (sinc - std::cos(x)) * inverse * inverse};
  }
  std::array<double, 2> sums{};
  double term = -1;
  BATCHELOR_UNROLL
  for (int n = 1; n <= 7; ++n) {
    term *= x * x * (-1.0 / (2 * n * (2 * n + 1)));
    sums = {sums[0] + term, sums[1] + term * (3.0 / (2 * n + 3))};
  }
  return sums;
}

// For each of some radii, sums a mode's term times the two weights above, and times k^2 and the
// mean over the ball.
template <class Term>
struct WeighForRadii {
  Term term;
  Real3 fundamental;
  std::array<double, radii_together> radii;

  BATCHELOR_PORTABLE Sums<3 * radii_together> operator()(const Index3& m) const {
    const double value = term(m).value[0];
    const double k2 = squared_length(wavevector(m, fundamental));
    const double k = std::sqrt(k2);
    Sums<3 * radii_together> sums;
    BATCHELOR_UNROLL
    for (std::size_t s = 0; s < radii_together; ++s) {
      const auto [sphere, ball] = sphere_and_ball(k * radii[s]);
      sums.value[3 * s] = value * sphere;
      sums.value[3 * s + 1] = value * ball;
      sums.value[3 * s + 2] = value * k2 * (1 - ball);
    }
    return sums;
  }
};

struct ProductionOfMode {
  FluxOfMode flux;
  Real3 mean_gradient;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    const auto [x, y, z] = flux(m).value;
    return {{-2 * (mean_gradient[0] * x + mean_gradient[1] * y + mean_gradient[2] * z)}};
  }
};

std::vector<double> radii_of(const Grid& grid) {
  const double h = least_spacing(grid);
  return separations_along(Index(std::ranges::min(grid.length) / h * (1 + 1e-12)), h);
}

class Yaglom final : public Diagnostic {
 public:
  explicit Yaglom(StatisticsContext& context) : Diagnostic(context) {
    DerivedFields::prepare_advection(context);
    if (!context.simulation().scalars().empty()) context.flux_modes();
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const FlowSite& flow = context_.simulation().flow().site();
    const ProductionOfMode term{context_.flux_modes().of(fields.scalar()),
                                fields.scalar().settings().mean_gradient};
    std::vector<double> production;
    for (const Weighed& sums : weigh(flow.stream, flow.local_modes(), fields.grid(), term)) {
      production.push_back(2 * sums.radius / 3 * sums.by_ball);
    }
    (report / "yaglom").list("separation", radii_of(fields.grid()));
    (report / "yaglom").list("production", production);
  }

  // The workspace is whole, so there is only one range.
  RangeReader coefficient_reader(DerivedFields& fields) override {
    return [this, &fields](const ConstRealView& all) { of_theta_ = weigh_squares(fields, all); };
  }

  void report_coefficients(DerivedFields& fields, const Report& report) override {
    std::vector<double> second_moment;
    std::vector<double> diffusion;
    for (const Weighed& sums : of_theta_) {
      second_moment.push_back(2 * sums.by_sphere);
      diffusion.push_back(4 * fields.scalar().diffusivity() * sums.radius / 3 * sums.by_slope);
    }
    (report / "yaglom").list("second_moment", second_moment);
    (report / "yaglom").list("diffusion", diffusion);
  }

  // The flux of d theta^2 out of a ball is what advection takes from the variance of increments
  // within it.
  void of_advection(DerivedFields& fields, int direction, const Report& report) override {
    const std::vector<Weighed> sums =
        weigh_squares(fields, fields.advected_coefficients(direction));
    if (direction > 0) {
      forward_ = sums;
      return;
    }
    const double dt = fields.advection_step();
    std::vector<double> mixed(sums.size());
    for (std::size_t s = 0; s < sums.size(); ++s) {
      mixed[s] = sums[s].radius / (3 * dt) * (sums[s].by_ball - forward_[s].by_ball);
    }
    (report / "yaglom").list("mixed_moment", mixed);
  }

  Expense scalar_expense(const Grid& grid) const override {
    return {49, 6, 5 * std::ssize(radii_of(grid))};
  }

 private:
  struct Weighed {
    double radius;
    double by_sphere;
    double by_ball;
    double by_slope;
  };

  template <class Term>
  std::vector<Weighed> weigh(Stream& stream, const Box& modes, const Grid& grid,
                             const Term& term) const {
    const std::vector<double> radii = radii_of(grid);
    std::vector<Weighed> all;
    while (all.size() < radii.size()) {
      WeighForRadii<Term> kernel{term, grid.fundamental(), {}};
      const Index count = std::min<Index>(radii_together, std::ssize(radii) - std::ssize(all));
      std::copy_n(radii.begin() + std::ssize(all), count, kernel.radii.begin());
      const auto sums = average(context_.comm(), reduce(stream, modes, kernel), 1);
      for (Index s = 0; s < count; ++s) {
        all.push_back({kernel.radii.at(s), sums.at(3 * s), sums.at(3 * s + 1), sums.at(3 * s + 2)});
      }
    }
    return all;
  }

  std::vector<Weighed> weigh_squares(const DerivedFields& fields,
                                     const ConstRealView& coefficients) const {
    return weigh(context_.stream(), modes_of(fields.block()), fields.grid(),
                 ProductOfMode{coefficients, coefficients});
  }

  std::vector<Weighed> of_theta_;
  std::vector<Weighed> forward_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_yaglom(StatisticsContext& context) {
  return std::make_unique<Yaglom>(context);
}

}  // namespace batchelor
