// The semi-Lagrangian scheme as a whole: its accuracy, its stability, its limits and its budgets.
#include <gmock/gmock.h>

#include <regex>

#include "support/long_steps.hpp"
#include "support/long_tests.hpp"

namespace batchelor::testing {
namespace {

using ::testing::AllOf;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Le;

Arrays with_noise(Arrays file) {
  file["/scalars/dye/theta"] = [](const Index3& i) { return scramble(i); };
  return file;
}

// Long steps damp noise, which ends a run if nothing diffuses it. This viscosity lets the run go
// on, but is far too slight to change a field.
constexpr double slight_viscosity = 1e-20;

SimulationSettings noise_in(const Grid& grid, Index refine, StepControl stepping = {}) {
  return with_long_steps({.grid = grid,
                          .flow = {.viscosity = slight_viscosity, .initial = flow_initial::File{}},
                          .scalars = {{"dye", 1, refine, {}, scalar_initial::File{"", "dye"}}},
                          .stepping = stepping});
}

// A steady solution of Euler's equations, whose largest gradient is 1.
Arrays cellular_flow(const Grid& grid, double phase = 0) {
  return velocity_file(grid, [=](const Real3& x) {
    return Real3{std::sin(x[0] + phase) * std::cos(x[1] + 2 * phase),
                 -std::cos(x[0] + phase) * std::sin(x[1] + 2 * phase), 0};
  });
}

std::string failure_of(const SimulationSettings& settings, const Arrays& file, int steps = 2) {
  try {
    state_after(steps, settings, runtime(), file);
  } catch (const SharedError& error) {
    return error.what();
  }
  return "none";
}

double order_of(const std::array<State, 3>& runs, std::size_t field) {
  return std::log2(largest_difference({runs[0][field]}, {runs[1][field]}) /
                   largest_difference({runs[1][field]}, {runs[2][field]}));
}

// A flow and a scalar that their grids resolve well, so that the error is that of the step.
SimulationSettings smooth_mixing(double dt) {
  SimulationSettings settings = mixing({12, 10, 8}, 1, 1);
  settings.grid = {{24, 20, 16}};
  settings.flow.initial = flow_initial::Abc{0.5, 0.4, 0.3};
  settings.scalars = {{"dye", 3, 2, {1, 0.5, -2}, scalar_initial::Sine{1, {1, 1, -1}, 0.3, 2}}};
  settings.stepping.dt = dt;
  return with_long_steps(settings);
}

SimulationSettings beside_runge_kutta(SimulationSettings settings, Index substeps) {
  settings.scalars.push_back(settings.scalars[0]);
  settings.scalars[1].name = "reference";
  settings.scalars[1].scheme = SchemeKind::runge_kutta;
  settings.stepping.substeps = substeps;
  return settings;
}

TEST(LongSteps, AreOfSecondOrderWithDiffusion) {
  const auto run = [](int steps) { return state_after(steps, smooth_mixing(0.8 / steps)); };
  EXPECT_NEAR(order_of({run(8), run(16), run(32)}, 3), 2, 0.15);
}

// Twice the steps leave a quarter of the difference, so the two schemes solve the same equation.
TEST(LongSteps, ConvergeOnRungeKutta) {
  const auto difference = [](int steps) {
    const State state =
        state_after(steps, beside_runge_kutta(smooth_mixing(0.8 / steps), 64 / steps));
    return largest_difference({state[3]}, {state[4]});
  };
  const double coarse = difference(4);
  EXPECT_LT(coarse, 2e-3);
  EXPECT_LT(difference(8), coarse / 3);
}

// A second scalar in double precision is all that keeps the trajectories in doubles.
TEST(LongSteps, FollowTheSameTrajectoriesInSinglePrecision) {
  SimulationSettings settings = smooth_mixing(0.2);
  settings.scalars.push_back(settings.scalars[0]);
  settings.scalars[1].name = "twin";
  settings.scalars[0].precision = Precision::fp32;
  const State with_doubles = state_after(4, settings);
  settings.scalars.pop_back();
  const State with_floats = state_after(4, settings);
  EXPECT_THAT(largest_difference({with_floats[3]}, {with_doubles[3]}), AllOf(Gt(0), Le(1e-5)));
  EXPECT_LT(largest_difference({with_floats[3]}, {with_doubles[4]}), 1e-5);
}

TEST(LongSteps, KeepAUniformScalarUniform) {
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    SimulationSettings settings = mixing({12, 10, 8}, 1, 1);
    settings.scalars = {
        {"dye", 4, 3, {}, scalar_initial::Sine{.amplitude = 0, .mean = 0.75}, 0, precision}};
    const auto theta = state_after(20, with_long_steps(settings)).back();
    EXPECT_LT(worst(theta.box, [&](const Index3& i) { return theta[i] - 0.75; }), 1e-15);
  }
}

TEST(LongSteps, MoveNoiseByWholePointsUnchanged) {
  for (const Index refine : {1, 3, 32}) {
    const Grid grid{{6, 4, 4}, {6.0 * double(refine), 4.0 * double(refine), 4.0 * double(refine)}};
    const Index3 points = refine == 32 ? Index3{100, -7, 3} : Index3{refine, -1, refine};
    const Arrays file = with_noise(velocity_file(grid, [&](const Real3& /*x*/) {
      return Real3{double(points[0]), double(points[1]), double(points[2])};
    }));
    const auto theta = state_after(2, noise_in(grid, refine, {.dt = 1}), runtime(), file).back();
    const auto error = [&](const Index3& i) {
      Index3 from{};
      for (int d = 0; d < 3; ++d) from[d] = wrap(i[d] - 2 * points[d], theta.box.count[d]);
      return theta[i] - scramble(from);
    };
    EXPECT_LT(worst(theta.box, error), 1e-12) << "refine " << refine;
  }
}

// Stirs white noise in the cellular flow, and returns its largest variance over its first. The
// cells are unstable, so the flow is set afresh before its round-off can grow.
double stir_noise(double phase, int steps) {
  const Grid grid{{16, 16, 2}};  // each plane of constant z is a trial of its own
  // An adaptive step would be shorter in this flow, and would not reach the default deformation.
  SimulationSettings settings = noise_in(grid, 2, {.dt = default_deformation});
  settings.budgets = false;
  const ArchiveOpener file = open_arrays(with_noise(cellular_flow(grid, phase)));
  Simulation simulation(runtime(), settings);
  simulation.initialise(file);
  const double start = simulation.scalars()[0].variance();
  double most = 0;
  for (int n = 1; n <= steps; ++n) {
    simulation.step(endless);
    if (n % 25 != 0) continue;
    simulation.synchronise();
    most = std::max(most, simulation.scalars()[0].variance());
    simulation.flow().initialise(file);
  }
  return most / start;
}

// This is the worst case for stability. With a phase of zero the stagnation points are on the grid.
TEST(LongSteps, NeverAmplifyWhiteNoiseInASteadyCellularFlow) {
  const int steps = runs_long_tests() ? 10000 : 2000;
  for (const double phase : {0.0, 0.13}) EXPECT_LT(stir_noise(phase, steps), 1);
}

// On so coarse a flow the splines of the shifts do not preserve area, and the noise slowly grows.
TEST(LongSteps, EndWhenTheVarianceGrowsWithoutASource) {
  const Grid grid{{6, 6, 4}};
  const auto expect_end = [&](const SimulationSettings& settings) {
    EXPECT_THAT(failure_of(settings, with_noise(cellular_flow(grid)), 2000),
                HasSubstr("the variance of scalar dye grew by more than its sources supplied"));
  };
  SimulationSettings settings = noise_in(grid, 2, {.dt = 0.75});
  settings.budgets = false;
  expect_end(settings);
  settings.scalars[0].mean_gradient = {0, 0, 1};
  expect_end(settings);
  settings.scalars[0].mean_gradient = {};
  settings.couplings.reactions = {{"fade", ReactionKind::decay, 1e-6, {"dye"}}};
  expect_end(settings);
}

TEST(LongSteps, EndWhenTheVarianceFallsWithoutDiffusion) {
  const Grid grid{{8, 8, 4}};
  SimulationSettings settings = noise_in(grid, 2);
  settings.flow.viscosity = 0;
  EXPECT_THAT(failure_of(settings, with_noise(cellular_flow(grid))),
              HasSubstr("the variance of scalar dye fell although nothing diffuses it"));
}

// The first step has more substeps than these limits need, since it follows a start.
TEST(LongSteps, KeepEachOfTheirLimits) {
  const Grid grid{{16, 64, 4}};
  const auto second_step = [&](const SimulationSettings& settings, const Arrays& flow) {
    Simulation simulation(runtime(), settings);
    simulation.initialise(open_arrays(with_noise(flow)));
    for (int n = 0; n < 2; ++n) simulation.step(endless);
    simulation.synchronise();
    return std::pair(simulation.clock().dt(), simulation.clock().substeps());
  };
  const double travel = 3 * grid.spacing(0) / 2;
  const Arrays drift = velocity_file(grid, [](const Real3& /*x*/) { return Real3{2, 0, 0}; });
  // The largest gradient of n harmonics is n, and their r.m.s. gradient is the root of n / 2.
  const auto shear = [&](int n) {
    return velocity_file(grid, [=](const Real3& x) {
      Real3 u{};
      for (int k = 1; k <= n; ++k) u[0] += std::sin(k * x[1]) / k;
      return u;
    });
  };
  // A limit that comes from a search or a measurement may be off by one rung of a ladder.
  const double rung = std::exp2(1.0 / 8);
  // Three cells fill the substeps exactly, so no step is shortened to save two of them.
  const auto with_full_substeps = [&] {
    SimulationSettings settings = noise_in(grid, 2);
    settings.stepping.cfl = 0.75;
    return settings;
  };
  SimulationSettings settings = with_full_substeps();
  // The spline's slope is within (kh)^4 / 180 of the true one.
  EXPECT_NEAR(second_step(settings, shear(4)).first, 0.5 / 4, 2e-5);
  EXPECT_NEAR(second_step(settings, shear(2)).first, 0.5 / 2.4, 1e-12);  // of a Kolmogorov time
  EXPECT_NEAR(second_step(settings, drift).first, travel, 1e-12);
  EXPECT_EQ(second_step(settings, drift).second, 4);
  SimulationSettings rotating = settings;
  rotating.couplings.rotation = {0, 0, 5};
  rotating.stepping.deformation = 0.4;
  EXPECT_NEAR(second_step(rotating, drift).first, 0.4 / 10, 1e-12);

  // A scalar's own reaction limits the step only if the scalar is forced.
  settings.couplings = {.reactions = {{"r", ReactionKind::decay, 20, {"dye"}}}};
  EXPECT_NEAR(second_step(settings, drift).first, travel, 1e-12);
  settings.scalars[0].forcing = ScalarForcing{.injection = 0.1, .correlation_time = 1};
  EXPECT_THAT(second_step(settings, drift).first, AllOf(Gt(0.25 / 20 / rung), Le(0.25 / 20)));

  settings = with_full_substeps();
  settings.flow.viscosity = 1;
  const double h = grid.spacing(1) / 2;
  settings.scalars[0].initial = scalar_initial::Sine{1, {0, 1, 0}};
  EXPECT_NEAR(second_step(settings, drift).first, 0.15 * h * h, 1e-12);
  settings.scalars[0].initial = scalar_initial::Sine{1, {0, 25, 0}};
  EXPECT_THAT(second_step(settings, drift).first,
              AllOf(Gt(0.1 / 625 / rung), Le(0.1 / 625 * rung)));
  settings.scalars[0].start_time = 10;
  EXPECT_NEAR(second_step(settings, drift).first, travel, 1e-12);
  settings.flow.viscosity = 0;
  settings.scalars.push_back({"swept", 1, 3});
  EXPECT_EQ(second_step(settings, drift).second,
            12);  // 3 cells of 3 points, at 0.75 points a substep
}

TEST(LongSteps, RefuseAFixedStepPastALimitAndAdviseOneThatWorks) {
  const auto expect_refusal = [](SimulationSettings settings, const Arrays& flow,
                                 const char* limit) {
    const std::string message = failure_of(settings, with_noise(flow));
    EXPECT_THAT(message, HasSubstr(limit));
    std::smatch advice;
    ASSERT_TRUE(std::regex_search(message, advice, std::regex("time.dt = (\\S+)"))) << message;
    settings.stepping.dt = std::stod(advice[1]);
    EXPECT_EQ(failure_of(settings, with_noise(flow), 10), "none") << message;
  };
  const Grid grid{{8, 8, 4}};
  const Arrays drift = velocity_file(grid, [](const Real3& /*x*/) { return Real3{2, 0, 0}; });
  expect_refusal(noise_in(grid, 2, {.dt = 2.2, .substeps = 8}), cellular_flow(grid), "folds");
  // The drift crosses 3.5 cells of pi / 4 in that time.
  expect_refusal(noise_in(grid, 2, {.dt = 1.5, .substeps = 8}), drift,
                 "the limit for the distance that the fluid travels is 1.37.");
  SimulationSettings settings = noise_in(grid, 2, {.dt = 0.9});
  settings.flow.viscosity = 0.02;
  // The diffusion number allows this step, but the noise would decay too far in it.
  expect_refusal(settings, drift, "the limit for the diffusion of scalar dye");
  settings.scalars[0].initial = scalar_initial::Sine{};
  expect_refusal(settings, cellular_flow(grid), "where the flow stretches it");
  settings.flow.viscosity = 0.03;  // for which the limit is 0.15 (pi / 8)^2 / 0.03
  expect_refusal(settings, drift, "the limit for the diffusion of scalar dye is 0.771.");
  settings = noise_in(grid, 2, {.dt = 0.9});
  settings.couplings.reactions = {{"r", ReactionKind::decay, 5, {"dye"}}};
  EXPECT_EQ(failure_of(settings, with_noise(drift)), "none");  // since it is solved exactly
  settings.couplings = {.rotation = {0, 0, 2}};  // whose fastest wave turns by 3 radians in 3 / 4
  expect_refusal(settings, drift, "the limit for waves is 0.75.");
  // The advice must suit a Runge-Kutta scalar in the same run.
  settings = noise_in(grid, 2, {.dt = 3});
  settings.scalars.push_back({"ink", 1, 6, {}, scalar_initial::Random{}});
  expect_refusal(settings, cellular_flow(grid),
                 "the limit for the distance that the fluid travels is 2.75.");
}

// In a steady flow, a step that is taken in halves is the same as two steps of half the length.
TEST(LongSteps, HalveAnAdaptiveStepThatWouldFold) {
  const Grid grid{{8, 8, 4}};
  const Arrays file = with_noise(cellular_flow(grid));
  Simulation simulation(runtime(), noise_in(grid, 2, {.deformation = 4}));
  simulation.initialise(open_arrays(file));
  simulation.step(1.6);
  ASSERT_EQ(simulation.clock().dt(), 1.6);
  EXPECT_LT(largest_difference(state_of(simulation),
                               state_after(2, noise_in(grid, 2, {.dt = 0.8}), runtime(), file)),
            1e-12);
}

// The references are the budgets of a Runge-Kutta scalar, which are of fourth order.
TEST(LongSteps, KeepBudgetsOfSecondOrder) {
  const auto errors = [](int steps) {
    Simulation simulation(runtime(), beside_runge_kutta(smooth_mixing(0.8 / steps), 32 / steps));
    simulation.initialise({});
    run_until(simulation, 0.8);
    Budget found = simulation.current_ledger()->scalar(0).variance;
    Budget expected = simulation.current_ledger()->scalar(1).variance;
    return Real3{found.term("gradient") / expected.term("gradient") - 1,
                 found.term("diffusion") / expected.term("diffusion") - 1,
                 found.residual(simulation.scalars()[0].variance()) / expected.term("gradient")};
  };
  const Real3 coarse = errors(4);
  const Real3 fine = errors(8);
  for (int n = 0; n < 3; ++n) {
    EXPECT_LT(std::abs(coarse[n]), 0.02) << n;
    EXPECT_LT(std::abs(fine[n]), std::abs(coarse[n]) / 3) << n;
  }
}

// Without diffusion, all that the noise loses must be in the residual. The fluid does not move
// along the gradient, which is there only to let the run go on.
TEST(LongSteps, ShowWhatTheyDampInTheResidual) {
  const Grid grid{{8, 8, 4}};
  SimulationSettings settings = noise_in(grid, 2);
  settings.flow.viscosity = 0;
  settings.scalars[0].mean_gradient = {0, 0, 1};
  Simulation simulation(runtime(), settings);
  simulation.initialise(open_arrays(with_noise(cellular_flow(grid))));
  run_until(simulation, 5);
  const Budget& budget = simulation.current_ledger()->scalar(0).variance;
  EXPECT_THAT(budget.terms, ::testing::Each(0));
  EXPECT_LT(budget.residual(simulation.scalars()[0].variance()), -budget.opening / 2);
}

TEST(LongSteps, GiveTheSameFieldsWithoutBudgets) {
  SimulationSettings settings = with_long_steps(mixing({12, 10, 8}, 2, 3));
  settings.scalars[1].precision = Precision::fp32;
  const State with = state_after(4, settings);
  settings.budgets = false;
  EXPECT_EQ(largest_difference(state_after(4, settings), with), 0);
}

SimulationSettings reacting(double dt, int binary_reactions) {
  SimulationSettings settings = smooth_mixing(dt);
  settings.grid = {{16, 12, 12}};
  settings.scalars.clear();
  for (const std::string name : {"a", "b", "p", "q"}) {
    const auto n = Index(settings.scalars.size());
    settings.scalars.push_back(
        {name, 6, 2, {}, scalar_initial::Sine{0.3, {1, n % 2, n / 2}, 0.3, 0.5}});
  }
  settings.couplings.reactions = {{"fade", ReactionKind::decay, 0.7, {"p"}},
                                  {"grow", ReactionKind::fisher_kpp, 0.9, {"q"}},
                                  {"burn", ReactionKind::binary, 2, {"a", "b"}, "p"},
                                  {"again", ReactionKind::binary, 1, {"p", "q"}}};
  settings.couplings.reactions.resize(2 + binary_reactions);
  return settings;
}

TEST(LongSteps, SplitReactionsToSecondOrderAndBookThem) {
  for (const int binary_reactions : {1, 2}) {
    const State reference = state_after(32, reacting(0.025, binary_reactions));
    const auto error = [&](int steps) {
      Simulation simulation(runtime(), with_long_steps(reacting(0.8 / steps, binary_reactions)));
      simulation.initialise({});
      run_until(simulation, 0.8);
      for (const Scalar& scalar : simulation.scalars()) {
        ScalarBudgets budgets = simulation.current_ledger()->scalar(scalar.number());
        EXPECT_LT(std::abs(budgets.mean.residual(scalar.mean()) / budgets.mean.term("reaction")),
                  0.01);
        EXPECT_LT(std::abs(budgets.variance.residual(scalar.variance())),
                  0.01 * budgets.variance.opening);
      }
      State state = state_of(simulation);
      return largest_difference({state.begin() + 3, state.end()},
                                {reference.begin() + 3, reference.end()});
    };
    const double coarse = error(2);
    EXPECT_LT(coarse, 0.01);
    EXPECT_LT(error(4), coarse / 3);
  }
}

TEST(LongSteps, AgreeOnTheGpuAndTheCpu) {
  if (!runtime().device().is_gpu()) GTEST_SKIP() << "needs a GPU";
  Runtime cpu(world(), DeviceChoice::cpu, {});
  for (const auto& [first, second] : {std::pair(1, 2), {3, 4}, {8, 16}}) {
    SimulationSettings settings = with_long_steps(mixing({12, 10, 8}, first, second));
    settings.scalars[0].schmidt = first * first;
    settings.scalars[1].schmidt = second * second;
    EXPECT_LT(largest_difference(state_after(6, settings), state_after(6, settings, cpu)), 1e-12);
    settings.flow.initial = flow_initial::File{};
    const Arrays file = swept_flow(settings.grid);
    EXPECT_LT(largest_difference(state_after(6, settings, runtime(), file),
                                 state_after(6, settings, cpu, file)),
              1e-12);
  }
}

}  // namespace
}  // namespace batchelor::testing
