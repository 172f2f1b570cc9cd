// The semi-Lagrangian scheme's account of the mean that each scalar should have. It is carried from
// step to step, so that the round-off of each does not add up.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "batchelor/scalar/semi_lagrangian/scheme.hpp"

namespace batchelor {
namespace {

// The nearest mean that the bounds can hold. Sources and reactions that have just `added` so much
// may take it beyond them by their own error, but no further.
double within_bounds(const Scalar& scalar, double mean, double added) {
  const auto [lower, upper] = scalar.settings().bounds;
  const double held = std::clamp(mean, lower, upper);
  if (std::abs(mean - held) <=
      default_tolerance * std::abs(added) + 100 * scalar.round_off(held, 0))
    return held;
  throw SharedError(fmt::format(
      "scalar {} cannot keep both its mass and its {} of {}, because its sources or reactions take "
      "its mean to {:.6g}. Widen or remove the bound",
      scalar.settings().name, mean > held ? "upper_bound" : "lower_bound", held, mean));
}

}  // namespace

// The guard of a front judges the grid by its ripples, which the bounds are about to remove.
void SemiLagrangianScheme::begin_to_keep_mass(Member& member) {
  Scalar& scalar = *member.scalar;
  if (scalar.sources().is_guarded && scalar.settings().bounds.exist()) {
    const auto [lowest, highest] = scalar.extremes();
    const auto [lower, upper] = scalar.settings().bounds;
    scalar.sources().clipped = {std::max(0.0, lower - lowest), std::max(0.0, highest - upper)};
  }
  member.keeper->begin();
}

// This comes before the second half of the reactions, so that they act on the right mass.
void SemiLagrangianScheme::keep_mass(Member& member, const Pending& part) {
  const Scalar& scalar = *member.scalar;
  const PassSums<double>& last = sums_.data()[member.first_sum + part.order.back()];
  std::array sums{last.phi + last.rest_of_phi, local_terms_.sum_before_second_half(scalar)};
  const MassKeeper::Survey survey = member.keeper->survey(sums);
  const double offset = offset_of_passes(scalar);
  const double held = offset + sums[0];  // the mean, less the array's base
  const double added = sums[1];
  if (!std::isfinite(held + added)) return;  // which is reported when the step is booked

  double& kept = member.kept_mean.value();
  kept += added;
  const double epsilon = epsilon_of(scalar.settings().precision);
  const double round_off =
      epsilon * (std::abs(offset) + std::abs(held)) + epsilon_of(Precision::fp64) * std::abs(kept);
  const auto missing = [&] { return (kept - scalar.base()) - held; };
  // If a reaction has taken most of a scalar, what it leaves is known better than what it took.
  const bool is_lost_in_round_off =
      std::abs(missing()) <= 32 * epsilon * std::abs(added) ||
      std::abs(missing()) > MassKeeper::most_share_of_weight * survey.weights[0] + 1000 * round_off;
  if (std::abs(added) > std::abs(held) && is_lost_in_round_off) kept -= missing();
  // A source or a reaction that moves a background rounds all of it alike. Beside a small cloud,
  // that would otherwise be taken for the cloud's own loss.
  const double of_background = 16 * epsilon * (std::abs(held) + std::abs(added));
  if (added != 0 && std::abs(missing()) <= of_background &&
      of_background > 1e-4 * survey.weights[0])
    kept -= missing();
  kept = within_bounds(scalar, kept, added);

  member.put_back = std::abs(missing()) > round_off ? missing() : 0;
  member.by_bounds = member.keeper->finish(survey, member.put_back, scalar.base() + held);
}

// Brings the kept mean to the end of the step, where the bounds must hold again.
void SemiLagrangianScheme::keep_mass_of_second_half(Member& member, double added) {
  const Scalar& scalar = *member.scalar;
  double& kept = member.kept_mean.value();
  kept += added;
  if (std::abs(added) > std::abs(kept - scalar.base())) kept = scalar.mean();
  kept = within_bounds(scalar, kept, added);
  member.by_bounds += keep_bounds(scalar);
}

double SemiLagrangianScheme::keep_bounds(const Scalar& scalar) {
  const ScalarBounds& bounds = scalar.settings().bounds;
  if (!bounds.exist()) return 0;
  const auto [lowest, highest] = scalar.extremes();
  if (lowest >= bounds.lower && highest <= bounds.upper) return 0;
  const double mean = scalar.mean();
  MassKeeper& keeper = *members_.at(scalar.number()).keeper;
  keeper.begin();
  site_.stream.synchronise();
  return keeper.finish(keeper.survey({}), 0, mean);
}

}  // namespace batchelor
