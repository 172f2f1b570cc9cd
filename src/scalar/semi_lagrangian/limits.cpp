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

double diffusion_rate(const Scalar& scalar) {
  return std::max({diffusion_number(scalar, 0, 1), diffusion_number(scalar, 1, 1),
                   diffusion_number(scalar, 2, 1)});
}

}  // namespace

// The deck's deformation bounds the strain of a step. It also bounds the angle by which a step
// turns a wave and how far it takes a reaction, since strain bounds nothing in a fluid at rest.
void limit_long_step(const Scalar& scalar, StepSurvey& survey) {
  const std::string& name = scalar.settings().name;
  const double deformation = survey.control.deformation;
  const Rate reactions = survey.reaction_rates.at(scalar.number());
  const double waiting = survey.waiting.at(scalar.number());
  const double by_diffusion = most_diffusion / diffusion_rate(scalar);
  survey.of_step.insert(
      survey.of_step.end(),
      {{"the deformation", deformation / survey.gradient},
       {"the distance that the fluid travels", usual_travel / survey.speed, no_limit,
        waiting > 0 ? no_limit : longest_travel / survey.speed},
       {cause::waves, deformation / survey.frequency.most, no_limit,
        most_turn / survey.frequency.most},
       {cause::diffusion(name), std::max(by_diffusion, waiting), no_limit, by_diffusion},
       {cause::reactions(name),
        std::max(std::min(deformation, most_reaction / 2) / reactions.most, waiting), no_limit,
        most_reaction / reactions.most}});
}

std::string limit_passed(const ShiftBounds& shifts) {
  if (exceeds(shifts.travel, longest_travel)) {
    return fmt::format(
        "the fluid would travel {:.3g} cells of the flow's grid, and the halo allows {}",
        shifts.travel, longest_travel);
  }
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

}  // namespace batchelor
