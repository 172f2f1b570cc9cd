#pragma once

#include "batchelor/adaptation/grid_control.hpp"
#include "support/state.hpp"

namespace batchelor::testing {

// A simulation whose grids adapt, driven as the run loop drives it.
struct Adapting {
  Simulation simulation;
  GridControl grids{simulation};

  explicit Adapting(const SimulationSettings& settings, const Arrays& file = {},
                    Runtime& on = runtime())
      : simulation(on, settings) {
    simulation.initialise(open_arrays(file), &grids);
  }

  void step(double end = endless) {
    simulation.step(end);
    grids.after_step();
  }
  void run_until(double end) {
    while (!simulation.clock().reached(end)) step(end);
  }
  Scalar& scalar() { return simulation.scalars().front(); }
};

}  // namespace batchelor::testing
