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
constexpr Index most_adaptive_substeps = 128;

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

StepSurvey Simulation::survey_fields() {
  StepSurvey survey{.control = settings_.stepping, .speed = speed()};
  survey.reaction_rates.resize(scalars_.size());
  for (const auto& scheme : schemes_) {
    survey.gradient = std::max(survey.gradient, scheme->velocity_gradient());
  }
  for (const Scalar& scalar : scalars_) {
    survey.waiting.push_back(scalar.started() ? 0 : scalar.settings().start_time - clock_.time());
  }
  for (const auto& coupling : couplings_) coupling->add_constant_rates(survey, clock_.time());
  for (const auto& coupling : couplings_) coupling->limit_step(survey);
  flow_.limit_step(survey);
  add_limits_of_equations(
      survey, [&](const Scalar& scalar) { return scalar.started() || !settings_.stepping.dt; });
  return survey;
}

StepSurvey Simulation::expected_survey(StepSurvey flow, double time) const {
  StepSurvey survey = std::move(flow);
  survey.control = settings_.stepping;
  survey.reaction_rates.resize(scalars_.size());
  for (const Scalar& scalar : scalars_)
    survey.waiting.push_back(scalar.settings().start_time > time ? no_limit : 0);
  for (const auto& coupling : couplings_) coupling->add_constant_rates(survey, time);
  survey.frequency.most = survey.frequency.least;
  for (Rate& rate : survey.reaction_rates) rate.most = rate.least;
  add_limits_of_equations(
      survey, [&](const Scalar& scalar) { return scalar.settings().start_time <= time; });
  return survey;
}

// Turns the survey's rates into the limits of the flow, and of each scalar that `counts`.
void Simulation::add_limits_of_equations(StepSurvey& survey,
                                         const std::function<bool(const Scalar&)>& counts) const {
  flow_.limit_substep(survey);
  for (const Scalar& scalar : scalars_) {
    if (scalar.settings().scheme == SchemeKind::spectral && counts(scalar) && !scalar.started() &&
        survey.waiting[scalar.number()] > 0)
      survey.of_step.push_back({"start", survey.waiting[scalar.number()]});
  }
  double dt = least_of(survey.of_substep).adaptive();
  if (!settings_.takes_long_steps()) dt = std::min(dt, least_of(survey.of_step).adaptive());
  if (const Rate waves = survey.frequency; waves.most > 0) {
    survey.of_substep.push_back({cause::waves, survey.control.cfl / waves.most,
                                 1 / (1 / dt + waves.most / runge_kutta_imaginary_limit),
                                 runge_kutta_imaginary_limit / waves.least});
  }
  for (const Scalar& scalar : scalars_) {
    if (counts(scalar)) batchelor::scheme_of(schemes_, scalar).limit_step(scalar, survey);
  }
}

// A long step needs the velocity at its middle, so its substeps are even in number.
Step Simulation::adaptive_step(const StepSurvey& survey, double end) const {
  const bool is_long = settings_.takes_long_steps();
  const StepLimit least = least_of(survey.limits(is_long ? most_adaptive_substeps : 1));
  Step step = clock_.next_step(least.adaptive(), end);
  step.cause = least.cause;
  if (!is_long) return step;
  const double substep = least_of(survey.of_substep).adaptive();
  step.substeps = 2 * Index(std::max(1.0, std::ceil(step.dt / (2 * substep) * (1 - 1e-12))));
  return step;
}

// The advice has a fifth taken off, which leaves the flow some room to speed up.
Step Simulation::fixed_step(const StepSurvey& survey, double end) const {
  Step step = clock_.next_step(settings_.stepping.dt.value(), end);
  step.is_fixed = true;
  step.cause = "time.dt";
  if (settings_.takes_long_steps()) step.substeps = settings_.stepping.substeps;
  step.sound_dt = 0.8 * least_of(survey.limits(step.substeps)).adaptive();
  return step;
}

Step Simulation::expected_step(const StepSurvey& flow, double time) const {
  return adaptive_step(expected_survey(flow, time), no_limit);
}

Step Simulation::plan_step(double end) {
  const StepSurvey survey = survey_fields();
  Step step = settings_.stepping.dt ? fixed_step(survey, end) : adaptive_step(survey, end);
  step.deformation = step.dt * survey.gradient;
  limits_ = survey.limits(step.substeps);
  const std::string fault = step.is_fixed ? fault_of_fixed_step(step, limits_) : "";
  if (!fault.empty()) throw SharedError(fmt::format("at step {}, {}", clock_.step(), fault));
  return step;
}

void Simulation::check_next_step(double end) {
  if (!settings_.stepping.dt) return;
  const StepSurvey survey = survey_fields();
  const Step step = fixed_step(survey, end);
  const std::string fault = fault_of_fixed_step(step, survey.limits(step.substeps));
  if (!fault.empty()) throw InputError("time.dt", fault);
}

std::string fault_of_fixed_step(const Step& step, const std::vector<StepLimit>& limits) {
  const StepLimit least = least_of(limits, &StepLimit::hard);
  if (!exceeds(step.dt, least.hard)) return "";
  return fmt::format("a step of {} is too long, because the limit for {} is {:.3g}. {}", step.dt,
                     least.cause, least.hard, advise_step(step.sound_dt));
}

}  // namespace batchelor
