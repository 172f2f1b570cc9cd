#pragma once

#include <memory>
#include <string>
#include <vector>

#include "batchelor/diagnostics/settings.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// An estimate of what one sample of a group costs.
struct SampleCost {
  double copied_bytes = 0;  // by this rank, in as much time as the sample takes
  Index file_bytes = 0;
};

// Computes the chosen groups of statistics, and never changes the solution. It takes all its
// device memory when it is made, and can be made on a planning Runtime.
class Statistics {
 public:
  // Raises an InputError for a name that is not one of statistics_groups().
  Statistics(Simulation& simulation, const std::vector<std::string>& groups,
             StatisticsSettings settings = {});
  ~Statistics();

  // Rebuilds the groups and their buffers if a scalar's grid or precision has changed.
  void follow_grids();

  // Computes the statistics of the flow, and of the scalars that have started. It is collective,
  // and is called between steps.
  std::vector<Dataset> sample() { return sample(groups_); }
  // The same for some of the groups that were chosen.
  std::vector<Dataset> sample(const std::vector<std::string>& groups);

  SampleCost cost(const std::string& group) const;  // with every scalar started

 private:
  struct Parts;
  Simulation& simulation_;
  std::vector<std::string> groups_;
  StatisticsSettings settings_;
  std::vector<Index> shapes_;  // each scalar's refine and word size when parts_ was made
  std::unique_ptr<Parts> parts_;
};

// What the couplings record of their particles, such as the tracers' positions. Collective; between
// steps.
std::vector<Dataset> sample_particles(Simulation& simulation);

}  // namespace batchelor
