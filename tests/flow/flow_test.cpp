#include "batchelor/flow/flow.hpp"

#include "batchelor/numerics/library_fft.hpp"
#include "support/spectrum.hpp"

namespace batchelor::testing {
namespace {

const Grid uneven{{18, 12, 20}, {5, 4, 7}};

class TestFlow : public Flow {
 public:
  TestFlow(const Grid& grid, const FlowSettings& settings, const Arrays& file = {},
           const MakeForcing& make = make_forcing,
           TransformChoice transforms = TransformChoice::automatic)
      : Flow(runtime(), {0, world().size()}, grid, settings, make, {.transforms = transforms}) {
    initialise(open_arrays(file));
  }

  void run(int steps, double dt) {
    for (int n = 0; n < steps; ++n) {
      const Substep substep{.dt = dt, .time = time_, .number = ++steps_};
      for (const Stage& stage : carpenter_kennedy) advance(stage, substep);
      finish_substep(substep);
      time_ += dt;
    }
  }

  HostField<Mode> host_modes() const { return download(modes(), site().stream); }
  HostField<double> component(int d) { return download(velocity()->at(d), site().stream); }

  // The sum of weight(|k|) |u|^2 / 2.
  template <class Weight>
  double spectral_sum(const Weight& weight) const {
    const auto u = host_modes();
    std::array sum{0.0};
    for_points(u.box, [&](const Index3& m) {
      sum[0] += weight(std::sqrt(squared_length(site().modes.k(m)))) * multiplicity(m) *
                inner(u[m], u[m]) / 2;
    });
    world().all_reduce(sum, Combine::sum);
    return sum[0];
  }
  double enstrophy() const {
    return spectral_sum([](double k) { return k * k; });
  }

 private:
  Index steps_ = 0;
  double time_ = 0;
};

double distance(const Mode& a, const Mode& b) {
  const Mode difference = a + -1.0 * b;
  return std::sqrt(inner(difference, difference));
}

// A uniform force of t^3 along x, whose kernel has the time as an argument.
class GrowingForcing final : public Forcing {
 public:
  explicit GrowingForcing(const FlowSite& site)
      : stream_(site.stream),
        force_(site.runtime.device(), intersect(site.local_modes(), {{}, {1, 1, 1}})) {}

  View<const Mode> force(const ForcingInputs& inputs) override {
    LaunchGraph::require_outside("this test's forcing");
    upload(force_.view(), stream_,
           [&](const Index3&) { return Mode{{{{std::pow(inputs.time, 3)}}}}; });
    return force_.view();
  }

