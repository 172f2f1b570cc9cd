#pragma once

#include "support/state.hpp"

namespace batchelor::testing {

inline SimulationSettings with_long_steps(SimulationSettings settings) {
  for (ScalarSettings& scalar : settings.scalars) scalar.scheme = SchemeKind::semi_lagrangian;
  settings.stepping.cfl = default_substep_cfl;
  return settings;
}

// The file of a velocity that is given as a function of position.
template <class Velocity>
Arrays velocity_file(const Grid& grid, const Velocity& velocity) {
  Arrays file;
  for (int d = 0; d < 3; ++d) {
    file[std::string("/velocity/") + "uvw"[d]] = [=](const Index3& i) {
      return velocity(position(grid, i))[d];
    };
  }
  return file;
}

// A flow with no symmetry, on a mean flow that crosses over two cells in a long step.
inline Arrays swept_flow(const Grid& grid) {
  const Real3 k = grid.fundamental();
  return velocity_file(grid, [=](const Real3& x) {
    return Real3{5 + 0.3 * std::sin(k[1] * x[1] + 1) + 0.2 * std::cos(k[2] * x[2]),
                 -4 + 0.3 * std::sin(k[2] * x[2] + k[0] * x[0]),
                 6 + 0.4 * std::cos(k[0] * x[0] + 2) + 0.1 * std::sin(k[1] * x[1])};
  });
}

}  // namespace batchelor::testing
