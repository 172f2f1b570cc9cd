#include "batchelor/scalar/semi_lagrangian/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "batchelor/scalar/semi_lagrangian/passes.hpp"

namespace batchelor {
namespace {

// An adaptive step aims at this travel, in cells, which leaves the flow room to speed up.
constexpr double usual_travel = 3;

// A pass is stable up to these values of a = kappa dt / h^2, and of a (1 + J^2) / 2.
constexpr double most_diffusion = 0.15;
constexpr double most_stretched_diffusion = 0.24;

// The factoring is trusted while no pass stretches a line by more than this, or by less than its
// reciprocal. The map folds where the stretch reaches zero.
constexpr double most_stretch = 6;

// Half of a step is one Runge-Kutta step of the reactions, which is stable up to 2.78.
constexpr double most_reaction = 4;

// The trajectories see the velocity at three moments, which cannot follow a wave that turns
// further.
constexpr double most_turn = 3;

// A step that was made to meet a limit exactly may pass it by round-off.
bool exceeds(double value, double limit) { return !(value <= limit * (1 + 1e-12)); }

double diffusion_rate(const Scalar& scalar) {
  return std::max({diffusion_number(scalar, 0, 1), diffusion_number(scalar, 1, 1),
                   diffusion_number(scalar, 2, 1)});
}

std::string outruns_halo(double travel) {
  return fmt::format(
      "the fluid would travel {:.3g} cells of the flow's grid, and the halo allows {}", travel,
      longest_travel);
}

}  // namespace

// The deck's deformation bounds the strain of a step. It also bounds the angle by which a step
// turns a wave and how far it takes a reaction, since strain bounds nothing in a fluid at rest.
double longest_long_step(const Scalar& scalar, const StepBounds& bounds) {
  const double of_flow = std::min(bounds.deformation / std::max(bounds.gradient, bounds.frequency),
                                  usual_travel / bounds.speed);
  const double own = std::min(most_diffusion / diffusion_rate(scalar),
                              std::min(bounds.deformation, most_reaction / 2) / bounds.rate);
  return std::min(of_flow, std::max(own, bounds.waiting));
}

double longest_long_step_at_rest(const Scalar& scalar, double rate) {
  return std::min(most_diffusion / diffusion_rate(scalar), most_reaction / rate);
}

std::string limit_passed(const Scalar& scalar, const StepBounds& bounds, double dt) {
  const std::string& name = scalar.settings().name;
  if (const double number = dt * diffusion_rate(scalar); exceeds(number, most_diffusion)) {
    return fmt::format("scalar {} has a diffusion number of {:.3g}, and the limit is {}", name,
                       number, most_diffusion);
  }
  if (!scalar.started()) return "";
  if (exceeds(dt * bounds.speed, longest_travel)) return outruns_halo(dt * bounds.speed);
  if (exceeds(dt * bounds.frequency, most_turn)) {
    return fmt::format("the fastest wave would turn by {:.3g} radians, and the limit is {}",
                       dt * bounds.frequency, most_turn);
  }
  if (exceeds(dt * bounds.rate, most_reaction)) {
    return fmt::format(
        "the rate of scalar {}'s reactions times the step is {:.3g}, and the limit is {}", name,
        dt * bounds.rate, most_reaction);
  }
  return "";
}

std::string limit_passed(const ShiftBounds& shifts) {
  if (exceeds(shifts.travel, longest_travel)) return outruns_halo(shifts.travel);
  for (int axis = 0; axis < 3; ++axis) {
    if (shifts.least_stretch.at(axis) >= 1 / most_stretch &&
        shifts.most_stretch.at(axis) <= most_stretch && shifts.shift.at(axis) <= longest_shift) {
      continue;
    }
    return "the deformation is so large that the map of the departure points folds";
  }
  return "";
}

std::string limit_passed(const Scalar& scalar, const ShiftBounds& shifts, double dt) {
  for (int axis = 0; axis < 3; ++axis) {
    const double stretch = shifts.most_stretch.at(axis);
    const double number = diffusion_number(scalar, axis, dt) * (1 + stretch * stretch) / 2;
    if (!exceeds(number, most_stretched_diffusion)) continue;
    return fmt::format(
        "scalar {} has a diffusion number of {:.3g} where the flow stretches it, and the limit is "
        "{}",
        scalar.settings().name, number, most_stretched_diffusion);
  }
  return "";
}

// A fifth is taken off, so that the stretched diffusion number is within its limit too, and the
// flow has some room to speed up.
double safe_fixed_step(const Scalar& scalar, const StepBounds& bounds, Index substeps) {
  StepBounds usual = bounds;
  usual.deformation = default_deformation;
  usual.waiting = 0;
  return 0.8 * std::min(longest_long_step(scalar, usual),
                        double(substeps) * default_substep_cfl / bounds.speed);
}

}  // namespace batchelor
