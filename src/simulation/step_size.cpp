// What the ranks agree on before a step: that the solution is finite, and how long the step is.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {
namespace {

// A run can stop or write output only between steps, so a step is kept to this many substeps.
constexpr double most_adaptive_substeps = 128;
// A particle may cross this many cells in a substep by itself, which keeps it within its halo.
constexpr double most_cells_by_inertia = 1.2;

}  // namespace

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
  throw not_finite(field == 0 ? "the velocity" : "scalar " + scalars_[field - 1].settings().name,
                   Index(-*first));
}

FastestRates Simulation::measure_rates() {
  FastestRates rates(scalars_.size());
  for (const auto& coupling : couplings_) coupling->limit_step(rates);
  return rates;
}

// Fills in what the flow and the deck say about the step, and returns the bounds of each scalar.
std::vector<StepBounds> Simulation::measure_bounds(StepBounds& flow) {
  const StepControl& control = settings_.stepping;
  flow = {.cfl = control.cfl, .deformation = control.deformation, .speed = speed()};
  for (const auto& scheme : schemes_) {
    flow.gradient = std::max(flow.gradient, scheme->velocity_gradient());
  }
  const FastestRates rates = measure_rates();
  flow.frequency = rates.frequency;
  flow.substep = std::min(1 / rates.drag, most_cells_by_inertia / rates.crossing);
  flow.step = rates.longest_step;
  // A spectral scalar sets no limit of its own, so in a quiet flow a step could leap past its
  // start.
  for (const Scalar& scalar : scalars_) {
    if (scalar.started() || scalar.settings().scheme != SchemeKind::spectral) continue;
    flow.step = std::min(flow.step, scalar.settings().start_time - clock_.time());
  }

  std::vector bounds(scalars_.size(), flow);
  for (const Scalar& scalar : scalars_) {
    StepBounds& own = bounds[scalar.number()];
    own.rate = rates.of_scalars[scalar.number()];
    own.least_rate = rates.least_of_scalars[scalar.number()];
    own.waiting = scalar.started() ? 0 : scalar.settings().start_time - clock_.time();
  }
  return bounds;
}

// A long step needs the velocity at its middle, so its substeps are even in number.
Step Simulation::adaptive_step(const StepBounds& flow, std::span<const StepBounds> scalars,
                               double end) const {
  if (!settings_.takes_long_steps())
    return clock_.next_step(longest_substep(flow, scalars, flow.step), end);
  const double substep = longest_substep(flow, scalars, Scheme::no_limit);
  double dt = std::min(flow.step, most_adaptive_substeps * substep);
  for (const Scalar& scalar : scalars_) {
    dt = std::min(
        dt, batchelor::scheme_of(schemes_, scalar).longest_step(scalar, scalars[scalar.number()]));
  }
  Step step = clock_.next_step(dt, end);
  step.substeps = 2 * Index(std::max(1.0, std::ceil(step.dt / (2 * substep) * (1 - 1e-12))));
  return step;
}

Step Simulation::expected_step(StepBounds flow, double time) const {
  FastestRates rates(scalars_.size());
  for (const auto& coupling : couplings_) coupling->add_constant_rates(rates, time);
  flow.cfl = settings_.stepping.cfl;
  flow.deformation = settings_.stepping.deformation;
  std::vector bounds(scalars_.size(), flow);
  for (const Scalar& scalar : scalars_) {
    bounds[scalar.number()].rate = rates.of_scalars[scalar.number()];
    if (scalar.settings().start_time > time) bounds[scalar.number()].waiting = Scheme::no_limit;
  }
  return adaptive_step(flow, bounds, Scheme::no_limit);
}

Step Simulation::plan_step(double end) {
  StepBounds flow;
  const std::vector<StepBounds> bounds = measure_bounds(flow);
  Step step;
  if (settings_.stepping.dt) {
    step = fixed_step(end);
    risk_ = judge_fixed_step(step, flow, bounds);
    if (!risk_.certain_fault.empty()) {
      throw SharedError(fmt::format("at step {}, {}", clock_.step(), risk_.certain_fault));
    }
    step.sound_dt = risk_.sound_step;
  } else {
    flow.step = std::min(flow.step, flow_.longest_step());
    step = adaptive_step(flow, bounds, end);
  }
  step.deformation = step.dt * flow.gradient;
  for (const auto& scheme : schemes_) scheme->begin_step(step, bounds);
  return step;
}

// The deck's cfl bounds how far a substep carries the fluid, and the angle by which it turns a
// wave. For stability, the shares that the two take of the scheme's limit must also add up to no
// more than one. The result is no longer than `dt`.
double Simulation::longest_substep(const StepBounds& flow, std::span<const StepBounds> scalars,
                                   double dt) const {
  dt =
      std::min({dt, flow.substep, flow.cfl / flow.speed, flow_.longest_stable_substep(flow.speed)});
  if (flow.frequency > 0) {
    dt = std::min(flow.cfl / flow.frequency,
                  1 / (1 / dt + flow.frequency / runge_kutta_imaginary_limit));
  }
  for (const Scalar& scalar : scalars_) {
    dt = std::min(
        dt,
        batchelor::scheme_of(schemes_, scalar).longest_substep(scalar, scalars[scalar.number()]));
  }
  return dt;
}

}  // namespace batchelor
