#include "substeps.hpp"

#include <algorithm>
#include <cmath>

namespace batchelor {
namespace {

// These are costs on an H100, in substeps of the flow alone. They are the same for every machine,
// layout and precision, so that none of those changes the steps of a run.
constexpr double cost_of_modes = 0.7;         // a substep of a scalar that is held as modes
constexpr double cost_of_sweeps = 0.35;       // a substep of a scalar at refine 1, by Runge-Kutta
constexpr double cost_of_survey = 0.25;       // of any long step
constexpr double cost_of_trajectories = 1.0;  // once a scalar takes long steps
constexpr double cost_of_passes = 0.07;       // of such a scalar at refine 1

}  // namespace

Index substeps_for(double dt, double substep) {
  return 2 * Index(std::max(1.0, std::ceil(dt / (2 * substep) * (1 - 1e-12))));
}

double cheapest_long_step(const SimulationSettings& settings, const std::vector<bool>& started,
                          double longest, double substep) {
  const auto substeps = double(substeps_for(longest, substep));
  if (substeps == 2) return longest;
  double of_substep = 1;
  double of_passes = 0;
  for (std::size_t n = 0; n < started.size(); ++n) {
    if (!started[n]) continue;
    const ScalarSettings& scalar = settings.scalars[n];
    const double points = std::pow(double(scalar.refine), 3);
    if (scalar.traits().holds_modes || scalar.has_predictor()) of_substep += cost_of_modes;
    if (scalar.traits().sweeps) of_substep += cost_of_sweeps * points;
    if (scalar.traits().takes_long_steps) of_passes += cost_of_passes * points;
  }
  const double of_rest = cost_of_survey + (of_passes > 0 ? cost_of_trajectories + of_passes : 0);
  const auto cost = [&](double count) { return count * of_substep + of_rest; };
  const double shorter = (substeps - 2) * substep;
  return cost(substeps - 2) / shorter < cost(substeps) / longest ? shorter : longest;
}

}  // namespace batchelor
