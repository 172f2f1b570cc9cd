#include "support/state.hpp"

namespace batchelor::testing {
namespace {

// A plane wave solves the full equations. Its energy is E cos^2(omega t), with omega = N k_h / k.
TEST(Buoyancy, AnInternalWaveHasItsFrequency) {
  constexpr double n = 3;
  const double omega = n * 2 / std::sqrt(5.0);
  // Along each axis the spline loses (k h)^4 / 720 of a wave.
  const double spline_loss = 2 * std::pow(two_pi / 16, 4) / 720;
  for (const Index refine : {1, 3}) {
    SimulationSettings settings{.grid = {{32, 4, 16}},
                                .flow = {.viscosity = 0, .initial = flow_initial::File{}},
                                .scalars = {{.name = "b",
                                             .schmidt = 1,
                                             .refine = refine,
                                             .mean_gradient = {0, 0, 2},
                                             .buoyancy = {0, 0, n * n / 2}}},
                                .stepping = {.dt = 0.01}};
    Simulation simulation(runtime(), settings);
    simulation.initialise(open_arrays(plane_wave(settings.grid, {2, 0, 1}, {-0.01, 0, 0.02})));
    const double energy = simulation.flow().energy();
    run_until(simulation, 0.3);
    const double found = std::acos(std::sqrt(simulation.flow().energy() / energy)) / 0.3;
    EXPECT_NEAR(found / omega, 1, refine == 1 ? 1e-8 : 1.2 * spline_loss) << "refine " << refine;
  }
}

// The fastest finger is a vertical one. With w, T and S in proportion to exp(rate t) sin(k x),
// rate + nu k^2 = -sum of b G / (rate + kappa k^2).
TEST(Buoyancy, ASaltFingerGrowsAsLinearTheorySays) {
  constexpr double nu = 7;
  constexpr double k = 0.8;
  const auto heat = [](double rate) { return -1 / (rate + nu / 7 * k * k); };
  const auto salt = [](double rate) { return -0.5 / (rate + nu / 700 * k * k); };
  double low = 0;
  double high = 2;
  while (high - low > 1e-14) {
    const double rate = (low + high) / 2;
    (rate + nu * k * k > 7 * heat(rate) - 7 * salt(rate) ? high : low) = rate;
  }

  SimulationSettings settings{
      .grid = {{24, 4, 4}, {two_pi / k, 100, 100}},
      .flow = {.viscosity = nu, .initial = flow_initial::Rest{}},
      .scalars = {{.name = "heat", .schmidt = 7, .mean_gradient = {0, 0, 1}, .buoyancy = {0, 0, 7}},
                  {.name = "salt",
                   .schmidt = 700,
                   .refine = 4,
                   .mean_gradient = {0, 0, 0.5},
                   .initial = scalar_initial::Sine{1e-6},
                   .buoyancy = {0, 0, -7}}}};
  Simulation simulation(runtime(), settings);
  simulation.initialise({});
  run_until(simulation, 7);  // by when the two modes that decay are gone
  const double before = simulation.flow().energy();
  run_until(simulation, 8);
  EXPECT_NEAR(std::log(simulation.flow().energy() / before) / 2 / low, 1, 1e-4) << low;
}

// Turbulence with b = c G for both scalars, each with its own c, grid and direction.
constexpr std::array<double, 2> weight{0.7, 1.9};

SimulationSettings stratified(int steps) {
  SimulationSettings settings = mixing({12, 10, 8}, 1, 3);
  settings.flow.forcing = forcing::None{};
  settings.stepping.dt = 0.4 / steps;
  for (std::size_t i = 0; i < 2; ++i) {
    ScalarSettings& scalar = settings.scalars[i];
    for (int d = 0; d < 3; ++d) scalar.buoyancy.at(d) = weight.at(i) * scalar.mean_gradient.at(d);
  }
  return settings;
}

TEST(Buoyancy, ConservesTheTotalEnergyToFourthOrder) {
  const auto residual = [](int steps) {
    Simulation simulation(runtime(), stratified(steps));
    simulation.initialise({});
    const auto total = [&] {
      return simulation.flow().energy() + weight[0] * simulation.scalars()[0].variance() / 2 +
             weight[1] * simulation.scalars()[1].variance() / 2;
    };
    const double before = total();
    run_until(simulation, 0.4);
    const Ledger& books = *simulation.current_ledger();
    const auto potential = [&](std::size_t term) {
      return (weight[0] * books.scalar(0).variance.terms.at(term) +
              weight[1] * books.scalar(1).variance.terms.at(term)) /
             2;
    };
    const double work = books.energy().terms[2];
    EXPECT_GT(std::abs(work), 1e-2);
    EXPECT_NEAR(work + potential(0), 0, 1e-15);
    return total() - before - books.energy().terms[1] - potential(1) - potential(2);
  };
  EXPECT_NEAR(std::log2(residual(64) / residual(128)), 4, 0.15);
}

TEST(Buoyancy, TheMeanOfAScalarPushesNothing) {
  SimulationSettings settings = stratified(1);
  settings.flow.initial = flow_initial::Rest{};
  for (ScalarSettings& scalar : settings.scalars)
    scalar.initial = scalar_initial::Sine{0, {}, 0, 5};
  const State state = state_after(2, settings);
  for (int d = 0; d < 3; ++d) {
    EXPECT_LT(worst(state[d].box, [&](const Index3& i) { return state[d][i]; }), 1e-13);
  }
}

TEST(Buoyancy, FrozenShellsMakeUpForIt) {
  SimulationSettings settings = stratified(40);
  settings.flow.forcing = forcing::FrozenShells{{100}};
  Simulation simulation(runtime(), settings);
  simulation.initialise({});
  run_until(simulation, 0.1);
  EXPECT_GT(std::abs(simulation.current_ledger()->energy().terms[2]), 1e-3);
  EXPECT_NEAR(simulation.flow().energy(), 0.3, 1e-6);
}

// The fluid is all but still, and nothing diffuses. So the frequency alone limits the first step,
// and the error that it makes shortens the later ones.
TEST(Buoyancy, TheStepRespectsItsFrequency) {
  SimulationSettings settings{
      .grid = {{8, 4, 4}},
      .flow = {.viscosity = 0, .initial = flow_initial::File{}},
      .scalars = {
          {.name = "b", .schmidt = 1, .mean_gradient = {0, 0, 1}, .buoyancy = {0, 0, 400}}}};
  Simulation wave(runtime(), settings);
  wave.initialise(open_arrays(plane_wave(settings.grid, {1, 0, 0}, {0, 0, 1e-6})));
  const double energy = wave.flow().energy();
  wave.step(endless);
  EXPECT_NEAR(wave.clock().dt() * 20, 0.8, 1e-3);
  run_until(wave, 0.4);
  EXPECT_NEAR(wave.flow().energy() / energy, std::pow(std::cos(20 * wave.clock().time()), 2), 0.01);

  // With no mean gradient, the first step must not let a blob run away.
  settings.grid.points = {8, 8, 8};
  settings.flow.initial = flow_initial::Rest{};
  settings.scalars[0].mean_gradient = {};
  settings.scalars[0].initial = scalar_initial::Blob{{3, 3, 3}, 1};
  Simulation blob(runtime(), settings);
  blob.initialise({});
  blob.step(endless);
  EXPECT_GT(blob.speed() * blob.clock().dt(), 0.1);
  EXPECT_LT(blob.speed() * blob.clock().dt(), 0.8);
}

}  // namespace
}  // namespace batchelor::testing
