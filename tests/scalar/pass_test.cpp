// One pass of the semi-Lagrangian scheme, against its definition.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/scalar/semi_lagrangian/passes.hpp"
#include "reference.hpp"

namespace batchelor::testing {
namespace {

using Real = long double;

// The factors of x^p in the polynomial that has these (node, derivative, value) data.
struct Datum {
  int node;
  int derivative;
  Real value;
};
std::array<Real, 8> fit_polynomial(const std::array<Datum, 8>& data) {
  std::array<std::array<Real, 9>, 8> rows{};
  for (int r = 0; r < 8; ++r) {
    for (int p = data[r].derivative; p < 8; ++p) {
      rows[r][p] = 1;
      for (int n = 0; n < p; ++n) rows[r][p] *= n < data[r].derivative ? p - n : data[r].node;
    }
    rows[r][8] = data[r].value;
  }
  for (int p = 0; p < 8; ++p) {
    std::swap(rows[p], *std::max_element(rows.begin() + p, rows.end(), [&](auto& a, auto& b) {
                return std::abs(a[p]) < std::abs(b[p]);
              }));
    for (int r = 0; r < 8; ++r) {
      const Real factor = r == p ? 0 : rows[r][p] / rows[p][p];
      for (int j = p; j < 9; ++j) rows[r][j] -= factor * rows[p][j];
    }
  }
  std::array<Real, 8> factors{};
  for (int p = 0; p < 8; ++p) factors[p] = rows[p][8] / rows[p][p];
  return factors;
}

// The polynomial is linear in the values, so each of them is fitted alone, once.
std::array<Real, 8> polynomial_of(const std::array<double, 8>& values) {
  static const auto basis = [] {
    std::array<std::array<Real, 8>, 8> fits{};
    for (int n = 0; n < 8; ++n) {
      std::array<Datum, 8> data{{{0, 0, 0},
                                 {0, 1, 0},
                                 {0, 2, 0},
                                 {1, 0, 0},
                                 {1, 1, 0},
                                 {1, 2, 0},
                                 {-1, 0, 0},
                                 {2, 0, 0}}};
      data[n].value = 1;
      fits[n] = fit_polynomial(data);
    }
    return fits;
  }();
  std::array<Real, 8> factors{};
  for (int p = 0; p < 8; ++p) {
    Real sum = 0;
    for (int n = 0; n < 8; ++n) sum += values[n] * basis[n][p];
    factors[p] = sum;
  }
  return factors;
}

// The solution of the heat equation is the series of time^m / m! times the 2m-th derivative.
Real diffused(std::array<Real, 8> factors, Real x, Real time) {
  Real sum = 0;
  for (int m = 1; m <= 4; ++m) {
    Real value = 0;
    for (int p = 7; p >= 0; --p) value = value * x + factors[p];
    sum += value;
    for (int p = 0; p < 8; ++p)
      factors[p] = p < 6 ? factors[p + 2] * (p + 2) * (p + 1) * time / m : 0;
  }
  return sum;
}

// The weights of the filter that picks out the shortest waves, from its symbol.
std::vector<double> ripple_weights(Index n) {
  std::vector<double> weights(n);
  for (Index k = 0; k < n; ++k) {
    const double a = two_pi * double(k) / double(n);
    const double gain =
        8 * std::pow(std::sin(a / 2), 8) / (68 + 66 * std::cos(a) + 6 * std::cos(2 * a));
    for (Index j = 0; j < n; ++j)
      weights[j] += gain * std::cos(two_pi * double(k * j % n) / double(n)) / double(n);
  }
  return weights;
}

struct PassCase {
  int axis;
  Index length;  // in cells
  Index refine;
  double mean_shift;  // in cells
  double wobble;      // at 0.3 the pass removes ripples, and at 0.05 it does not
};

// White noise, and a shift whose spline has random coefficients.
class RandomPass {
 public:
  explicit RandomPass(const PassCase& c)
      : case_(c),
        coarse_{Box{{}, c.refine > 8 ? Index3{1, 2, 1} : Index3{5, 3, 2}}
                    .with(c.axis, 0, c.length)
                    .count,
                {3, 4, 5}},
        fine_(coarse_.refined(c.refine)),
        theta_(fine_.box(), [](const Index3& i) { return 0.4 + scramble(i); }),
        expected_(fine_.box()) {
    const CcdWeights weights = solve_block_system(fine_.points[c.axis]);
    const auto first = convolve(theta_, c.axis, weights.first, fine_.box());
    const auto second = convolve(theta_, c.axis, weights.second, fine_.box());
    const auto ripples =
        convolve(theta_, c.axis, ripple_weights(fine_.points[c.axis]), fine_.box());
    const HostField<double> knots(spline::support(coarse_.box()),
                                  [&](const Index3& i) { return coefficient(i); });
    for_points(fine_.box(), [&](const Index3& i) {
      const auto [value, slope, bend] = shift_at(knots, i);
      const double s = value + diffusion / 2 * bend;
      const auto on = [&](const HostField<double>& field, double points) {
        Index3 j = i;
        j[c.axis] = wrap(i[c.axis] + Index(points), fine_.points[c.axis]);
        return field[j];
      };
      const double cell = std::floor(s);
      const auto polynomial = polynomial_of(
          {on(theta_, cell), on(first, cell), on(second, cell), on(theta_, cell + 1),
           on(first, cell + 1), on(second, cell + 1), on(theta_, cell - 1), on(theta_, cell + 2)});
      const double share = std::clamp(4 * std::abs(slope) - 10 * diffusion, 0.0, 1.0) *
                           (1 - 2 * std::abs(s - std::round(s)));
      removes_ripples_ = removes_ripples_ || share > 0;
      expected_[i] =
          double(diffused(polynomial, s - cell, diffusion * (1 + (1 + slope) * (1 + slope)) / 2)) +
          rise * s - share * on(ripples, std::round(s));
    });
  }

