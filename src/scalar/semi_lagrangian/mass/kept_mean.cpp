// The semi-Lagrangian scheme's account of the mean that each scalar should have.
#include <cmath>

#include "batchelor/scalar/semi_lagrangian/scheme.hpp"

namespace batchelor {

// The kept mean is carried from step to step, so that the round-off of each does not add up.
double SemiLagrangianScheme::keep_mass(const Scalar& scalar, double mean_of_phi, double added) {
  Member& member = members_.at(scalar.number());
  const MassKeeper::Survey survey = member.keeper->survey();
  const double offset = offset_of_passes(scalar);
  const double held = offset + mean_of_phi;  // the mean, less the array's base
  double& kept = *member.kept_mean;
  kept += added;
  double missing = (kept - scalar.base()) - held;
  const double size = std::abs(offset) + std::abs(held) + std::abs(added);
  if (std::abs(missing) <= epsilon_of(scalar.settings().precision) * size +
                               epsilon_of(Precision::fp64) * std::abs(kept)) {
    // The round-off of a reaction that takes most of a scalar must fade with what it leaves.
    if (std::abs(added) > std::abs(held)) kept -= missing;
    missing = 0;
  }
  const double phi_there = member.keeper->finish(survey, missing - survey.clipped,
                                                 scalar.base() + held + survey.clipped);
  return survey.clipped_squares - 2 * survey.clipped * phi_there;
}

void SemiLagrangianScheme::keep_bounds(const Scalar& scalar) {
  if (!scalar.settings().bounds.exist()) return;
  const double mean = scalar.mean();
  MassKeeper& keeper = *members_.at(scalar.number()).keeper;
  keeper.begin();
  site_.stream.synchronise();
  const MassKeeper::Survey survey = keeper.survey();
  keeper.finish(survey, -survey.clipped, mean + survey.clipped);
}

}  // namespace batchelor
