// The budgets of one scalar's mean and variance, as every scheme keeps them.
#pragma once

#include <optional>
#include <vector>

#include "batchelor/numerics/budget.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

struct ScalarBudgets {
  // The variance that has been lost since the budget was opened.
  struct Loss {
    double dissipated = 0;
    double unexplained = 0;
  };

  bool open = false;
  // If the series has no columns for them, a scheme may leave out the terms that it does not need.
  bool is_reported = true;
  Budget mean;
  Budget variance;
  // A scheme that damps the shortest waves keeps the losses after each of its last three steps
  // here, oldest first. Other schemes leave it empty.
  std::vector<Loss> recent_losses;
  // Where diffusion is integrated exactly, the variance's residual is mostly the error of the
  // budget itself. Such a scheme keeps here the residual of the modes that decay little in a step.
  std::optional<double> error_of_slow_modes;
  // A scheme that finds the variance in its own kernels leaves it here, as it books the terms.
  std::optional<Content> after_passes;
  // The work of the scalar's buoyancy along the paths of a long step, until that has been booked in
  // the budget of the energy.
  double work = 0;

  // Empty budgets, with terms for the mean gradient, advection, diffusion and the scalar's sources.
  static ScalarBudgets with_terms_of(const Scalar& scalar) {
    std::vector<std::string> mean{"gradient", "advection"};
    std::vector<std::string> variance{"gradient", "advection", "diffusion"};
    for (const std::string& name : scalar.sources().names()) {
      mean.push_back(name);
      variance.push_back(name);
    }
    return {.mean = Budget(mean), .variance = Budget(variance)};
  }

  // All the variance lost in the last two steps over what was dissipated in them, if that is known.
  // Two steps are taken because their errors in time partly cancel.
  std::optional<double> recent_loss_over_dissipation() const {
    if (recent_losses.empty()) return {};
    const double dissipated = recent_losses.back().dissipated - recent_losses.front().dissipated;
    if (dissipated <= 0) return {};
    return 1 + (recent_losses.back().unexplained - recent_losses.front().unexplained) / dissipated;
  }
};

// A finished substep, as a scheme needs it to keep its budgets.
struct FinishedSubstep {
  double dt = 0;
  const double* sums = nullptr;  // what the scheme left there, added up over the ranks
  std::array<Real3, stage_count> mean_velocity{};

  // dt times the rate at which the mean flow moves a scalar's mean along its mean gradient.
  double drift(const Scalar& scalar, const Stage& stage) const {
    const Real3& gradient = scalar.settings().mean_gradient;
    const auto [u, v, w] = mean_velocity.at(stage.number);
    return -dt * (gradient[0] * u + gradient[1] * v + gradient[2] * w);
  }
};

}  // namespace batchelor
