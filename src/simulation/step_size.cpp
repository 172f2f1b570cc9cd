// What the ranks agree on before a step: that the solution is finite, and how long the step is.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// One reduction finds both the speed and any scalar that is no longer finite. It waits only for the
// flow, which runs ahead of the scalars, so news of a failed scalar may come a step late. After any
// failure the ranks therefore wait for the scalars and reduce again, to name the earliest.
double Simulation::speed() {
  if (!local_speed_) local_speed_ = flow_.local_speed();
  constexpr double never = -std::numeric_limits<double>::infinity();
  // After the speed comes each scalar's failed step, negated so that the maximum is the earliest.
  std::vector<double> agreed(1 + scalars_.size());
  const auto all_finite = [&] {
    agreed[0] = *local_speed_;
    std::ranges::transform(scalars_, agreed.begin() + 1, [&](const Scalar& scalar) {
      const Index failed = scalar.failed_step();
      return failed > 0 ? -double(failed) : never;
    });
    runtime_.comm().all_reduce(agreed, Combine::maximum);
    return std::isfinite(agreed[0] * agreed[0]) &&
           std::count(agreed.begin(), agreed.end(), never) == std::ssize(scalars_);
  };
  if (all_finite()) return agreed[0];
  stream_->synchronise();
  all_finite();

  agreed[0] = std::isfinite(agreed[0] * agreed[0]) ? never : -double(clock_.step());
  const auto first = std::ranges::max_element(agreed);
  const auto field = first - agreed.begin();
  throw SharedError(fmt::format(
      "{} stopped being finite at step {}; a smaller time step or a finer grid may help",
      field == 0 ? "the velocity" : "scalar " + scalars_[field - 1].settings().name,
      Index(-*first)));
}

std::vector<Substep> Simulation::plan_step(double end) {
  const double largest_speed = speed();
  const std::optional<double>& fixed = settings_.stepping.dt;
  const Index number = clock_.step() + 1;
  return {{.dt = clock_.limit(fixed ? *fixed : longest_step(largest_speed), end),
           .time = clock_.time(),
           .step = number,
           .number = number}};
}

// The deck's cfl bounds how far a step carries the fluid, and the angle by which it turns a wave.
// For stability, the shares that the two take of the scheme's limit must also add up to no more
// than one.
double Simulation::longest_step(double speed) {
  const double cfl = settings_.stepping.cfl;
  double dt = std::min(cfl / speed, flow_.longest_step(speed));
  FastestRates rates{.of_scalars = std::vector<double>(scalars_.size())};
  for (const auto& coupling : couplings_) coupling->limit_step(rates);
  if (rates.frequency > 0) {
    dt = std::min(cfl / rates.frequency,
                  1 / (1 / dt + rates.frequency / runge_kutta_imaginary_limit));
  }
  for (const Scalar& scalar : scalars_) {
    const double own = scheme_of(scalar).longest_substep(
        scalar, {cfl, speed, rates.frequency, rates.of_scalars[scalar.number()]});
    // A step may pass a scalar's start time by no more than one of that scalar's own steps.
    const double waiting = scalar.started() ? 0 : scalar.settings().start_time - clock_.time();
    dt = std::min(dt, std::max(own, waiting));
  }
  return dt;
}

}  // namespace batchelor
