#pragma once

#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// Interpolates the velocity and the scalars to fixed points, by polynomials through eight points
// along each axis.
class Probes {
 public:
  Probes(Simulation& simulation, std::vector<Real3> positions);  // launches no kernel

  // Returns the columns of probes.csv that follow step, time and dt, the same on every rank. A
  // scalar that has not started has NaN. It is collective, and is called between steps.
  std::vector<Column> measure();

 private:
  Simulation& simulation_;
  std::vector<Real3> positions_;
  std::vector<Column> columns_;  // stored [field][probe]
  Buffer<Real3> pinned_positions_;
  Buffer<double> pinned_sums_;  // stored [field][probe][plane of the stencil]
};

}  // namespace batchelor
