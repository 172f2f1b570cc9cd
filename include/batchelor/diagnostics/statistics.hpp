#pragma once

#include <memory>
#include <string>
#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// One array of a statistics file, on the host. Every rank lists the same datasets in the same
// order; their `local` boxes cover the shape once, and most are empty on all ranks but the first.
struct Dataset {
  std::string path;    // such as "/scalars/dye/spectrum"
  int dimensions = 1;  // 0 to 3: how many of shape's x, y, z the file keeps, as [z][y][x]
  Index3 shape{1, 1, 1};
  Box local;
  std::vector<double> values;  // dense over `local`, x fastest
};

// Computes the chosen groups of statistics, and never changes the solution. It takes all its
// device memory when it is made, and can be made on a planning Runtime.
class Statistics {
 public:
  // Raises an InputError for a name that is not one of statistics_groups().
  Statistics(Simulation& simulation, const std::vector<std::string>& groups);
  ~Statistics();

  // Makes its tools again if a scalar's grid has changed.
  void follow_grids();

  // Of the flow, and of the scalars that have started. Collective; between steps.
  std::vector<Dataset> sample();

 private:
  struct Parts;
  Simulation& simulation_;
  std::vector<std::string> groups_;
  std::vector<Index> refines_;  // that the parts were made for
  std::unique_ptr<Parts> parts_;
};

// The tracers' positions and velocities, and each started scalar's value there, in the order of
// their identities. Collective; between steps.
std::vector<Dataset> sample_tracers(Simulation& simulation);

}  // namespace batchelor
