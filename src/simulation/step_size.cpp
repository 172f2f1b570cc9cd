// What the ranks agree on between steps: that the solution is finite, and the next step's length.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {

// The one reduction of a step. It waits for the flow alone, which is ahead of the scalars, so news
// of a failed scalar may come a step late. Then the ranks wait and agree again, on the first.
double Simulation::agree_on_speed() {
  if (!local_speed_) local_speed_ = flow_.local_speed();
  constexpr double never = -std::numeric_limits<double>::infinity();
  const auto agree = [&, speed = *local_speed_] {
    agreed_[0] = speed;
    std::ranges::transform(scalars_, agreed_.begin() + 1, [&](const Scalar& scalar) {
      const Index failed = scalar.failed_step();
      return failed > 0 ? -double(failed) : never;
    });
    runtime_.courier().all_reduce(agreed_, Combine::maximum);
    return std::isfinite(agreed_[0] * agreed_[0]) &&
           std::count(agreed_.begin(), agreed_.end(), never) == std::ssize(scalars_);
  };
  if (agree()) return agreed_[0];
  stream_->synchronise();
  agree();

  agreed_[0] = std::isfinite(agreed_[0] * agreed_[0]) ? never : -double(clock_.step());
  const auto first = std::ranges::max_element(agreed_);
  const auto field = first - agreed_.begin();
  throw SharedError(fmt::format(
      "{} stopped being finite at step {}; a smaller time step or a finer grid may help",
      field == 0 ? "the velocity" : "scalar " + scalars_[field - 1].settings().name,
      Index(-*first)));
}

// The deck's cfl bounds how far a step carries the fluid, turns a wave, and takes a reaction. For
// stability their shares of the scheme's limits must also add up to no more than one.
double Simulation::step_size(double speed) const {
  const auto& [fixed, cfl] = settings_.stepping;
  if (fixed) return *fixed;
  double dt = std::min(cfl / speed, flow_.longest_step(speed));
  const double frequency = buoyancy_ ? buoyancy_->frequency() : 0;
  const double waves = frequency / runge_kutta_imaginary_limit;
  if (frequency > 0) dt = std::min(cfl / frequency, 1 / (1 / dt + waves));
  const std::vector<double> reaction = reactions_.stiffness();
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    const Scalar& scalar = scalars_[i];
    const double fine_speed = speed * double(scalar.settings().refine);
    const double stiffness =
        scalar.stiffness(fine_speed) + waves + reaction[i] / runge_kutta_real_limit;
    const double own = std::min(cfl / std::max(fine_speed, reaction[i]), 1 / stiffness);
    // A step may pass a scalar's start time by no more than one of that scalar's own steps.
    const double waiting = scalar.started() ? 0 : scalar.settings().start_time - clock_.time();
    dt = std::min(dt, std::max(own, waiting));
  }
  return dt;
}

}  // namespace batchelor
