// The spectral scheme's arrays, its limits, its cost and its budgets.
#include "batchelor/scalar/spectral/scheme.hpp"

#include <algorithm>

#include "batchelor/flow/flow.hpp"

namespace batchelor {

SpectralScheme::SpectralScheme(std::span<Scalar* const> scalars, Flow& flow)
    : site_(scalars.front()->site()),
      flow_(flow.site()),
      advection_(flow.advection()),
      fft_(site_.runtime, flow_.pencils, 1, flow_.stream),
      pencil_(site_.runtime.device(), fft_.local_points()),
      to_pencils_(site_.runtime, site_.decomposition.blocks(),
                  flow_.pencils.everyones_points(site_.runtime.ranks()), {}, Traffic::flow),
      to_blocks_(site_.runtime, flow_.pencils.everyones_points(site_.runtime.ranks()),
                 site_.decomposition.blocks(), {}, Traffic::flow),
      blocks_free_(site_.runtime.device().make_event()),
      blocks_written_(site_.runtime.device().make_event()) {
  Device& device = site_.runtime.device();
  // The flow carries the scalars in this order, and leaves out those after the last to start.
  std::vector<Scalar*> by_start(scalars.begin(), scalars.end());
  std::ranges::stable_sort(by_start, {}, [](const Scalar* s) { return s->settings().start_time; });
  for (Scalar* scalar : by_start) {
    const Index sources = std::ssize(scalar->sources().names());
    Member& member = members_[scalar->number()] = {
        .scalar = scalar,
        .first_sum = sums_per_stage_,
        .modes = std::make_unique<ScalarModes>(*scalar, flow),
        .radiation = {device, scalar->settings().radiation ? fft_.local_modes() : Box{}},
        .block = {device, scalar->theta().box, Precision::fp64},
        .sweeper = std::make_unique<Sweeper>(site_.runtime, site_.decomposition, 1, Precision::fp64,
                                             site_.stream)};
    sums_per_stage_ += Index{sizeof(StageSums) / sizeof(double)} + 2 * sources;
    needs_values_ = needs_values_ || sources > 0;
    scalar->present_modes() = [this, &member]() -> View<const Complex> {
      if (!is_in_step_) to_modes(member);
      return member.modes->view();
    };
  }
}

std::vector<SpectralScheme::Member*> SpectralScheme::started() {
  std::vector<Member*> members;
  for (auto& [number, member] : members_) {
    if (member.scalar->started()) members.push_back(&member);
  }
  return members;
}

Loan<ScalarWorkspace> SpectralScheme::lend_workspace(const Scalar& scalar, const char* purpose) {
  Member& member = members_.at(scalar.number());
  return {member.lender, purpose, {member.block.view(), member.sweeper.get()}};
}

void SpectralScheme::adopt(Scalar& scalar) {
  Member& member = members_.at(scalar.number());
  const double before = scalar.variance();
  to_modes(member);
  to_blocks(std::array{&member});
  const double noise = 100 * scalar.round_off(scalar.mean(), before);
  if (before > noise * noise) scalar.truncated_share() = 1 - scalar.variance() / before;
}

// A term of the radiation damps a mode by less than its absorption, and by less than the
// wavenumber.
double SpectralScheme::fastest_decay(const Scalar& scalar) const {
  const double k = flow_.modes.largest_kh() * std::ranges::max(flow_.grid.per_spacing());
  double rate = scalar.diffusivity() * k * k;
  if (const std::optional<Radiation>& radiation = scalar.settings().radiation) {
    for (std::size_t n = 0; n < radiation->weights.size(); ++n) {
      rate += radiation->strength * radiation->weights[n] * std::min(radiation->absorption[n], k);
    }
  }
  return rate;
}

// The flow's own limit covers advection and waves, since the modes are the same.
void SpectralScheme::limit_step(StepSurvey& survey) const {
  for (const auto& [number, member] : members_) {
    if (!survey.started.at(number)) continue;
    if (member.scalar->settings().is_buoyant() || needs_values_)
      survey.add_exact_decay(fastest_decay(*member.scalar));
    const Rate reactions = survey.reaction_rates.at(number);
    if (reactions.most == 0) continue;
    const std::string of_reactions = cause::reactions(member.scalar->settings().name);
    survey.of_substep.push_back(
        shared_limit({{cause::advection, survey.speed / stable_cfl(flow_.modes.largest_kh())},
                      {cause::waves, survey.frequency.most / runge_kutta_imaginary_limit},
                      {of_reactions, reactions.most / runge_kutta_real_limit}}));
    survey.of_substep.push_back({.cause = of_reactions,
                                 .accurate = survey.control.most_reaction() / reactions.most,
                                 .hard = runge_kutta_real_limit / reactions.least});
  }
}

// A trip between the modes and the blocks is a transform of one component, and a copy.
Cost SpectralScheme::cost() const {
  Load trip_load = fft_.inverse_load();
  trip_load += to_blocks_.load();
  Cost cost = ScalarModes::cost_of(std::ssize(members_), advection_, fft_);
  for (const auto& [number, member] : members_) {
    const Index trips =
        (needs_values_ ? 1 : 0) + (member.scalar->sources().names().empty() ? 0 : 1);
    const double all_trips =
        double(trips) + (member.scalar->settings().is_buoyant() ? 3.0 : 2.0) / stage_count;
    cost += {.flow_transforms = all_trips, .flow_copies = all_trips};
    cost.flow += trip_load * trips;
  }
  return cost;
}

// Dealiased advection conserves the mean and the variance, so its terms stay zero.
ScalarBudgets SpectralScheme::empty_budgets(const Scalar& scalar) const {
  ScalarBudgets budgets = ScalarBudgets::with_terms_of(scalar);
  budgets.error_of_slow_modes = 0;
  if (scalar.settings().radiation) {
    budgets.variance.names.emplace_back("radiation");
    budgets.variance.terms.push_back(0);
  }
  return budgets;
}

// The sources sum over phi = theta - offset, whose mean is m. What is left of the rate's gain of
// variance, once theirs is taken away, is the mean gradient's.
void SpectralScheme::book(const Scalar& scalar, const FinishedSubstep& substep,
                          ScalarBudgets& budgets) const {
  BudgetIntegral mean(budgets.mean);
  BudgetIntegral variance(budgets.variance);
  const ScalarSettings& settings = scalar.settings();
  const double per_point = substep.dt / double(scalar.grid().size());
  double q_of_slow_modes = 0;
  const std::size_t sources = scalar.sources().names().size();
  for (const Stage& stage : carpenter_kennedy) {
    const auto* sums = reinterpret_cast<const StageSums*>(
        substep.sums + stage.number * sums_per_stage_ + members_.at(scalar.number()).first_sum);
    ScalarModes::ModeSums of_modes = sums->modes[0];
    of_modes.merge(sums->modes[1]);
    const auto [gain, diffusion, radiation, stiff_diffusion, stiff_radiation, slow_rate,
                slow_change] = of_modes.value;
    q_of_slow_modes = stage.a * q_of_slow_modes + slow_rate;
    *budgets.error_of_slow_modes += slow_change - stage.b * q_of_slow_modes;
    const double m = -budgets.mean.residual(sums->offset);

    std::vector of_mean{substep.drift(scalar, stage), 0.0};
    std::vector of_variance{gain, 0.0, -diffusion};
    for (std::size_t i = 0; i < sources; ++i) {
      const auto [rate, with_phi] = reinterpret_cast<const Sums<2>*>(sums + 1)[i].value;
      of_mean.push_back(rate * per_point);
      of_variance.push_back(2 * (with_phi - m * rate) * per_point);
      of_variance[0] -= of_variance.back();
    }
    if (settings.mean_gradient == Real3{}) of_variance[0] = 0;
    if (settings.radiation) of_variance.push_back(-radiation);
    mean.advance(stage, of_mean);
    variance.advance(stage, of_variance);
    budgets.variance.term("diffusion") -= stiff_diffusion;
    if (settings.radiation) budgets.variance.term("radiation") -= stiff_radiation;
  }
}

}  // namespace batchelor
