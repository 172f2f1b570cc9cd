#include "batchelor/diagnostics/series.hpp"

#include "simulation/state.hpp"

namespace batchelor::testing {
namespace {

std::map<std::string, double> series_of(Simulation& simulation) {
  std::map<std::string, double> row;
  for (const Column& column : measure_series(simulation)) row[column.name] = column.value;
  return row;
}

// The values are those of an independent solver of the same discrete equations.
TEST(Series, TaylorGreenWithThreeScalars) {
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

}  // namespace
}  // namespace batchelor::testing
