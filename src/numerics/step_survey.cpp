#include "batchelor/numerics/step_survey.hpp"

#include <fmt/format.h>

namespace batchelor {

void StepSurvey::end_by(const std::string& cause, double moment) {
  if (control.dt || moment >= next_event.time) return;
  next_event = {cause, moment};
  horizon = std::min(horizon, moment - time);
}

std::vector<StepLimit> StepSurvey::limits(Index substeps) const {
  std::vector<StepLimit> all = of_step;
  const auto n = double(substeps);
  for (const auto& [cause, accurate, stable, hard] : of_substep) {
    all.push_back({cause, n * accurate, n * stable, n * hard});
  }
  return all;
}

StepLimit shared_limit(const std::vector<Share>& shares) {
  double total = 0;
  for (const Share& share : shares) total += share.rate;
  return {.cause = std::ranges::max(shares, {}, &Share::rate).cause, .stable = 1 / total};
}

double as_advised(double dt) {
  const double unit = std::pow(10.0, std::floor(std::log10(dt)) - 1);
  return std::floor(dt / unit) * unit;
}

std::string advise_step(double dt) {
  return fmt::format(
      "time.dt = {:.2g} would do for now, or leave time.dt out to let the step adapt",
      as_advised(dt));
}

}  // namespace batchelor
