#pragma once

#include "batchelor/simulation/simulation.hpp"
#include "support/harness.hpp"

namespace batchelor::testing {

inline constexpr double endless = std::numeric_limits<double>::infinity();

// This rank's part of u, v, w and each scalar.
using State = std::vector<HostField<double>>;

inline State state_of(Simulation& simulation) {
  simulation.synchronise();
  State state;
  const auto velocity = simulation.flow().velocity();
  for (const auto& component : *velocity) {
    state.push_back(download(component, simulation.flow().site().stream));
  }
  for (const Scalar& scalar : simulation.scalars()) {
    state.push_back(download(scalar.theta(), simulation.stream()));
  }
  return state;
}

inline State state_after(int steps, const SimulationSettings& settings, Runtime& on = runtime(),
                         const Arrays& file = {}) {
  Simulation simulation(on, settings);
  simulation.initialise(open_arrays(file));
  for (int n = 0; n < steps; ++n) simulation.step(endless);
  simulation.start_scalars_due();
  return state_of(simulation);
}

inline void run_until(Simulation& simulation, double end) {
  while (!simulation.clock().reached(end)) simulation.step(end);
}

// This rank's part of one dataset of a file of particles, such as "/tracers/position".
inline Dataset particle_data(Simulation& simulation, const std::string& path) {
  simulation.synchronise();
  for (const Dataset& dataset : simulation.particles().sample()) {
    if (dataset.path == path) return dataset;
  }
  throw Error("there is no dataset " + path);
}

// The velocity `direction` sin(k . x), where k has these mode numbers.
inline Arrays plane_wave(const Grid& grid, const Index3& mode, const Real3& direction) {
  Arrays file;
  for (int d = 0; d < 3; ++d) {
    file[std::string("/velocity/") + "uvw"[d]] = [=](const Index3& i) {
      double turns = 0;
      for (int a = 0; a < 3; ++a) turns += double(mode.at(a) * i.at(a)) / double(grid.points.at(a));
      return direction.at(d) * std::sin(two_pi * turns);
    };
  }
  return file;
}

// Over the boxes of `part`, which `whole` must cover.
inline double largest_difference(const State& part, const State& whole) {
  double largest = 0;
  for (std::size_t f = 0; f < part.size(); ++f) {
    largest = std::max(
        largest, worst(part[f].box, [&](const Index3& i) { return part[f][i] - whole[f][i]; }));
  }
  return largest;
}

// Forced turbulence with no symmetry, in a box that is no cube, with two scalars on two grids.
inline SimulationSettings mixing(const Index3& cells, Index first_refine, Index second_refine) {
  const auto side = [&](int d) { return 6.0 + d + 0.05 * double(cells.at(d)); };
  return {.grid = {cells, {side(0), side(1), side(2)}},
          .flow = {0.03, Dealias::two_thirds, flow_initial::Random{0.3, 1.5},
                   forcing::ConstantPower{0.1}},
          .scalars = {{"a", 1, first_refine, {1, 0.5, -2}, scalar_initial::Random{.mean = 1}},
                      {"b", 8, second_refine, {0, 0, 1}, scalar_initial::Blob{{1, 2, 3}, 1}}}};
}

inline double variance_sink(Simulation& simulation, const Scalar& scalar) {
  return 2 * scalar.diffusivity() *
         simulation.derivatives(scalar).measure_about(scalar.offset()).sink;
}

}  // namespace batchelor::testing
