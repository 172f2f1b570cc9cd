#include "batchelor/simulation/audit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace batchelor {
namespace {

// The tolerance is shared among at least this many substeps. In a longer run each has 1 / n of it,
// so the whole error grows only as the logarithm of their number n.
constexpr double least_sharers = 1000;
// A wary substep is this share of the longest stable one. It turns the fastest wave by 0.8 radians,
// which takes a thousandth of its energy.
constexpr double wary_share = 0.24;
// No real error needs a substep shorter than this share of a wary one. Noise could ask for it.
constexpr double least_share = 1.0 / 16;
// The share of a content's size that is remembered from one substep to the next.
constexpr double memory = 0.9;

double wary_substep(const StepSurvey& survey) {
  const double stable = least_of(survey.of_substep, &StepLimit::stable).stable;
  return survey.control.leniency(6) * std::min(wary_share * stable, 1 / survey.exact_decay);
}

double content_of(const Reading& reading) {
  const auto [value, round_off] = reading.content;
  return value > round_off ? value : std::max(value, reading.uniform_content);
}

}  // namespace

StepAudit::StepAudit(const std::vector<ScalarSettings>& scalars)
    : accounts_{{"/restart", "energy", "the error in the energy of the flow"}} {
  for (const ScalarSettings& scalar : scalars) {
    for (const std::string name : {"variance", "mean"}) {
      accounts_.push_back({"/restart/scalars/" + scalar.name, name,
                           "the error in the " + name + " of scalar " + scalar.name});
    }
  }
}

void StepAudit::open(std::size_t number, const Reading& reading, const Clock& clock) {
  Account& account = accounts_.at(number);
  if (std::exchange(account.is_open, true)) return;
  account.substeps = account.first_substeps = double(clock.all_substeps());
  account.time = clock.time();
  account.error = reading.error;
  account.mean = reading.mean;
  account.dissipated = reading.dissipated;
  account.size = account.peak = account.trough = content_of(reading);
}

// The error may be the tolerance's share of what has been dissipated, or of what has been added to
// the quantity, since it then stays that share of the whole. Otherwise it adds up over the run.
StepAudit::Verdict StepAudit::judge(std::size_t number, const Reading& reading, const Clock& clock,
                                    const StepControl& control) {
  Account& account = accounts_.at(number);
  const auto change_in = [](double& last, double now) { return now - std::exchange(last, now); };
  const double substeps = change_in(account.substeps, double(clock.all_substeps()));
  const double dt = change_in(account.time, clock.time()) / substeps;
  const double dissipated = std::max(0.0, change_in(account.dissipated, reading.dissipated));
  const double residual = change_in(account.error, reading.error);
  const double content = content_of(reading);
  const double noise = substeps * reading.noise +
                       reading.noise_per_rise * std::abs(change_in(account.mean, reading.mean));
  const double error =
      content <= reading.content.round_off ? 0 : std::max(0.0, std::abs(residual) - noise);
  const double added = std::max(0.0, content - account.peak);
  const double fallen = std::max(0.0, account.trough - content);
  account.size = std::max(content, account.size * std::pow(memory, substeps));

  const double sharers = std::max(least_sharers, account.substeps - account.first_substeps);
  const double allowed =
      control.tolerance * std::max({dissipated, added, account.size * substeps / sharers});
  // The error of a substep falls at least as the fifth power of its length.
  const double needed = error > 0 ? std::pow(error / allowed, 0.2) / dt : 0;
  // Substeps come in pairs, so they must more than double for a long step to go from four to two.
  const double growth = error == 0 ? 4 : clock.substeps() > 1 ? 3 : 2;
  account.rate = std::max(needed, std::min(account.rate, 1 / (growth * dt)));

  const Verdict verdict{.is_outgrown = added > (1 - memory) * content,
                        .longest_substep = 1 / account.rate};
  if (added > 0) account.drift *= account.peak / content;
  account.peak += added;
  account.trough = added > 0 ? content : account.trough - fallen;
  if (account.size == 0) return verdict;
  const double drift = account.drift + std::copysign(error, residual) / account.size;
  const double forgiven =
      most_error_of_fixed_step * std::max({dissipated, fallen, added}) / account.size;
  account.drift = std::copysign(std::max(0.0, std::abs(drift) - forgiven), drift);
  return {std::abs(account.drift), verdict.is_outgrown, verdict.longest_substep};
}

void StepAudit::finish_step(const StepSurvey& survey, const Clock& clock) {
  if (!std::exchange(is_wary_, clock.reached(survey.next_event.time))) return;
  for (Account& account : accounts_) {
    if (account.is_open) account.rate = std::max(account.rate, 1 / wary_substep(survey));
  }
}

void StepAudit::limit_step(StepSurvey& survey) const {
  const double wary = wary_substep(survey);
  const double shortest = least_share * std::min(wary, least_of(survey.limits(1)).adaptive());
  if (is_wary_) {
    const std::string cause = "a start or a switch";
    survey.of_substep.push_back({cause, wary});
    survey.of_step.push_back({cause, 2 * survey.control.leniency(6) / survey.exact_decay});
  }
  for (const Account& account : accounts_) {
    if (account.rate == 0) continue;
    survey.of_substep.push_back(
        {account.cause, std::max(on_ladder(1 / account.rate), shortest < no_limit ? shortest : 0)});
  }
}

template <class Visit>
void StepAudit::for_each_number(Account& account, const Visit& visit) {
  const auto named = [&](const char* name, double& number) {
    visit(account.name + "_audit_" + name, number);
  };
  named("substeps", account.substeps);
  named("time", account.time);
  named("error", account.error);
  named("mean", account.mean);
  named("dissipated", account.dissipated);
  named("first_substeps", account.first_substeps);
  named("size", account.size);
  named("rate", account.rate);
  named("peak", account.peak);
  named("trough", account.trough);
  named("drift", account.drift);
}

void StepAudit::save(ArchiveWriter& archive) {
  if (is_wary_) archive.write_integer("/restart", "follows_event", 1);
  for (Account& account : accounts_) {
    if (!account.is_open) continue;
    for_each_number(account, [&](const std::string& name, double number) {
      archive.write_real(account.group, name, number);
    });
  }
}

void StepAudit::restore(ArchiveReader& archive, bool keeps_books) {
  is_wary_ = archive.has_attribute("/restart", "follows_event");
  for (Account& account : accounts_) {
    if (!archive.has_attribute(account.group, account.name + "_audit_rate")) continue;
    for_each_number(account, [&](const std::string& name, double& number) {
      number = archive.read_real(account.group, name);
    });
    account.is_open = keeps_books;
  }
}

}  // namespace batchelor
