// What the ranks agree on before a step: that the solution is finite, and how long the step is.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/simulation.hpp"
#include "substeps.hpp"

namespace batchelor {
namespace {

// A run can stop or write output only between steps, so a step is kept to this many substeps.
constexpr Index most_adaptive_substeps = 128;
// No scheme lets the fluid cross more cells of the flow's grid than this in an adaptive step.
constexpr double most_cells_in_step = 3;
// The searches for a limit need a finite time to begin from, even in a run with no end.
constexpr double longest_horizon = 1e30;

}  // namespace

// One reduction finds both the speed and any scalar that is no longer finite. It waits only for the
// flow, which runs ahead of the scalars, so news of a failed scalar may come a step late. After any
// failure the ranks therefore wait for the scalars and reduce again, to name the earliest.
double Simulation::speed() {
  if (flow_.site().precision == Precision::fp32)
    flow_.fit_into_floats(flow_summary(), clock_.time());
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

const FlowSummary& Simulation::flow_summary() {
  if (!flow_summary_) flow_summary_ = flow_.summarise();
  return *flow_summary_;
}

// The events come first, since they tell the other parts how far ahead they must look.
StepSurvey Simulation::survey_fields(double end) {
  const StepControl& control = settings_.stepping;
  StepSurvey survey{.control = control,
                    .takes_long_steps = settings_.takes_long_steps(),
                    .steps_taken = clock_.step(),
                    .time = clock_.time(),
                    .end = end,
                    .follows_event = audit_.is_wary(),
                    .speed = speed(),
                    .rms_velocity = std::sqrt(2 * flow_summary().energy / 3),
                    .rms_gradient = std::sqrt(2 * flow_summary().enstrophy),
                    .sweeping = flow_summary().sweeping};
  survey.horizon =
      clock_
          .next_step(control.dt.value_or(std::min(
                         {control.max_dt, most_cells_in_step / survey.speed, longest_horizon})),
                     end)
          .dt;
  survey.reaction_rates.resize(scalars_.size());
  for (const Scalar& scalar : scalars_) {
    survey.started.push_back(scalar.started());
    if (!scalar.started())
      survey.end_by("the start of scalar " + scalar.settings().name, scalar.settings().start_time);
  }
  for (const auto& coupling : couplings_) coupling->find_events(survey);
  particles_->find_events(survey);

  for (const auto& [kind, scheme] : schemes_) scheme->measure(survey);
  for (const auto& coupling : couplings_) coupling->add_constant_rates(survey, clock_.time());
  for (const auto& coupling : couplings_) coupling->limit_step(survey);
  particles_->limit_step(survey);
  flow_.limit_step(flow_summary(), survey);
  add_limits_of_equations(survey);
  audit_.limit_step(survey);
  return survey;
}

StepSurvey Simulation::expected_survey(StepSurvey flow, double time) const {
  StepSurvey survey = std::move(flow);
  survey.control = settings_.stepping;
  survey.takes_long_steps = settings_.takes_long_steps();
  survey.reaction_rates.resize(scalars_.size());
  for (const Scalar& scalar : scalars_)
    survey.started.push_back(scalar.settings().start_time <= time);
  for (const auto& coupling : couplings_) coupling->add_constant_rates(survey, time);
  survey.frequency.most = survey.frequency.least;
  for (Rate& rate : survey.reaction_rates) rate.most = rate.least;
  add_limits_of_equations(survey);
  return survey;
}

// Turns the survey's rates into the limits of the flow and of the schemes.
void Simulation::add_limits_of_equations(StepSurvey& survey) const {
  flow_.limit_substep(survey);
  for (const auto& [kind, scheme] : schemes_) scheme->limit_step(survey);
  survey.of_step.push_back({"time.max_dt", survey.control.max_dt});
}

Step Simulation::adaptive_step(const StepSurvey& survey, std::span<const Schedule> outputs) const {
  const StepLimit least =
      least_of(survey.limits(survey.takes_long_steps ? most_adaptive_substeps : 1));
  Step step = clock_.next_step(least.adaptive(), no_limit);
  step.cause = least.cause;
  const StepLimit substep = least_of(survey.of_substep);
  if (survey.takes_long_steps) {
    const double dt = cheapest_long_step(settings_, survey.started, step.dt, substep.adaptive());
    if (dt < step.dt) step.cause = substep.cause;
    step.dt = dt;
  }
  const auto end_by = [&](const std::string& cause, double time) {
    const double dt = clock_.next_step(step.dt, time).dt;
    if (dt < step.dt) step.cause = cause;
    step.dt = dt;
  };
  end_by("time.end", survey.end);
  end_by(survey.next_event.cause, survey.next_event.time);
  // Output must not change a turbulent run, so it ends a step only if some of it would be lost.
  for (const auto& [key, interval, first_time] : outputs) {
    const double passed = Clock::multiples(interval, step.time);
    if (clock_.reached(first_time) &&
        Clock::multiples(interval, step.time + step.dt) > passed + 1) {
      end_by(key, (passed + 1) * interval);
    }
  }
  if (survey.takes_long_steps) step.substeps = substeps_for(step.dt, substep.adaptive());
  return step;
}

// The advice has a fifth taken off, which leaves the flow some room to speed up.
Step Simulation::fixed_step(const StepSurvey& survey) const {
  Step step = clock_.next_step(settings_.stepping.dt.value(), survey.end);
  step.is_fixed = true;
  step.cause = "time.dt";
  step.substeps = survey.fixed_substeps();
  step.sound_dt = 0.8 * least_of(survey.limits(step.substeps)).adaptive();
  return step;
}

Step Simulation::expected_step(const StepSurvey& flow, double time) const {
  return adaptive_step(expected_survey(flow, time), {});
}

void Simulation::plan_step(double end, std::span<const Schedule> outputs) {
  survey_ = survey_fields(end);
  step_ = settings_.stepping.dt ? fixed_step(survey_) : adaptive_step(survey_, outputs);
  step_.deformation = step_.dt * survey_.gradient;
  step_.end_of_run = end;
  step_.tolerance = settings_.stepping.tolerance;
  const std::string fault = step_.is_fixed ? fault_of_fixed_step(step_, last_limits()) : "";
  if (!fault.empty()) throw SharedError(fmt::format("at step {}, {}", clock_.step(), fault));
}

void Simulation::check_next_step(double end) {
  if (!settings_.stepping.dt) return;
  const StepSurvey survey = survey_fields(end);
  const Step step = fixed_step(survey);
  const std::string fault = fault_of_fixed_step(step, survey.limits(step.substeps));
  if (!fault.empty()) throw InputError("time.dt", fault + note_on_fixed_step());
}

std::string Simulation::note_on_fixed_step() const {
  for (const ScalarSettings& scalar : settings_.scalars) {
    if (!settings_.stepping.dt || !scalar.adaptation || scalar.refine == scalar.adaptation->lowest)
      continue;
    return fmt::format(
        ". The grid of scalar {} has adapted to refine {}, but the fixed step has not changed with "
        "it",
        scalar.name, scalar.refine);
  }
  return "";
}

std::string fault_of_fixed_step(const Step& step, const std::vector<StepLimit>& limits) {
  const StepLimit least = least_of(limits, &StepLimit::hard);
  if (!exceeds(step.dt, least.hard)) return "";
  return fmt::format("a step of {} is too long, because the limit for {} is {:.3g}. {}", step.dt,
                     least.cause, least.hard, advise_step(step.sound_dt));
}

}  // namespace batchelor