  bool removes_ripples() const { return removes_ripples_; }

  void expect_agreement(const ParallelSettings& parallel, Precision precision) const {
    const int axis = case_.axis;
    const Decomposition cut(coarse_.points, world().size(), parallel);
    SCOPED_TRACE(fmt::format("axis {}, cells {}, refine {}, layout {}, loopback {}, {} bytes", axis,
                             coarse_.points, case_.refine, cut.layout(), parallel.loopback,
                             word_bytes(precision)));
    Device& device = runtime().device();
    const auto stream = device.make_stream(Priority::normal);
    const double h = fine_.spacing(axis);
    Scalar scalar({runtime(), cut, *stream}, coarse_, diffusion * h * h,
                  {.schmidt = 1,
                   .refine = case_.refine,
                   .mean_gradient = {rise / h, rise / h, rise / h},
                   .precision = precision});
    upload(scalar.theta(), *stream, [&](const Index3& i) { return theta_[i]; });
    scalar.start();

    const Box cells = cut.block(world().rank());
    const Field<double> coefficients(device, spline::support(cells));
    upload(coefficients.view(), *stream, [&](const Index3& i) { return coefficient(i); });
    SplineVelocity shifts(device, cells, case_.refine, precision, KnotForm::coefficients);
    shifts.update(std::array{coefficients.view(), coefficients.view(), coefficients.view()},
                  *stream);
    const Buffer<PassSums<double>> sums(device, 1, Memory::host);
    Passes passes(scalar);
    passes.run(axis, shifts.knots(axis), std::abs(case_.mean_shift) + case_.wobble,
               1 + 2 * case_.wobble, 1, true, sums.data());

    // A float holds a shift of 100 points to 4e-6 of a point, and the noise has slopes of 3.
    const double tolerance = precision == Precision::fp32 ? 1e-4 : 1e-12;
    const auto found = download(scalar.theta(), *stream);
    EXPECT_LT(worst(found.box, [&](const Index3& i) { return found[i] - expected_[i]; }),
              tolerance);
    double squares = 0;
    for (const double value : found.values)
      squares += std::pow(value - scalar.rounded(scalar.offset()), 2);
    EXPECT_NEAR(sums.data()->phi_squared / squares, 1, tolerance);
  }

