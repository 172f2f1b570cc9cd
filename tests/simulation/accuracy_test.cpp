#include "support/state.hpp"

namespace batchelor::testing {
namespace {

Arrays uniform_flow(const Real3& u) {
  return {{"/velocity/u", [=](const Index3&) { return u[0]; }},
          {"/velocity/v", [=](const Index3&) { return u[1]; }},
          {"/velocity/w", [=](const Index3&) { return u[2]; }}};
}

// The largest error, on the first, middle and last planes, of a sine in a uniform flow.
double sine_error(const Index3& cells, double dt) {
  const Grid grid{cells, {5, 4, 7}};
  const Grid fine = grid.refined(8);
  const Real3 u{0.7, -0.4, 0.2};
  const Real3 k = wavevector({1, 1, -1}, grid.fundamental());
  const double diffusivity = 2.5 / double(cells[2] * 4);
  Simulation simulation(
      runtime(),
      {.grid = grid,
       .flow = {.viscosity = 2 * diffusivity, .initial = flow_initial::File{}},
       .scalars = {{"dye", 2, 8, {1, 2, 3}, scalar_initial::Sine{1, {1, 1, -1}, 0.3, 2}}},
       .stepping = {.dt = dt}});
  simulation.initialise(open_arrays(uniform_flow(u)));
  for (int n = 0; n < 10; ++n) simulation.step(endless);
  simulation.synchronise();

  const double t = 10 * dt;
  const double amplitude = std::exp(-diffusivity * squared_length(k) * t);
  Scalar& scalar = simulation.scalars()[0];
  double largest = std::abs(scalar.variance() - amplitude * amplitude / 2);
  for (const Index z : {Index{0}, fine.points[2] / 2, fine.points[2] - 1}) {
    const auto theta = download(scalar.theta().part(fine.box().with(2, z, 1)), simulation.stream());
    largest = std::max(
        largest, worst(theta.box, [&](const Index3& i) {
          const Real3 x = position(fine, i);
          double phase = 0.3;
          for (int d = 0; d < 3; ++d) phase += k[d] * (x[d] - u[d] * t);
          return theta[i] - (2 - (u[0] + 2 * u[1] + 3 * u[2]) * t + amplitude * std::sin(phase));
        }));
  }
  return largest;
}

TEST(Simulation, AdvectsAndDiffusesASine) { EXPECT_LT(sine_error({8, 10, 12}, 0.004), 1e-12); }

TEST(Simulation, AdvectsASineOnMoreThan2To31Points) {
  if (!runtime().device().is_gpu() || runtime().device().free_bytes() < Index{64} << 30) {
    GTEST_SKIP() << "needs an 80 GB GPU";
  }
  EXPECT_LT(sine_error({192, 192, 192}, 0.0003), 1e-12);
}

// A steady shear w(x + y) under a mean gradient along z makes theta = -w t, at the spline's w.
TEST(Simulation, SplineConvergesAtFourthOrder) {
  const auto error = [](Index n, Index refine) {
    const Grid grid{{n, n, 4}};
    const auto w = [](const Real3& x) { return std::sin(x[0] + x[1] + 0.5); };
    Arrays file = uniform_flow({});
    file["/velocity/w"] = [&](const Index3& i) { return w(position(grid, i)); };
    const SimulationSettings settings{.grid = grid,
                                      .flow = {.initial = flow_initial::File{}},
                                      .scalars = {{"dye", 1, refine, {0, 0, -1}}},
                                      .stepping = {.dt = 0.01}};
    const auto theta = state_after(1, settings, runtime(), file).back();
    return worst(theta.box, [&](const Index3& i) {
      return theta[i] / 0.01 - w(position(grid.refined(refine), i));
    });
  };
  EXPECT_NEAR(std::log2(error(24, 4) / error(48, 4)), 4, 0.05);
  EXPECT_LT(error(24, 1), 1e-14);
}

TEST(Simulation, StepsAtFourthOrder) {
  for (const ForcingSettings& kind :
       {ForcingSettings{forcing::ConstantPower{0.1}}, {forcing::FrozenShells{}}}) {
    const auto run = [&](int steps) {
      SimulationSettings settings = mixing({12, 10, 8}, 1, 2);
      settings.flow.forcing = kind;
      settings.stepping.dt = 0.4 / steps;
      return state_after(steps, settings);
    };
    const std::array runs{run(8), run(16), run(32)};
    for (std::size_t f = 0; f < runs[0].size(); ++f) {
      const double ratio = largest_difference({runs[0][f]}, {runs[1][f]}) /
                           largest_difference({runs[1][f]}, {runs[2][f]});
      EXPECT_NEAR(std::log2(ratio), 4, 0.1) << "field " << f;
    }
  }
}

TEST(Simulation, AUniformScalarStaysUniformInTurbulence) {
  SimulationSettings settings = mixing({12, 10, 8}, 1, 1);
  settings.scalars = {{"dye", 4, 3, {}, scalar_initial::Sine{.amplitude = 0, .mean = 0.7}}};
  const auto theta = state_after(20, settings).back();
  EXPECT_LT(worst(theta.box, [&](const Index3& i) { return theta[i] - 0.7; }), 1e-15);
}

// The steps after a start are shorter than these limits allow, and grow towards them.
TEST(Simulation, AdaptiveStepsKeepBothLimits) {
  const auto fourth_step = [](double viscosity, double cfl, double start_time) {
    Simulation simulation(runtime(),
                          {.grid = {{8, 8, 8}, {8, 16, 4}},
                           .flow = {.viscosity = viscosity, .initial = flow_initial::File{}},
                           .scalars = {{.schmidt = 1, .refine = 2, .start_time = start_time}},
                           .stepping = {.cfl = cfl}});
    simulation.initialise(open_arrays(uniform_flow({1, -2, 0.5})));
    for (int n = 0; n < 4; ++n) simulation.step(endless);
    simulation.synchronise();
    return simulation.clock().dt();
  };
  // The sum of |u_d| / h_d is 3 on the flow's grid; the sum of 1 / h_d^2 is 21 on the scalar's.
  EXPECT_NEAR(fourth_step(0, 0.8, 0), 0.8 / 6, 1e-14);
  EXPECT_NEAR(fourth_step(0.1, 0.8, 0), 1 / (6 / 1.46 + 0.1 * 88 / 9 * 21 / 4.65), 1e-14);
  EXPECT_NEAR(fourth_step(0.1, 0.8, 5), 0.8 / 3, 1e-14);
  EXPECT_NEAR(fourth_step(0.1, 3, 5), 1.59 / 3, 1e-14);
}

// In a weak flow the CFL number allows a step far longer than the flow's own times.
TEST(Simulation, AdaptiveStepsFollowAWeakFlow) {
  SimulationSettings settings{.grid = {{8, 8, 8}},
                              .flow = {.initial = flow_initial::TaylorGreen{1e-4}}};
  const auto energy_at = [&](double end) {
    Simulation simulation(runtime(), settings);
    simulation.initialise({});
    while (!simulation.clock().reached(end)) simulation.step(end);
    return simulation.flow().energy();
  };
  settings.flow.forcing = forcing::ConstantPower{0.1};
  EXPECT_NEAR(energy_at(0.5) / (1.25e-9 + 0.05), 1, 1e-4);
  settings.flow.viscosity = 0.1;
  settings.flow.forcing = forcing::FrozenShells{};
  EXPECT_NEAR(energy_at(10) / 1.25e-9, 1, 1e-4);

  settings.flow.viscosity = 0.001;
  settings.scalars = {{.schmidt = 0.001, .start_time = 2}};
  Simulation simulation(runtime(), settings);
  simulation.initialise({});
  simulation.step(30);
  EXPECT_EQ(simulation.clock().time(), 2);
  simulation.start_scalars_due();
  EXPECT_TRUE(simulation.scalars()[0].started());
}

TEST(Simulation, ALateCopyStartsFromItsOriginal) {
  SimulationSettings settings = mixing({8, 6, 10}, 2, 2);
  settings.stepping.dt = 0.1;
  settings.scalars[1] = settings.scalars[0];
  settings.scalars[0] = {"fine", 1, 4, {}, scalar_initial::Copy{"same"}, 0.3};
  settings.scalars.push_back({"same", 1, 2, {}, scalar_initial::Copy{"a"}, 0.3});
  const auto waiting = state_after(2, settings)[3];
  EXPECT_EQ(worst(waiting.box, [&](const Index3& i) { return waiting[i]; }), 0);
  const State state = state_after(3, settings);
  EXPECT_EQ(state[5].values, state[4].values);
  const auto error = [&](const Index3& i) {
    return state[4][i] - state[3][{2 * i[0], 2 * i[1], 2 * i[2]}];
  };
  EXPECT_LT(worst(state[4].box, error), 1e-13);
}

std::string failure_of(const SimulationSettings& settings, int steps) {
  try {
    state_after(steps, settings);
  } catch (const SharedError& error) {
    return error.what();
  }
  return "finite";
}

// These overflow within one step. A slower growth is caught sooner, as an instability.
TEST(Simulation, NamesTheFieldAndTheStepThatStoppedBeingFinite) {
  SimulationSettings unstable_flow = mixing({8, 8, 8}, 1, 1);
  unstable_flow.scalars.clear();
  unstable_flow.flow.viscosity = 0;
  unstable_flow.stepping.dt = 1e12;
  SimulationSettings unstable_scalar = mixing({8, 8, 8}, 1, 2);
  unstable_scalar.scalars[1].mean_gradient = {1.7e308, 1.7e308, 1.7e308};
  unstable_scalar.scalars[1].start_time = 0.25;
  unstable_scalar.stepping.dt = 0.1;
  for (const auto& [settings, field] :
       {std::pair{unstable_flow, "the velocity"}, {unstable_scalar, "scalar b"}}) {
    const std::string start = std::string(field) + " stopped being finite at step ";
    const std::string text = failure_of(settings, 50);
    ASSERT_TRUE(text.starts_with(start)) << text;
    const int step = std::stoi(text.substr(start.size()));
    EXPECT_EQ(failure_of(settings, step), text);
    EXPECT_EQ(failure_of(settings, step - 1), "finite");
  }
}

void expect_gpu_to_agree_with_cpu(const SimulationSettings& settings) {
  if (!runtime().device().is_gpu()) GTEST_SKIP() << "needs a GPU";
  Runtime cpu(world(), DeviceChoice::cpu, {});
  EXPECT_LT(largest_difference(state_after(20, settings), state_after(20, settings, cpu)), 1e-12);
}

// A test for each case, because racecheck takes minutes over any one of them.
TEST(Simulation, GpuAgreesWithCpuAtRefine1And2) {
  expect_gpu_to_agree_with_cpu(mixing({18, 50, 70}, 1, 2));
}

TEST(Simulation, GpuAgreesWithCpuAtRefine3And4) {
  SimulationSettings settings = mixing({18, 10, 24}, 3, 4);
  settings.flow.dealias = Dealias::phase_shift;
  settings.flow.forcing = forcing::Stochastic{0.1, 0.5};
  expect_gpu_to_agree_with_cpu(settings);
}

TEST(Simulation, GpuAgreesWithCpuAtRefine8And16) {
  SimulationSettings settings = mixing({10, 4, 6}, 8, 16);
  settings.flow.forcing = forcing::FrozenShells{};
  expect_gpu_to_agree_with_cpu(settings);
}

// A float's round-off is 6e-8 of values near one, and 100 stages add it up at random.
TEST(Simulation, SinglePrecisionFollowsDoubleToItsRoundOff) {
  SimulationSettings settings = mixing({10, 6, 8}, 1, 8);
  const State exact = state_after(20, settings);
  for (ScalarSettings& scalar : settings.scalars) scalar.precision = Precision::fp32;
  const double error = largest_difference(state_after(20, settings), exact);
  EXPECT_GT(error, 1e-8);
  EXPECT_LT(error, 2e-5);
}

TEST(Simulation, AScalarOnTheFlowsGridIsTheSameWithAndWithoutTheSpline) {
  SimulationSettings settings = mixing({10, 6, 8}, 1, 2);
  settings.stepping.dt = 0.02;
  const State with = state_after(5, settings);
  settings.scalars.pop_back();
  EXPECT_LT(largest_difference(state_after(5, settings), with), 1e-13);
}

TEST(Clock, AddsStepsExactlyAndShortensOnlyTheLast) {
  Clock clock;
  int marks = 0;
  while (!clock.reached(300)) {
    clock.advance(clock.next_step(0.1, 300));
    ASSERT_EQ(clock.dt(), 0.1);
    ASSERT_EQ(clock.crossed_multiple_of(0.3), clock.step() % 3 == 0);
    marks += clock.crossed_multiple_of(0.25) ? 1 : 0;
  }
  EXPECT_EQ(clock.step(), 3000);
  EXPECT_EQ(clock.time(), 300);
  EXPECT_EQ(marks, 1200);
  clock.advance(clock.next_step(0.1, 300.04));
  EXPECT_EQ(clock.time(), 300.04);
}

}  // namespace
}  // namespace batchelor::testing
