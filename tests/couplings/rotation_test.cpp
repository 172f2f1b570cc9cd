#include "support/state.hpp"

namespace batchelor::testing {
namespace {

Real3 cross(const Real3& a, const Real3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

SimulationSettings rotating(const Real3& omega, double viscosity) {
  return {.grid = {{8, 10, 12}, {5, 4, 7}},
          .flow = {.viscosity = viscosity, .initial = flow_initial::File{}},
          .couplings = {.rotation = omega}};
}

// A plane wave solves the full equations. Its velocity turns about -k at the frequency
// 2 Omega . k / |k|, while viscosity shrinks it.
TEST(Rotation, AnInertialWaveHasItsFrequencyAndSense) {
  const Real3 omega{0.7, -1.1, 2.5};
  const Index3 mode{1, -2, 3};
  constexpr double nu = 0.01;
  constexpr double t = 0.5;
  SimulationSettings settings = rotating(omega, nu);
  settings.stepping.dt = t / 200;
  const Real3 k = wavevector(mode, settings.grid.fundamental());
  const double size = std::sqrt(squared_length(k));
  const double frequency = 2 * (omega[0] * k[0] + omega[1] * k[1] + omega[2] * k[2]) / size;
  const Real3 start = cross(k, {0.1, 0, 0.05});
  const Real3 across = cross(k, start);
  Real3 end{};
  for (int d = 0; d < 3; ++d) {
    end.at(d) = std::exp(-nu * size * size * t) * (start.at(d) * std::cos(frequency * t) -
                                                   across.at(d) / size * std::sin(frequency * t));
  }
  const State state = state_after(200, settings, runtime(), plane_wave(settings.grid, mode, start));
  const Arrays exact = plane_wave(settings.grid, mode, end);
  for (int d = 0; d < 3; ++d) {
    const auto& u = exact.at(std::string("/velocity/") + "uvw"[d]);
    EXPECT_LT(worst(state[d].box, [&](const Index3& i) { return state[d][i] - u(i); }), 1e-9);
  }
}

// With stratification too, omega^2 = (N^2 k_h^2 + 4 Omega^2 k_z^2) / k^2. A wave that starts in
// the vertical plane of k has w in proportion to cos(omega t).
TEST(Rotation, AddsToBuoyancyInAnInertiaGravityWave) {
  const SimulationSettings settings{
      .grid = {{32, 4, 16}},
      .flow = {.viscosity = 0, .initial = flow_initial::File{}},
      .scalars = {{.name = "b", .schmidt = 1, .mean_gradient = {0, 0, 2}, .buoyancy = {0, 0, 4.5}}},
      .stepping = {.dt = 0.005},
      .couplings = {.rotation = {0, 0, 2}}};
  const Arrays start = plane_wave(settings.grid, {2, 0, 1}, {-0.01, 0, 0.02});
  Simulation simulation(runtime(), settings);
  simulation.initialise(open_arrays(start));
  run_until(simulation, 0.3);
  const double frequency = std::sqrt((9.0 * 4 + 16.0 * 1) / 5);
  const auto w = state_of(simulation)[2];
  EXPECT_LT(worst(w.box,
                  [&](const Index3& i) {
                    return w[i] - std::cos(frequency * 0.3) * start.at("/velocity/w")(i);
                  }),
            1e-9);

  const Budget& energy = simulation.current_ledger()->energy();
  ASSERT_EQ(energy.names,
            (std::vector<std::string>{"forcing", "viscosity", "buoyancy", "rotation"}));
  EXPECT_LT(energy.terms[2], -1e-5);
  EXPECT_NEAR(energy.terms[3], 0, 1e-18);
  EXPECT_NEAR(energy.residual(simulation.flow().energy()), 0, 1e-12);
}

// The fluid is all but still and has no viscosity. So the frequency alone limits the first step,
// and the error that it makes shortens the later ones.
TEST(Rotation, TheStepRespectsItsFrequency) {
  const SimulationSettings settings = rotating({0, 30, 40}, 0);
  Simulation simulation(runtime(), settings);
  simulation.initialise(open_arrays(plane_wave(settings.grid, {0, 1, 2}, {1e-6, 0, 0})));
  const double energy = simulation.flow().energy();
  simulation.step(endless);
  EXPECT_DOUBLE_EQ(simulation.clock().dt(), 0.8 / 100);
  run_until(simulation, 0.08);
  EXPECT_NEAR(simulation.flow().energy() / energy, 1, 0.01);
}

}  // namespace
}  // namespace batchelor::testing
