#include "batchelor/scalar/semi_lagrangian/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "batchelor/scalar/semi_lagrangian/passes.hpp"
#include "batchelor/scalar/slab_derivatives.hpp"

namespace batchelor {
namespace {

// An adaptive step aims at this travel, in cells, which leaves the flow room to speed up.
constexpr double usual_travel = 3;

// A pass is stable up to these values of a = kappa dt / h^2, and of a (1 + J^2) / 2.
constexpr double most_diffusion = 0.15;
constexpr double most_stretched_diffusion = 0.24;

// A fixed step in which the variance's own waves decay by more e-folds errs by several per cent.
constexpr double most_fixed_decay = 0.75;

// The trajectories see the velocity at three moments, which cannot follow a wave that turns by more
// radians than this, or a flow that decays by more e-folds.
constexpr double most_turn = 3;

// In turbulence at R_lambda 38 the largest gradient is seldom less than this many times the r.m.s.
// gradient. A weaker flow has milder extremes, and is given the step that this ratio would allow.
constexpr double least_gradient_ratio = 2.4;

// However fast two scalars react, the rate is set by how they mix. But the zone in which they
// overlap is left too thin by the half step that follows the passes. So beyond this many e-folds in
// a step, the step is shortened, down to a share of its length that keeps the error under 1% at any
// rate.
constexpr double most_split_reaction = 3;
constexpr double least_share_for_reactions = 0.55;

double step_by_strain(const StepSurvey& survey) {
  return survey.control.deformation /
         std::max(survey.gradient, least_gradient_ratio * survey.rms_gradient);
}

// In cells of the flow's grid. Tiles have no such limit.
double farthest_shift(const Scalar& scalar) {
  if (scalar.tiles() != nullptr) return no_limit;
  return longest_shift_in_points / double(scalar.settings().refine);
}

double diffusion_rate(const Scalar& scalar) {
  return std::max({diffusion_number(scalar, 0, 1), diffusion_number(scalar, 1, 1),
                   diffusion_number(scalar, 2, 1)});
}

}  // namespace

void limit_by_flow(StepSurvey& survey) {
  const double deformation = survey.control.deformation;
  survey.of_step.insert(survey.of_step.end(),
                        {{cause::deformation, deformation / survey.gradient},
                         {cause::travel, usual_travel / survey.speed},
                         {cause::waves, deformation / survey.frequency.most}});
}

// Strain bounds nothing in a fluid that is nearly at rest. So the deck's deformation also bounds
// each way in which the velocity can change during a step.
void limit_by_scalar(const Scalar& scalar, double decay_rate, StepSurvey& survey) {
  const double deformation = survey.control.deformation;
  const double without_reactions =
      std::min(step_by_strain(survey), most_diffusion / diffusion_rate(scalar));
  const double with_reactions = std::max(most_split_reaction * survey.control.leniency(2) /
                                             survey.reaction_rates.at(scalar.number()).most,
                                         least_share_for_reactions * without_reactions);
  survey.of_step.insert(
      survey.of_step.end(),
      {{cause::reactions(scalar.settings().name), with_reactions},
       {"the Kolmogorov time", deformation / (least_gradient_ratio * survey.rms_gradient)},
       {cause::drag, 2 * deformation / survey.drag, no_limit, most_turn / survey.drag},
       {cause::sweeping, 3 * deformation / survey.sweeping, no_limit,
        1.5 * most_turn / survey.sweeping},
       {cause::travel, usual_travel / longest_travel * farthest_shift(scalar) / survey.speed,
        no_limit, std::min(longest_travel, farthest_shift(scalar)) / survey.speed},
       {.cause = cause::waves, .hard = most_turn / survey.frequency.most},
       {.cause = cause::diffusion(scalar.settings().name),
        .accurate = most_decay(scalar, survey.control) / decay_rate,
        .hard = std::min(most_diffusion / diffusion_rate(scalar), most_fixed_decay / decay_rate)}});
}

double step_if_diffusive(const Scalar& scalar, const StepSurvey& survey) {
  constexpr double least_diffusion = 0.1;
  const double dt = survey.control.dt.value_or(step_by_strain(survey));
  return dt * diffusion_rate(scalar) > least_diffusion
             ? std::min(dt, most_diffusion / diffusion_rate(scalar))
             : 0;
}

// A source that has just begun is taken to feed waves that are four points long.
double decay_rate_of(const Scalar& scalar, const Derivatives& derivatives,
                     const StepSurvey& survey) {
  const double mean = scalar.mean();
  const double sink = read_gradient(scalar, derivatives.workspace(), mean).all.sink;
  const double variance = scalar.variance_near(mean)[0];
  const double rate = variance > std::pow(1000 * scalar.round_off(mean, variance), 2)
                          ? scalar.diffusivity() * sink / variance
                          : 0;
  const std::optional<Formula>& source = scalar.settings().source;
  const bool is_new =
      survey.follows_event && !survey.control.dt && source && source->reads(Operation::coordinate);
  const double of_new = is_new ? std::pow(two_pi / 4, 2) * diffusion_rate(scalar) : 0;
  return 1 / on_ladder(1 / std::max(rate, of_new));
}

// A source that varies in space keeps renewing the gradients that diffusion damps. If the rate also
// depends on the scalars and is stiff, splitting it from the diffusion errs at first order.
double most_decay(const Scalar& scalar, const StepControl& control) {
  const std::optional<Formula>& source = scalar.settings().source;
  const bool is_split = source && source->reads(Operation::coordinate) &&
                        (source->reads(Operation::scalar) || scalar.sources().reactions);
  return (is_split ? 0.015 : 0.1) * control.leniency(2);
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
    if (shifts.shift.at(axis) > farthest_shift(scalar)) {
      return fmt::format("scalar {} would move by over {} points of its grid in one pass",
                         scalar.settings().name, longest_shift_in_points);
    }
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
