// What the semi-Lagrangian scheme reads from the sums of its passes: each scalar's variance,
// and the terms of its budgets.
#include <algorithm>
#include <cmath>
#include <limits>

#include "batchelor/scalar/semi_lagrangian/scheme.hpp"
#include "batchelor/scalar/tiles/fields.hpp"

namespace batchelor {
namespace {

// The variance that diffusion destroys in one pass, summed over the points. The slopes decay during
// the pass, at the rate at which one wave of their mean wavenumber would.
double dissipated(const PassSums<double>& sums, double diffusion) {
  if (sums.slope_squared <= 0) return 0;
  const double decay = 2 * diffusion * sums.curvature_squared / sums.slope_squared;
  return 2 * diffusion * sums.slope_squared * (decay > 0 ? -std::expm1(-decay) / decay : 1);
}

// Theta is rounded, and so are the sums of phi^2, from which the square of `cancelled` is taken.
double variance_of_round_off(const Scalar& scalar, double cancelled) {
  return with_precision(scalar.settings().precision, [&]<class T>(T /*zero*/) {
    const double epsilon = std::numeric_limits<T>::epsilon();
    return std::pow(
        100 * (scalar.round_off(scalar.rounded(scalar.offset()), 0) +
               std::sqrt(epsilon) * cancelled + std::sqrt(double(std::numeric_limits<T>::min()))),
        2);
  });
}

}  // namespace

// The columns are those of the Runge-Kutta scheme. Advection's are zero, so whatever the passes
// lose shows in the residuals.
ScalarBudgets SemiLagrangianScheme::empty_budgets(const Scalar& scalar) const {
  ScalarBudgets budgets = ScalarBudgets::with_terms_of(scalar);
  if (scalar.settings().bounds.exist()) {
    budgets.variance.names.emplace_back("bounds");
    budgets.variance.terms.push_back(0);
  }
  budgets.recent_losses.resize(3);
  return budgets;
}

void SemiLagrangianScheme::book(const Scalar& scalar, const FinishedSubstep& substep,
                                ScalarBudgets& budgets) const {
  BudgetIntegral mean(budgets.mean);
  for (const Stage& stage : carpenter_kennedy) {
    mean.advance(stage, std::array{substep.drift(scalar, stage)});
  }
}

void SemiLagrangianScheme::book_step() {
  backlog_.finish();
  if (!pending_) return;
  const Pending part = *std::exchange(pending_, std::nullopt);
  passes_done_->synchronise();
  site_.runtime.comm().all_reduce(
      {reinterpret_cast<double*>(sums_.data()), sums_.bytes() / sizeof(double)}, Combine::sum);
  local_terms_.gather_changes();
  for (const Scalar* scalar : part.scalars) book_scalar(*scalar, part);
  // A source has made fine all the tiles that it reaches, however faintly.
  for (const Scalar* scalar : part.scalars) {
    if (scalar->tiles() == nullptr || scalar->tile_field() != 0) continue;
    const std::vector<const Scalar*>& family = tiled_passes_.at(scalar->tiles()).scalars();
    if (std::ranges::any_of(family, &ScalarSettings::has_placed_source, &Scalar::settings))
      tiled::flatten(family);
  }
}

// The mean of a scalar's fluctuation times the shift, in points, of the last pass along an axis.
double SemiLagrangianScheme::covariance_with_shift(const Scalar& scalar, int axis) const {
  const auto points = double(scalar.grid().size());
  const PassSums<double>& sums = sums_.data()[members_.at(scalar.number()).first_sum + axis];
  return (sums.shift_times_phi - sums.shift * sums.midway_phi / points) / points;
}

void SemiLagrangianScheme::book_scalar(const Scalar& scalar, const Pending& part) {
  ScalarBudgets& budgets = part.budgets[scalar.number()];
  const auto points = double(scalar.grid().size());
  Member& member = members_.at(scalar.number());
  const PassSums<double>* passes = sums_.data() + member.first_sum;
  const PassSums<double>& first = passes[part.order.front()];
  const PassSums<double>& last = passes[part.order.back()];
  const double mean_before =
      (first.phi - rise_per_point(scalar, part.order.front()) * first.shift) / points;
  const double mean_after = (last.phi + last.rest_of_phi) / points;
  const std::array halves{local_terms_.changes(scalar, Half::first, mean_before),
                          local_terms_.changes(scalar, Half::second, mean_after + member.put_back)};
  double variance = last.phi_squared / points - mean_after * mean_after +
                    halves[1].by_reactions.variance + halves[1].by_source.variance;
  if (!std::isfinite(variance)) {
    const std::string fault = local_terms_.describe_fault();
    throw fault.empty() ? not_finite("scalar " + scalar.settings().name, part.step)
                        : SharedError(fault);
  }
  const auto book = [&](const std::string& term, const SplitChange& change) {
    budgets.mean.term(term) += change.mean;
    budgets.variance.term(term) += change.variance;
  };
  double production = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double covariance = covariance_with_shift(scalar, axis);
    production += 2 * rise_per_point(scalar, axis) * covariance;
    budgets.work -= scalar.settings().buoyancy.at(axis) * scalar.grid().spacing(axis) * covariance;
    budgets.variance.term("diffusion") -=
        dissipated(passes[axis], diffusion_number(scalar, axis, part.dt)) / points;
  }
  budgets.variance.term("gradient") += production;
  for (const LocalTerms::Changes& half : halves) {
    if (scalar.sources().reactions) book("reaction", half.by_reactions);
    if (scalar.settings().source) book("source", half.by_source);
  }
  for (std::size_t n = 0; n < scalar.sources().others.size(); ++n) {
    book(scalar.sources().others[n]->name(), local_terms_.change_by_impulse(scalar, n));
  }
  const double last_change = halves[1].by_reactions.mean + halves[1].by_source.mean;
  if (member.keeper && !scalar.rate_laws().empty()) keep_mass_of_second_half(member, last_change);
  variance += member.by_bounds;
  const double by_bounds =
      scalar.settings().bounds.exist() ? budgets.variance.term("bounds") += member.by_bounds : 0;
  const double cancelled =
      std::abs(mean_after) + std::abs(last_change) +
      std::sqrt(std::abs(halves[1].by_reactions.variance + halves[1].by_source.variance));
  budgets.after_passes = {variance, variance_of_round_off(scalar, cancelled)};
  budgets.recent_losses.erase(budgets.recent_losses.begin());
  budgets.recent_losses.push_back(
      {-budgets.variance.term("diffusion"), -budgets.variance.residual(variance) - by_bounds});
}

}  // namespace batchelor