 private:
  static constexpr double diffusion = 0.05;
  static constexpr double rise = 0.01;

  double coefficient(Index3 i) const {
    for (int d = 0; d < 3; ++d) i[d] = wrap(i[d], coarse_.points[d]);
    return case_.mean_shift + case_.wobble * scramble(i, 7);
  }

  // The shift in points, and its first two derivatives along the line.
  std::array<double, 3> shift_at(const HostField<double>& knots, const Index3& i) const {
    const auto refine = double(case_.refine);
    const Index3 first{i[0] / case_.refine - 1, i[1] / case_.refine - 1, i[2] / case_.refine - 1};
    const auto distance = [&](int d, Index n) {
      return double(i[d] - (first[d] + n) * case_.refine) / refine;
    };
    const int a = case_.axis;
    const int b = (a + 1) % 3;
    const int c = (a + 2) % 3;
    std::array<double, 4> along_b{};
    std::array<double, 4> along_c{};
    for (Index n = 0; n < 4; ++n) {
      along_b[n] = cubic_b_spline(distance(b, n));
      along_c[n] = cubic_b_spline(distance(c, n));
    }
    std::array<double, 3> sums{};
    for (Index n = 0; n < 4; ++n) {
      double across = 0;
      for (Index m = 0; m < 16; ++m) {
        Index3 knot = first;
        knot[a] += n;
        knot[b] += m % 4;
        knot[c] += m / 4;
        across += knots[knot] * along_b[m % 4] * along_c[m / 4];
      }
      const double x = distance(a, n);
      const double outer = std::max(0.0, 2 - std::abs(x));
      const double inner = std::max(0.0, 1 - std::abs(x));
      sums[0] += across * cubic_b_spline(x) * refine;
      sums[1] -= across * std::copysign(outer * outer - 4 * inner * inner, x) / 2;
      sums[2] += across * (outer - 4 * inner) / refine;
    }
    return sums;
  }

  PassCase case_;
  Grid coarse_;
  Grid fine_;
  HostField<double> theta_;
  HostField<double> expected_;
  bool removes_ripples_ = false;
};

// The lines are cut among all the ranks. A lone rank also sends its ghosts to itself.
void expect_pass(Index length, Index refine, double mean_shift, double wobble) {
  for (int axis = 0; axis < 3; ++axis) {
    const RandomPass pass({axis, length, refine, mean_shift, wobble});
    EXPECT_EQ(pass.removes_ripples(), wobble > 0.1);
    const ParallelSettings cut{.layout = Box{{}, {1, 1, 1}}.with(axis, 0, world().size()).count};
    for (const Precision precision : {Precision::fp64, Precision::fp32}) {
      pass.expect_agreement(cut, precision);
      if (world().size() == 1) pass.expect_agreement({.loopback = {true, true, true}}, precision);
    }
  }
}

TEST(Pass, IsThePolynomialOfTheBlockSystem) {
  expect_pass(26, 8, 0, 0.05);
  expect_pass(37, 4, -1.2, 0.05);
}

TEST(Pass, ServesEverySpacingOfTheKnots) {
  for (const Index refine : {1, 2, 3, 5, 7, 9, 12}) expect_pass(14, refine, 0.7, 0.3);
}

TEST(Pass, ServesLinesShorterThanTheShift) { expect_pass(4, 1, -3.6, 0.3); }

TEST(Pass, ServesShiftsOfOverAHundredPoints) {
  expect_pass(6, 32, 3.6, 0.3);
  expect_pass(7, 20, -3.6, 0.05);
}

}  // namespace
}  // namespace batchelor::testing