 private:
  Stream& stream_;
  Field<Mode> force_;
};

// Inside a graph, such a forcing would keep the time of one early stage, and only on a lone GPU.
TEST(Flow, AForcingMayDependOnTime) {
  TestFlow flow(uneven, {.viscosity = 0.1}, {}, [](const FlowSite& site, const FlowSettings&) {
    return std::make_unique<GrowingForcing>(site);
  });
  flow.run(4, 0.5);
  const auto u = flow.component(0);
  EXPECT_LT(worst(u.box, [&](const Index3& i) { return u[i] - std::pow(2, 4) / 4; }), 1e-12);
}

TEST(Flow, WorkThatChangesWithTimeIsRefusedInAGraphOnEveryDevice) {
  TestFlow flow(uneven, {.viscosity = 0.1});
  const auto graph = runtime().make_graph(flow.site().stream, [&] { flow.forcing(0); });
  EXPECT_THROW(graph->launch(), Error);
  EXPECT_NO_THROW(flow.forcing(0));
}

TEST(Flow, ItsWorkspaceHasOneUserAtATime) {
  TestFlow flow(uneven, {.viscosity = 0.1, .initial = flow_initial::Random{}});
  const auto spline = [&] {
    return download(flow.spline_coefficients()->at(1), flow.site().stream);
  };
  const auto before = spline();
  {
    const auto workspace = flow.borrow_workspace("a force");
    upload(workspace->at(1), flow.site().stream, [](const Index3&) { return 7.0; });
    EXPECT_THROW(spline(), Error);
    EXPECT_THROW(flow.nonlinear_term(), Error);
  }
  EXPECT_EQ(spline().values, before.values);
  const auto held = flow.spline_coefficients();
  EXPECT_THROW(static_cast<void>(flow.borrow_workspace("a force")), Error);
}

// The fused transforms have no other room for the velocity at the points.
TEST(Flow, TheVelocityAtThePointsIsOnLoanToo) {
  TestFlow flow(uneven, {.viscosity = 0.1, .initial = flow_initial::Random{}}, {}, make_forcing,
                TransformChoice::fused);
  const auto before = flow.component(1);
  {
    const auto velocity = flow.velocity();
    EXPECT_THROW(static_cast<void>(flow.borrow_workspace("a force")), Error);
    EXPECT_THROW(static_cast<void>(flow.spline_coefficients()), Error);
  }
  EXPECT_NE(download(flow.spline_coefficients()->at(1), flow.site().stream).values, before.values);
  EXPECT_EQ(flow.component(1).values, before.values);
  upload(flow.borrow_workspace("a force")->at(1), flow.site().stream,
         [](const Index3&) { return 7.0; });
  EXPECT_EQ(flow.component(1).values, before.values);
}

TEST(Flow, AbcDecaysExactly) {
  for (const Dealias rule : {Dealias::two_thirds, Dealias::phase_shift}) {
    const Grid grid{{18, 12, 20}};
    TestFlow flow(grid, {0.1, rule, flow_initial::Abc{1, 0.7, 0.4, 2}});
    flow.run(10, 0.02);
    for (int d = 0; d < 3; ++d) {
      const auto u = flow.component(d);
      const auto error = [&](const Index3& i) {
        const auto [x, y, z] = position(grid, i);
        const Real3 start{std::sin(2 * z) + 0.4 * std::cos(2 * y),
                          0.7 * std::sin(2 * x) + std::cos(2 * z),
                          0.4 * std::sin(2 * y) + 0.7 * std::cos(2 * x)};
        return u[i] - start.at(d) * std::exp(-0.1 * 4 * 0.2);
      };
      EXPECT_LT(worst(u.box, error), 1e-13);
    }
  }
}

// The 512^3 run of van Rees, Leonard, Pullin and Koumoutsakos (2011). The bounds are the
// truncation errors of a 64^3 grid (2.1e-9, 2.1e-5 and 3.0e-3), rounded up in their last digit.
TEST(Flow, TaylorGreenFollowsThePublishedEnstrophy) {
  if (world().size() > 1) GTEST_SKIP() << "one rank is enough";
  TestFlow flow({{64, 64, 64}}, {.viscosity = 1.0 / 1600, .initial = flow_initial::TaylorGreen{}});
  EXPECT_DOUBLE_EQ(flow.energy(), 0.125);
  for (const auto& [published, bound] :
       {std::pair{0.415054960369, 2.15e-9}, {0.566047789484, 2.15e-5}, {0.901208116699, 3.05e-3}}) {
    flow.run(25, 0.04);
    EXPECT_NEAR(flow.enstrophy() / published, 1, bound);
  }
}

// A grid twice as fine holds the whole product, so its nonlinear term has no aliases to remove.
TEST(Flow, DealiasingEqualsAPaddedEvaluation) {
  if (world().size() > 1) GTEST_SKIP() << "compares whole fields";
  for (const Dealias rule : {Dealias::two_thirds, Dealias::phase_shift}) {
    TestFlow flow(uneven, {0, rule, flow_initial::Random{.peak_wavenumber = 30}});
    const auto before = flow.host_modes();
    const ModeSet& set = flow.site().modes;

    const Grid padded = uneven.refined(2);
    const auto stream = runtime().device().make_stream(Priority::normal);
    LibraryFft fft(runtime(), {{}, padded.points, before.box}, 3, *stream);
    const Field<double> points(runtime().device(), padded.box().scaled({1, 1, 3}));
    const auto to_points = [&](const auto& mode) {
      set_modes(fft.spectrum<Mode>(), before.box, *stream, mode);
      fft.inverse(points.view());
      return download(points.view(), *stream);
    };
    const auto u = to_points([&](const Index3& m) { return before[m]; });
    const auto w = to_points([&](const Index3& m) { return curl(set.k(m), before[m]); });
    upload(points.view(), *stream, [&](const Index3& i) {
      const auto at = [&](Index on) {
        return Index3{i[0], i[1], (i[2] + on * padded.points[2]) % u.box.count[2]};
      };
      return (u[at(1)] * w[at(2)] - u[at(2)] * w[at(1)]) / double(padded.size());
    });
    fft.forward(points.view());
    const auto product = get_modes(fft.spectrum<Mode>(), before.box, *stream);

    flow.advance({0, 1, 0, 1}, {1});  // one Euler step
    const auto after = flow.host_modes();
    const auto error = [&](const Index3& m) {
      const double radius = std::pow(double(m[0]) / 18, 2) + std::pow(double(m[1]) / 12, 2) +
                            std::pow(double(m[2]) / 20, 2);
      const bool kept = rule == Dealias::two_thirds || radius < 2.0 / 9 - 1e-9;
      return distance(after[m], kept ? before[m] + project(set.k(m), product[m]) : Mode{});
    };
    EXPECT_LT(worst(before.box, error), 1e-14);
    EXPECT_EQ(before.box,
              modes_up_to(rule == Dealias::two_thirds ? Index3{5, 3, 6} : Index3{8, 5, 9}));
  }
}

TEST(Flow, RandomStartHasItsEnergyAndTheSameLargeScalesOnEveryGrid) {
  const FlowSettings settings{.initial = flow_initial::Random{0.7, 1.2, 3}};
  const TestFlow flow(uneven.refined(2), settings);
  EXPECT_NEAR(flow.energy(), 0.7, 1e-14);
  const auto u = flow.host_modes();
  const auto divergence = [&](const Index3& m) {
    return distance(u[m], project(flow.site().modes.k(m), u[m]));
  };
  EXPECT_LT(worst(u.box, divergence), 1e-15);
  const auto finer = TestFlow(uneven.refined(3), settings).host_modes();
  EXPECT_LT(
      worst(intersect(u.box, finer.box), [&](const Index3& m) { return distance(u[m], finer[m]); }),
      1e-14);
}

TEST(Flow, AFileIsTruncatedAndProjected) {
  const Grid grid{uneven.points};
  const auto shear = [&](const Index3& i) { return 0.3 + std::sin(position(grid, i)[2]); };
  const auto u = [&](const Index3& i) {
    const auto [x, y, z] = position(grid, i);
    return shear(i) + std::cos(2 * x) + std::sin(4 * y);
  };
  const auto zero = [](const Index3&) { return 0.0; };
  TestFlow flow(grid, {.initial = flow_initial::File{}},
                {{"/velocity/u", u}, {"/velocity/v", zero}, {"/velocity/w", zero}});
  const auto found = flow.component(0);
  EXPECT_LT(worst(found.box, [&](const Index3& i) { return found[i] - shear(i); }), 1e-14);
  std::array speed{flow.local_speed()};
  world().all_reduce(speed, Combine::maximum);
  EXPECT_NEAR(speed[0], 1.3 / grid.spacing(0), 1e-13);
}

// With no viscosity, only the forcing changes the energy.
TEST(Forcing, ConstantPowerInjectsItsPower) {
  TestFlow flow(uneven,
                {.initial = flow_initial::Random{}, .forcing = forcing::ConstantPower{0.3}});
  flow.run(20, 0.002);
  EXPECT_NEAR(flow.energy(), 0.5 + 0.3 * 0.04, 1e-11);
}

// The forcing amplifies its modes e^100 times over this run, round-off included.
TEST(Forcing, ConstantPowerKeepsTheFieldReal) {
  if (world().size() > 1) GTEST_SKIP() << "compares whole fields";
  TestFlow flow({{8, 8, 8}}, {0.05, Dealias::two_thirds, flow_initial::Random{},
                              forcing::ConstantPower{1, {1.2}}});
  flow.run(1000, 0.1);
  const auto u = flow.host_modes();
  const auto asymmetry = [&](const Index3& m) {
    return distance(u[m], conjugate(u[{0, -m[1], -m[2]}]));
  };
  EXPECT_LT(worst(u.box.with(0, 0, 1), asymmetry), 1e-13);
}

// The limit cuts shell 3, of which the forced part keeps its energy.
TEST(Forcing, FrozenShellsKeepTheirEnergy) {
  TestFlow flow(uneven,
                {0.05, Dealias::two_thirds, flow_initial::Random{}, forcing::FrozenShells{{2.9}}});
  const auto shell = [&](double number) {
    return flow.spectral_sum([&](double k) {
      return std::round(k / uneven.shell_width()) == number && (k <= 2.9) == (number < 4);
    });
  };
  const std::array before{shell(1), shell(2), shell(3), shell(4)};
  flow.run(20, 0.002);
  for (int j = 1; j <= 3; ++j) EXPECT_NEAR(shell(j) / before.at(j - 1), 1, 1e-10);
  EXPECT_GT(std::abs(shell(4) / before[3] - 1), 1e-3);
}

TEST(Forcing, StochasticAmplitudesHaveTheirVarianceAndMemory) {
  const TestFlow flow({{32, 32, 32}}, {});
  const auto forcing = make_forcing(flow.site(), {.forcing = forcing::Stochastic{0.6, 0.2, {10}}});
  forcing->initialise({});
  const auto before = download(forcing->force({}), flow.site().stream);
  forcing->finish_substep({.dt = 0.1, .number = 1});
  const auto after = download(forcing->force({}), flow.site().stream);
  std::array<double, 3> sums{};
  for_points(before.box, [&](const Index3& m) {
    sums[0] += multiplicity(m) * inner(before[m], before[m]);
    sums[1] += multiplicity(m) * inner(after[m], after[m]);
    sums[2] += multiplicity(m) * inner(before[m], after[m]);
  });
  world().all_reduce(sums, Combine::sum);
  const double deviation = 3 / std::sqrt(4168.0);  // there are as many complex degrees of freedom
  EXPECT_NEAR(sums[0], 3, 4 * deviation);
  EXPECT_NEAR(sums[1], 3, 4 * deviation);
  EXPECT_NEAR(sums[2], 3 * std::exp(-0.5), 4 * deviation);
  const auto stray = [&](const Index3& m) {
    const Real3 k = flow.site().modes.k(m);
    return distance(after[m], squared_length(k) <= 100 ? project(k, after[m]) : Mode{});
  };
  EXPECT_LT(worst(after.box, stray), 1e-15);
}

TEST(Forcing, RefusesWhatItCannotForce) {
  const auto key = [](const FlowSettings& settings) {
    const std::string text = refusal([&] { TestFlow({{16, 16, 16}}, settings); });
    return text.substr(0, text.find(':'));
  };
  const flow_initial::TaylorGreen vortex;
  EXPECT_EQ(key({.initial = vortex, .forcing = forcing::ConstantPower{1, {1.5}}}), "flow.forcing");
  EXPECT_EQ(key({.initial = vortex, .forcing = forcing::ConstantPower{1, {1.8}}}), "accepted");
  EXPECT_EQ(key({.forcing = forcing::FrozenShells{}}), "flow.forcing");
  EXPECT_EQ(key({.forcing = forcing::Stochastic{1, 1, {0.5}}}), "flow.forcing.max_wavenumber");
}

}  // namespace
}  // namespace batchelor::testing
