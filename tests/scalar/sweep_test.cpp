#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/scalar/runge_kutta/scheme.hpp"
#include "batchelor/scalar/slab_derivatives.hpp"
#include "reference.hpp"

namespace batchelor::testing {
namespace {

struct Case {
  Index3 cells;
  Index refine;
};

// Each axis cut alone, where it has the cells for that, and the default layout.
std::vector<ParallelSettings> layouts(const Index3& cells) {
  std::vector<ParallelSettings> found{{}};
  for (int axis = 0; axis < 3 && world().size() > 1; ++axis) {
    Index3 layout{1, 1, 1};
    layout[axis] = world().size();
    if (cells[axis] >= world().size()) found.push_back({.layout = layout});
  }
  if (world().size() == 1) found.push_back({.loopback = {true, true, true}});
  return found;
}

// Random data on a box that is no cube, with spacings near one so that all terms count alike.
class RandomStage {
 public:
  explicit RandomStage(const Case& c)
      : case_(c),
        coarse_{c.cells,
                {0.9 * double(c.cells[0] * c.refine), 1.1 * double(c.cells[1] * c.refine),
                 1.3 * double(c.cells[2] * c.refine)}},
        fine_(coarse_.refined(c.refine)),
        theta_(fine_.box(), [](const Index3& i) { return 0.4 + scramble(i); }),
        q_(fine_.box(), [](const Index3& i) { return stage.a * scramble(i, 1); }) {
    const double mean =
        std::reduce(theta_.values.begin(), theta_.values.end()) / double(fine_.size());
    const HostField<double> phi(fine_.box(), [&](const Index3& i) { return theta_[i] - mean; });
    for (int d = 0; d < 3; ++d) {
      const CcdWeights weights = solve_block_system(fine_.points[d]);
      const auto u = evaluate_spline(
          {coarse_.box(), [&](const Index3& i) { return coefficient(i, d); }}, c.refine);
      const HostField<double> flux(fine_.box(), [&](const Index3& i) { return u[i] * phi[i]; });
      first_.at(d) = convolve(phi, d, weights.first, fine_.box());
      const auto second = convolve(phi, d, weights.second, fine_.box());
      const auto of_flux = convolve(flux, d, weights.first, fine_.box());
      const double h = fine_.spacing(d);
      for_points(fine_.box(), [&](const Index3& i) {
        q_[i] += dt * (-(u[i] * first_.at(d)[i] + of_flux[i]) / (2 * h) +
                       diffusivity * second[i] / (h * h) - gradient.at(d) * u[i]);
      });
    }
  }

  void expect_agreement(const ParallelSettings& parallel, Precision precision) const {
    const Decomposition cut(case_.cells, world().size(), parallel);
    SCOPED_TRACE(fmt::format("cells {}, refine {}, layout {}, loopback {}, {} bytes", case_.cells,
                             case_.refine, cut.layout(), parallel.loopback, word_bytes(precision)));
    Device& device = runtime().device();
    const auto stream = device.make_stream(Priority::normal);
    Scalar scalar(
        {runtime(), cut, *stream}, coarse_, diffusivity,
        {.schmidt = 1, .refine = case_.refine, .mean_gradient = gradient, .precision = precision});
    RungeKuttaScheme scheme(std::array{&scalar});
    const RealView q_array = scheme.lend_workspace(scalar, "a look")->array;
    const Box block = scalar.theta().box;
    upload(scalar.theta(), *stream, [&](const Index3& i) { return theta_[i]; });
    scalar.start();
    expect_derivatives(scalar, {scalar, scheme.lend_workspace(scalar, "derivatives")}, *stream);

    std::array<Field<double>, 3> c;
    for (int d = 0; d < 3; ++d) {
      c.at(d) = {device, spline::support(cut.block(world().rank()))};
      upload(c.at(d).view(), *stream, [&](const Index3& i) { return coefficient(i, d); });
    }
    scheme.take_velocity({c[0].view(), c[1].view(), c[2].view()}, VelocityForm::spline);
    upload(q_array, *stream, [](const Index3& i) { return scramble(i, 1); });
    scheme.advect_and_diffuse(stage, {dt}, nullptr);
    const auto q = download(q_array, *stream);
    const auto theta = download(scalar.theta(), *stream);
    EXPECT_LT(worst(block, [&](const Index3& i) { return q[i] - q_[i]; }), tolerance(scalar));
    EXPECT_LT(worst(block, [&](const Index3& i) { return theta[i] - theta_[i] - stage.b * q_[i]; }),
              tolerance(scalar));
  }

 private:
  static constexpr Stage stage = carpenter_kennedy[2];
  static constexpr double dt = 0.7;
  static constexpr double diffusivity = 0.3;
  static constexpr Real3 gradient{1, 0.5, -2};

  // The squared gradient reaches 20, and a float's round-off is 6e-8 of that.
  static double tolerance(const Scalar& scalar) {
    return scalar.settings().precision == Precision::fp32 ? 1e-5 : 1e-13;
  }

