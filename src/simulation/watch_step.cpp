// What a simulation reads from its budgets after a step: whether each field is still stable, and
// how large the step's error is.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {
namespace {

// Reading a scalar takes a pass over it, and a wait. So while advection alone sets the step, as it
// does in turbulence, the budgets are read only this often.
constexpr Index steps_between_readings = 8;

}  // namespace

// Returns the readings of the fields that the stages advance, each with its account in the audit.
std::vector<std::pair<std::size_t, Reading>> Simulation::read_budgets() {
  ledger_->book_previous_substep();
  const double pushed = survey_.largest_force * clock_.time();
  std::vector readings{std::pair(StepAudit::energy, ledger_->read_flow(flow_summary(), pushed))};
  for (const Scalar& scalar : scalars_) {
    if (!scalar.started() || scalar.settings().takes_long_steps()) continue;
    const Reading variance = ledger_->read(scalar);
    readings.emplace_back(StepAudit::variance_of(scalar.number()), variance);
    if (scalar.sources().names().empty()) continue;
    readings.emplace_back(StepAudit::mean_of(scalar.number()),
                          ledger_->read_mean(scalar, variance));
  }
  return readings;
}

void Simulation::open_accounts() {
  if (!std::exchange(has_new_fields_, false)) return;
  for (const auto& [account, reading] : read_budgets()) {
    watch_.reset(reading);
    audit_.open(account, reading, clock_);
  }
  for (const Scalar& scalar : scalars_) {
    const bool is_new = scalar.started() && !ledger_->scalar(scalar.number()).after_passes;
    if (is_new && scalar.settings().takes_long_steps()) watch_.reset(ledger_->read(scalar));
  }
}

void Simulation::watch_step() {
  audit_.finish_step(survey_, clock_);
  if (RunawayWatch::is_needed(scalars_))
    runaway_.look(flow_, flow_summary(), scalars_, *ledger_, clock_.time());
  if (runaway_.has_run_away()) throw SharedError(runaway());
  watch_long_step_scalars();
  const std::vector<StepLimit> limits = last_limits();
  const auto is_routine = [&](const StepLimit& limit) {
    return limit.cause == cause::advection ? !exceeds(step_.dt, limit.stable)
                                           : step_.dt < 0.99 * limit.adaptive();
  };
  const bool is_due = clock_.step() % steps_between_readings == 0 ||
                      !std::ranges::all_of(limits, is_routine) ||
                      (step_.cause != cause::advection && !step_.is_fixed);
  const bool is_last = clock_.reached(survey_.end);
  if (!is_due && !is_last) return;

  const auto readings = read_budgets();
  const auto is_finite = [](const auto& each) { return std::isfinite(each.second.content.value); };
  if (!std::ranges::all_of(readings, is_finite))
    synchronise();  // which names the field and the step
  const bool is_risky = exceeds(step_.dt, least_of(limits, &StepLimit::stable).stable);
  // The end of a run must leave no trace, since the run may be resumed with a later one.
  std::optional<StepAudit> trial;
  StepAudit& audit = is_due ? audit_ : trial.emplace(audit_);
  for (const auto& [account, reading] : readings) {
    // Within the limits of stability, a gain with no source is only the error of a source's onset.
    if (!is_risky) watch_.reset(reading);
    if (is_risky && !reading.terms.empty()) require_stable(reading);
    const StepAudit::Verdict verdict = audit.judge(account, reading, clock_, settings_.stepping);
    const bool is_wrong =
        verdict.error > most_error_of_fixed_step && (is_last || !verdict.is_outgrown);
    if (!step_.is_fixed || !is_wrong) continue;
    throw SharedError(
        fmt::format("by step {}, the fixed step of {:.6g} has made an error of {} in {}. {}",
                    clock_.step(), *settings_.stepping.dt,
                    verdict.error < 1 ? fmt::format("{:.0f}%", 100 * verdict.error) : "over 100%",
                    reading.quantity,
                    advise_step(std::min({step_.sound_dt, step_.dt / 2,
                                          double(step_.substeps) * verdict.longest_substep}))));
  }
}

// Their passes measure them anyway, so they are watched as soon as each step's sums are in.
void Simulation::watch_long_step_scalars() {
  for (const Scalar& scalar : scalars_) {
    if (ledger_->scalar(scalar.number()).after_passes) require_stable(ledger_->read(scalar));
  }
}

void Simulation::require_stable(const Reading& reading) {
  const std::string fault = watch_.fault(reading);
  if (fault.empty()) return;
  if (reading.is_damped_by_scheme) {
    throw SharedError(fmt::format(
        "by step {}, {}. Long steps keep the variance only while the grids resolve both the flow "
        "and the scalar, so this one needs more diffusion, finer grids or "
        "scheme = \"runge-kutta\"",
        clock_.step(), fault));
  }
  throw SharedError(fmt::format(
      "the run became unstable at step {}: {}. The fixed step of {:.6g} is too long, and a finer "
      "grid would make that worse. {}",
      clock_.step(), fault, step_.dt, advise_step(std::min(step_.sound_dt, step_.dt / 2))));
}

}  // namespace batchelor
