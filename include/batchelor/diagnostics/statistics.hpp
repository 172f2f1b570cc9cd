#pragma once

#include <memory>
#include <string>
#include <vector>

#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// Computes the chosen groups of statistics, and never changes the solution. It takes all its
// device memory when it is made, and can be made on a planning Runtime.
class Statistics {
 public:
  // Raises an InputError for a name that is not one of statistics_groups().
  Statistics(Simulation& simulation, const std::vector<std::string>& groups);
  ~Statistics();

  // Rebuilds the groups and their buffers if a scalar's grid has changed.
  void follow_grids();

  // Computes the statistics of the flow, and of the scalars that have started. It is collective,
  // and is called between steps.
  std::vector<Dataset> sample();

 private:
  struct Parts;
  Simulation& simulation_;
  std::vector<std::string> groups_;
  std::vector<Index> refines_;  // the scalars' refines when parts_ was made
  std::unique_ptr<Parts> parts_;
};

// What the couplings record of their particles, such as the tracers' positions. Collective; between
// steps.
std::vector<Dataset> sample_particles(Simulation& simulation);

}  // namespace batchelor