  double coefficient(const Index3& i, int d) const {
    const Index3& n = case_.cells;
    return scramble({wrap(i[0], n[0]), wrap(i[1], n[1]), wrap(i[2], n[2])}, 2 + d);
  }

  // The scratch array is poisoned first: it must be overwritten, never multiplied by zero.
  void expect_derivatives(const Scalar& scalar, const Derivatives& derivatives,
                          Stream& stream) const {
    const auto exact = [&](int d, const Index3& i) { return first_.at(d)[i] / fine_.spacing(d); };
    upload(derivatives.workspace().array, stream, [](const Index3&) { return std::nan(""); });
    for (int d = 0; d < 3; ++d) {
      derivatives.along(d);
      const auto found = download(derivatives.workspace().array, stream);
      EXPECT_LT(worst(found.box, [&](const Index3& i) { return found[i] - exact(d, i); }),
                tolerance(scalar));
    }

    // Three derivatives share the workspace, so there are at least three slabs.
    upload(derivatives.workspace().array, stream, [](const Index3&) { return std::nan(""); });
    const Box& block = scalar.block();
    std::array<HostField<double>, 3> found{HostField<double>(block), HostField<double>(block),
                                           HostField<double>(block)};
    read_gradient(scalar, derivatives.workspace(), scalar.offset(),
                  [&](const GradientPiece& piece) {
                    for (int d = 0; d < 3; ++d) {
                      const auto values = download(piece.derived.at(d), stream);
                      for_points(piece.box, [&](const Index3& i) { found.at(d)[i] = values[i]; });
                    }
                  });
    for (int d = 0; d < 3; ++d) {
      EXPECT_LT(worst(block, [&](const Index3& i) { return found.at(d)[i] - exact(d, i); }),
                tolerance(scalar));
    }
  }

  Case case_;
  Grid coarse_;
  Grid fine_;
  HostField<double> theta_;
  HostField<double> q_;  // after the stage
  std::array<HostField<double>, 3> first_;
};

void expect_agreement(const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    const RandomStage stage(c);
    for (const ParallelSettings& parallel : layouts(c.cells)) {
      stage.expect_agreement(parallel, Precision::fp64);
      stage.expect_agreement(parallel, Precision::fp32);
    }
  }
}

TEST(Sweep, EqualsTheBlockSystemOnExtentsThatFitNoTile) {
  expect_agreement({{{18, 50, 70}, 1}, {{70, 18, 50}, 1}, {{50, 70, 18}, 1}});
}

TEST(Sweep, EqualsTheBlockSystemOnLongLines) {
  expect_agreement({{{270, 4, 6}, 1}, {{4, 200, 6}, 1}, {{6, 4, 256}, 1}, {{64, 4, 128}, 1}});
}

TEST(Sweep, EqualsTheBlockSystemAtEveryRefine) {
  expect_agreement({{{70, 18, 4}, 2},
                    {{50, 4, 6}, 3},
                    {{4, 6, 50}, 3},
                    {{4, 30, 4}, 5},
                    {{14, 4, 4}, 7},
                    {{4, 4, 6}, 9},
                    {{18, 4, 34}, 4},
                    {{4, 34, 4}, 4},
                    {{12, 4, 4}, 6},
                    {{18, 4, 4}, 8},
                    {{4, 4, 18}, 8},
                    {{4, 6, 4}, 16}});
}

TEST(Sweep, ConvergesAtEighthOrder) {
  const auto errors = [](Index n) {
    const Grid grid{{n, n, n}};
    const Decomposition cut(grid.points, world().size(), {});
    const auto stream = runtime().device().make_stream(Priority::normal);
    Scalar scalar({runtime(), cut, *stream}, grid, 1, {.schmidt = 1});
    RungeKuttaScheme scheme(std::array{&scalar});
    const auto phase = [&](const Index3& i) {
      const auto [x, y, z] = position(grid, i);
      return 2 * (x + y - z) + 1;
    };
    upload(scalar.theta(), *stream, [&](const Index3& i) { return std::sin(phase(i)); });
    scalar.start();
    const auto first =
        download(Derivatives(scalar, scheme.lend_workspace(scalar, "D1")).along(1), *stream);

    // In fluid at rest the first stage leaves the Laplacian in the register.
    const Field<double> rest(runtime().device(), spline::support(scalar.theta().box));
    rest.zero(*stream);
    scheme.take_velocity({rest.view(), rest.view(), rest.view()}, VelocityForm::spline);
    scheme.advect_and_diffuse(carpenter_kennedy[0], {1}, nullptr);
    const auto second = download(scheme.lend_workspace(scalar, "a look")->array, *stream);
    return std::array{
        worst(first.box, [&](const Index3& i) { return first[i] - 2 * std::cos(phase(i)); }),
        worst(first.box, [&](const Index3& i) { return second[i] + 12 * std::sin(phase(i)); })};
  };
  const auto coarse = errors(24);
  const auto fine = errors(48);
  EXPECT_NEAR(std::log2(coarse[0] / fine[0]), 8, 0.15);
  EXPECT_NEAR(std::log2(coarse[1] / fine[1]), 8, 0.15);
}

}  // namespace
}  // namespace batchelor::testing
