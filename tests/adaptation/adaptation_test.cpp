#include <gmock/gmock.h>

#include "support/adapting.hpp"

namespace batchelor::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

SimulationSettings still(const ScalarInitial& initial, Index refine, const Adaptation& limits) {
  return {.grid = {{8, 4, 4}},
          .flow = {.viscosity = 0.1, .initial = flow_initial::Rest{}},
          .scalars = {{.name = "dye",
                       .schmidt = 1,
                       .refine = refine,
                       .initial = initial,
                       .adaptation = limits}}};
}

// The grid error of a wave, from the symbols of Mahesh's two equations, by Cramer's rule.
double error_of_wave(double kh) {
  const double a = 102 * std::cos(kh) + 108, b = 18 * std::sin(kh);
  const double c = 276 * std::sin(kh), d = 108 - 36 * std::cos(kh);
  const double e = 214 * std::sin(kh) - 2 * std::sin(2 * kh);
  const double f = 702 - 704 * std::cos(kh) + 2 * std::cos(2 * kh);
  const double first = (e * d - b * f) / (a * d - b * c);
  const double second = (a * f - e * c) / (a * d - b * c);
  return second / (first * first) - 1;
}

TEST(Adaptation, TheRungsAreSmallFactorsApart) {
  std::vector<Index> rungs{1};
  while (rungs.back() < 20) rungs.push_back(next_finer(rungs.back(), {1, 20}));
  EXPECT_THAT(rungs, ElementsAre(1, 2, 3, 4, 6, 8, 12, 16, 20));
  rungs = {20};
  while (rungs.back() > 5) rungs.push_back(next_coarser(rungs.back(), {5, 20}));
  EXPECT_THAT(rungs, ElementsAre(20, 16, 12, 8, 6, 5));
  EXPECT_EQ(next_finer(20, {1, 20}), 20);
  EXPECT_EQ(next_coarser(5, {5, 20}), 5);
}

TEST(Adaptation, TheMeasureOfAWaveIsItsClosedForm) {
  for (const Index mode : {2, 4, 6}) {
    Simulation simulation(runtime(),
                          still(scalar_initial::Sine{2, {mode, 0, 0}, 0.2, 7}, 2, {2, 2}));
    simulation.initialise({});
    EXPECT_NEAR(simulation.derivatives(simulation.scalars()[0]).grid_error(),
                error_of_wave(two_pi * double(mode) / 16), 1e-13);
  }
}

// On 8, 16 and 24 points mode 3 has errors of 0.11, 1.5e-4 and 5e-6.
TEST(Adaptation, AnInitialConditionGetsTheGridThatItNeeds) {
  for (const auto& [tolerance, refine] : {std::pair{0.5, 1}, {1e-3, 2}, {1e-4, 3}}) {
    const SimulationSettings settings =
        still(scalar_initial::Sine{1, {3, 0, 0}}, 1, {1, 8, tolerance});
    Adapting run(settings);
    EXPECT_EQ(run.scalar().settings().refine, refine);
    for (int n = 0; n < 12; ++n) run.step();
    EXPECT_EQ(run.grids.take_notices().size(), refine - 1);  // and none since
  }
}

TEST(Adaptation, RoundOffIsNoReasonToRefine) {
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    SimulationSettings settings = still(scalar_initial::Sine{1, {1, 0, 0}, 0, 0.3}, 2, {1, 4});
    settings.flow = {.viscosity = 3, .initial = flow_initial::Abc{}};
    settings.grid.points = {8, 8, 8};
    settings.scalars[0].precision = precision;
    // At the diffusive limit of the step, the shortest waves would outlast the one that was given.
    settings.stepping.dt = 0.005;
    Adapting run(settings);
    run.run_until(13);  // the wave has fallen by 1e-17
    EXPECT_EQ(run.scalar().settings().refine, 1);
    EXPECT_EQ(run.grids.take_notices().size(), 1);
  }
}

TEST(Adaptation, WhatCoarseningLosesIsBooked) {
  SimulationSettings settings = still(scalar_initial::File{"", "dye"}, 4, {1, 4});
  const auto waves = [](const Index3& i, Index points, double short_one) {
    const double x = two_pi * double(i[0]) / double(points);
    return 5 + std::sin(x) + short_one * std::cos(9 * x);
  };
  Simulation simulation(runtime(), settings);
  simulation.initialise(
      open_arrays({{"/scalars/dye/theta", [&](const Index3& i) { return waves(i, 32, 0.1); }}}));
  for (const Index refine : {2, 3}) {
    simulation.regrid(0, refine);
    const auto theta = state_of(simulation)[3];
    EXPECT_LT(worst(theta.box, [&](const Index3& i) { return theta[i] - waves(i, 8 * refine, 0); }),
              1e-14);
    EXPECT_NEAR(simulation.current_ledger()->scalar(0).variance.terms.back(), -0.1 * 0.1 / 2,
                1e-15);
  }
}

TEST(Adaptation, ItStopsWithOneWarningAtMaxRefine) {
  Adapting run(still(scalar_initial::Sine{1, {3, 0, 0}}, 1, {1, 2, 1e-5}));
  for (int n = 0; n < 8; ++n) run.step();
  const std::vector<GridNotice> notices = run.grids.take_notices();
  ASSERT_EQ(notices.size(), 2);
  EXPECT_TRUE(notices[1].is_warning);
  EXPECT_THAT(notices[1].text, HasSubstr("stays at refine 2: max_refine is 2"));
}

TEST(Adaptation, AnInitialConditionThatDoesNotFitIsRefused) {
  SimulationSettings settings = still(scalar_initial::Sine{1, {3, 0, 0}}, 1, {1, 3, 1e-5});
  settings.parallel.memory_gib =
      0.99 * double(plan_simulation(settings.at_finest(), 1).bytes) / (1 << 30);
  EXPECT_THAT([&] { Adapting{settings}; },
              ::testing::ThrowsMessage<InputError>(HasSubstr("scalar dye needs refine 3")));
}

TEST(Adaptation, ABlobIsRefinedThenCoarsenedAndKeepsItsDissipation) {
  SimulationSettings settings{
      .grid = {{12, 12, 12}},
      .flow = {.viscosity = 0.12, .initial = flow_initial::Random{0.4, 1.5}},
      .scalars = {{"dye", 8, 4, {}, scalar_initial::Blob{{3, 3, 3}, 0.9}}}};
  Simulation finest(runtime(), settings);
  settings.scalars[0].refine = 1;
  settings.scalars[0].adaptation = {1, 4, 3e-3};
  Adapting adapting(settings);
  finest.initialise({});
  double peak = 0;
  double worst_gap = 0;
  std::vector<Index> refines;
  for (int time = 0; time <= 16; ++time) {
    run_until(finest, time);
    adapting.run_until(time);
    const double chi = variance_sink(finest, finest.scalars()[0]);
    peak = std::max(peak, chi);
    worst_gap =
        std::max(worst_gap, std::abs(variance_sink(adapting.simulation, adapting.scalar()) - chi));
    refines.push_back(adapting.scalar().settings().refine);
  }
  EXPECT_LT(worst_gap, 0.01 * peak);
  EXPECT_GT(std::ranges::max(refines), std::max(refines.front(), refines.back()))
      << ::testing::PrintToString(refines);
  const ScalarBudgets& books = adapting.simulation.current_ledger()->scalar(0);
  EXPECT_LT(std::abs(books.variance.residual(adapting.scalar().variance())),
            1e-4 * books.variance.opening);
}

}  // namespace
}  // namespace batchelor::testing
