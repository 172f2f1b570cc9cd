#include "batchelor/diagnostics/series.hpp"

#include "batchelor/diagnostics/resolution_warnings.hpp"

#include "support/long_tests.hpp"
#include "support/state.hpp"

namespace batchelor::testing {
namespace {

std::map<std::string, double> series_of(Simulation& simulation) {
  std::map<std::string, double> row;
  for (const Column& column : measure_series(simulation)) row[column.name] = column.value;
  return row;
}

// The values are those of an independent solver of the same discrete equations.
TEST(Series, TaylorGreenWithThreeScalars) {
  if (is_covered_by(1)) GTEST_SKIP() << "fewer ranks cover it";
  const Real3 gradient{1, 0.5, -2};
  Simulation simulation(
      runtime(), {.grid = {{16, 16, 16}},
                  .flow = {.viscosity = 0.02, .initial = flow_initial::TaylorGreen{}},
                  .scalars = {{"a", 1, 1, gradient}, {"b", 4, 2, gradient}, {"c", 8, 3, gradient}},
                  .stepping = {.dt = 0.01}});
  simulation.initialise({});
  while (!simulation.clock().reached(1)) simulation.step(1);
  const State state = state_of(simulation);
  std::map<std::string, double> row = series_of(simulation);
  for (int s = 0; s < 3; ++s) {
    const auto& theta = state[3 + s];
    row[std::string(1, char('a' + s)) + ".probe"] =
        worst(intersect(theta.box, {{1, 2, 3}, {1, 1, 1}}),
              [&](const Index3& i) { return std::max(theta[i], 0.0); });
  }
  const std::map<std::string, double> expected{
      {"energy", 1.10442251682397e-01},        {"dissipation", 1.44909459236351e-02},
      {"a.variance", 1.39448451821646e-01},    {"a.dissipation", 2.01314362017535e-02},
      {"a.probe", 5.20177923507717e-02},       {"b.variance", 1.46447606039732e-01},
      {"b.dissipation", 5.33541932214750e-03}, {"b.probe", 2.71315543166674e-01},
      {"c.variance", 1.47663885596004e-01},    {"c.dissipation", 2.69436662952947e-03},
      {"c.probe", 2.57692657388592e-01}};
  for (const auto& [name, value] : expected) EXPECT_NEAR(row.at(name) / value, 1, 1e-11) << name;
}

TEST(Series, TakesTheVarianceAboutTheMeanAndSkipsScalarsNotStarted) {
  const scalar_initial::Sine sine{2, {0, 1, 0}, 0.2, 1e3};
  Simulation simulation(runtime(),
                        {.grid = {{4, 32, 6}, {1, 3, 2}},
                         .flow = {.viscosity = 0.5},
                         .scalars = {{"dye", 2, 2, {}, sine}, {"late", 2, 2, {}, sine, 1}}});
  simulation.initialise({});
  const auto row = series_of(simulation);
  EXPECT_NEAR(row.at("dye.mean"), 1e3, 1e-12);
  EXPECT_NEAR(row.at("dye.variance"), 2, 1e-12);
  EXPECT_NEAR(row.at("dye.dissipation"), 2 * 0.25 * 2 * std::pow(two_pi / 3, 2), 1e-11);
  EXPECT_EQ(row.at("late.mean"), 0);
}

// For this flow the sum of |u_d| / h_d peaks at 1 / h, and it decays by 3 nu dt in a step.
TEST(Series, GivesTheCflNumberOfTheFinestGridInUse) {
  Simulation simulation(runtime(),
                        {.grid = {{8, 8, 8}},
                         .flow = {.viscosity = 1e-3, .initial = flow_initial::TaylorGreen{}},
                         .scalars = {{"dye", 1, 2}, {"late", 1, 3, {}, {}, 1}},
                         .stepping = {.dt = 1e-6}});
  simulation.initialise({});
  EXPECT_EQ(series_of(simulation).at("cfl"), 0);
  simulation.step(endless);
  EXPECT_NEAR(series_of(simulation).at("cfl"), 1e-6 * 16 / two_pi, 1e-12);
}

std::vector<ResolutionWarning> warnings_for(Index points, Index refine, double schmidt = 4) {
  Simulation simulation(
      runtime(), {.grid = {{points, points, points}},
                  .flow = {.viscosity = 0.02, .initial = flow_initial::TaylorGreen{}},
                  .scalars = {{"dye", schmidt, refine, {0, 0, 1}}, {"late", 1e3, 1, {}, {}, 1}}});
  simulation.initialise({});
  return resolution_warnings(simulation, measure_series(simulation));
}

// The dissipation is 3 nu / 4, so eta = 0.152: kmax eta = 0.0507 N, and kmax eta_B = 0.0380 N
// refine. The advice aims at 1.3 and 2.
TEST(Series, WarnsOfEachUnderResolvedFieldAndSaysWhatWouldDo) {
  const auto warnings = warnings_for(8, 2);
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_EQ(warnings[0].field, "the flow");
  EXPECT_TRUE(warnings[0].text.ends_with("0.405, below 1; grid.points = 26 would do"));
  EXPECT_EQ(warnings[1].field, "scalar dye");
  EXPECT_TRUE(warnings[1].text.ends_with("0.608, below 1.5; refine = 7 would do"));
  EXPECT_EQ(warnings_for(8, 5).size(), 1);
  EXPECT_TRUE(warnings_for(20, 2).empty());
}

// At this Schmidt number kmax eta_B is 1.498.
TEST(Series, DoesNotRoundAValueUpToTheLimitThatItMisses) {
  const auto warnings = warnings_for(20, 2, 4.115);
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].text.ends_with("1.49, below 1.5; refine = 3 would do"));
}

}  // namespace
}  // namespace batchelor::testing
