#include "batchelor/simulation/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace batchelor {
namespace {

// The round-off in a budget's residual.
double noise_of(const Budget& budget, double content) {
  double size = content + std::abs(budget.opening);
  for (const double term : budget.terms) size += std::abs(term);
  return 4e-15 * size;
}

}  // namespace

Ledger::Ledger(const ScalarSite& site, Flow& flow, std::span<const Scalar> scalars,
               const Schemes& schemes, bool is_reported)
    : site_(site), flow_(flow), scalars_(scalars), schemes_(schemes), energy_(flow.budget_terms()) {
  for (const Scalar& scalar : scalars) {
    ScalarBudgets& budgets =
        scalar_budgets_.emplace_back(schemes.at(scalar.settings().scheme)->empty_budgets(scalar));
    budgets.is_reported = is_reported;
    Budget& variance = budgets.variance;
    if (!scalar.settings().adaptation) continue;
    variance.names.emplace_back("regridding");
    variance.terms.push_back(0);
  }
  Index size = flow.budget_sum_count();
  for (const auto& [kind, scheme] : schemes) {
    first_sums_[scheme.get()] = size;
    size += scheme->budget_sum_count();
  }
  Device& device = site.runtime.device();
  for (SubstepSums* substep : {&present_, &previous_}) {
    *substep = {{device, size, Memory::host}, device.make_event(), device.make_event()};
    site.stream.zero(substep->sums.data(), substep->sums.bytes());
  }
  site.stream.synchronise();
}

void Ledger::open_budgets() {
  if (!std::exchange(energy_open_, true)) energy_.opening = flow_.energy();
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    if (scalar_budgets_[i].open || !scalars_[i].started()) continue;
    catch_up();
    scalar_budgets_[i].open = true;
    scalar_budgets_[i].mean.opening = scalars_[i].mean();
    scalar_budgets_[i].variance.opening = scalars_[i].variance();
  }
}

void Ledger::finish_substep(double dt) {
  present_.dt = dt;
  flow_.site().stream.record(*present_.flow_done);
  // If no scheme leaves sums, the flow need not wait for the scalars.
  if (present_.sums.size() > flow_.budget_sum_count()) site_.stream.record(*present_.scalars_done);
  book_previous_substep();
  std::swap(present_, previous_);
}

void Ledger::book_regridding(const Scalar& scalar, double variance_gained) {
  ScalarBudgets& budgets = scalar_budgets_.at(scalar.number());
  if (budgets.open) budgets.variance.terms.back() += variance_gained;
}

void Ledger::catch_up() {
  book_previous_substep();
  for (const auto& [kind, scheme] : schemes_) scheme->book_step();
}

void Ledger::book_previous_substep() {
  const double dt = std::exchange(previous_.dt, 0);
  if (dt == 0) return;
  previous_.flow_done->synchronise();
  previous_.scalars_done->synchronise();
  const std::span sums(previous_.sums.data(), previous_.sums.size());
  site_.runtime.comm().all_reduce(sums, Combine::sum);

  flow_.book(sums.data(), dt, energy_);
  energy_by_rounding_ += flow_.energy_by_rounding(sums.data(), dt);
  for (const Scalar& scalar : scalars_) {
    ScalarBudgets& budgets = scalar_budgets_[scalar.number()];
    if (!budgets.open) continue;
    const Scheme& scheme = *schemes_.at(scalar.settings().scheme);
    scheme.book(scalar,
                {dt, sums.data() + first_sums_.at(&scheme), flow_.mean_velocities(sums.data())},
                budgets);
  }
  std::ranges::fill(sums, 0);
}

Reading Ledger::read_flow(const FlowSummary& flow, double pushed) const {
  // A force that the pressure balances leaves a flow of round-off.
  const double round_off = std::pow(1e-13 * pushed, 2);
  Reading reading{"the energy of the flow",
                  {flow.fluctuation_energy, round_off + 1e-20 * flow.energy},
                  energy_.terms};
  // A force that slows the mean flow hides that much of its work on the rest.
  reading.terms.push_back(flow.fluctuation_energy - flow.energy);
  reading.uniform_content = flow.energy;
  reading.error = energy_.residual(flow.energy) - energy_by_rounding_;
  reading.dissipated = energy_.dissipated();
  reading.noise =
      noise_of(energy_, flow.energy) + std::sqrt(flow.fluctuation_energy * round_off) / 50;
  if (flow_.site().precision == Precision::fp32) {
    // Floats leave more, of a force or of a wind. Their work is booked, and so is no noise.
    constexpr double epsilon = epsilon_of(Precision::fp32);
    reading.content.round_off += epsilon * epsilon * (flow.energy + 4 * pushed * pushed);
  }
  return reading;
}

Reading Ledger::read(const Scalar& scalar) const {
  const ScalarBudgets& budgets = scalar_budgets_.at(scalar.number());
  const bool is_fed = !scalar.sources().names().empty();
  Reading reading{.quantity = "the variance of scalar " + scalar.settings().name,
                  .terms = budgets.variance.terms,
                  .is_damped_by_scheme = scalar.settings().takes_long_steps(),
                  .is_constant = !is_fed && scalar.diffusivity() == 0 &&
                                 scalar.settings().mean_gradient == Real3{}};
  if (budgets.after_passes) {
    reading.content = *budgets.after_passes;
    return reading;
  }
  // The budget of the mean closes to round-off, unless the scheme damps.
  const double mean = reading.is_damped_by_scheme ? scalar.mean() : -budgets.mean.residual(0);
  const auto [variance, drift] = scalar.variance_near(mean);
  const double round_off = std::pow(100 * scalar.round_off(mean + drift, variance), 2);
  reading.content = {variance, round_off};
  reading.error = budgets.error_of_slow_modes.value_or(budgets.variance.residual(variance));
  reading.dissipated = budgets.variance.dissipated();
  reading.noise = noise_of(budgets.variance, variance) + std::sqrt(variance * round_off) / 50 +
                  round_off + 4 * drift * drift;
  reading.mean = mean;
  reading.noise_per_rise = 4 * std::abs(drift);
  // A source's term is the difference of two sums, each as large as the mean times the mean's
  // change.
  if (is_fed) reading.noise += 4 * scalar.round_off(mean, 0) * std::abs(mean - scalar.base());
  return reading;
}

Reading Ledger::read_mean(const Scalar& scalar, const Reading& variance) const {
  const Budget& budget = scalar_budgets_.at(scalar.number()).mean;
  const double mean = -budget.residual(0);
  // A temperature in kelvins is judged by how far it has moved, and not by its size.
  const double size = std::min(std::abs(mean), std::abs(mean - budget.opening));
  return {.quantity = "the mean of scalar " + scalar.settings().name,
          .content = {size * size + variance.content.value,
                      variance.content.round_off + std::pow(noise_of(budget, 0), 2)},
          .error = budget.residual_of_square,
          .noise = 1e-14 * std::abs(budget.residual_of_square)};
}

// Calls visit(group, name, number) for every number in the books of the flow and started scalars.
// A further `false` marks a number that is zero if a checkpoint lacks it.
template <class Visit>
void Ledger::for_each_entry(const Visit& visit) {
  const auto visit_budget = [&](const std::string& group, const std::string& name, Budget& budget) {
    visit(group, name + "_opening", budget.opening);
    for (std::size_t t = 0; t < budget.terms.size(); ++t) {
      visit(group, name + "_by_" + budget.names[t], budget.terms[t]);
    }
  };
  visit_budget("/restart", "energy", energy_);
  visit("/restart", "energy_of_rounding", energy_by_rounding_, false);
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    if (!scalar_budgets_[i].open) continue;
    const std::string group = "/restart/scalars/" + scalars_[i].settings().name;
    visit_budget(group, "mean", scalar_budgets_[i].mean);
    visit_budget(group, "variance", scalar_budgets_[i].variance);
    visit(group, "mean_square_residual", scalar_budgets_[i].mean.residual_of_square, false);
    if (auto& error = scalar_budgets_[i].error_of_slow_modes)
      visit(group, "slow_modes_residual", *error, false);
    for (std::size_t n = 0; n < scalar_budgets_[i].recent_losses.size(); ++n) {
      ScalarBudgets::Loss& loss = scalar_budgets_[i].recent_losses[n];
      visit(group, "recently_dissipated_" + std::to_string(n), loss.dissipated);
      visit(group, "recently_unexplained_" + std::to_string(n), loss.unexplained);
    }
  }
}

void Ledger::save(ArchiveWriter& archive) {
  if (archive.wants_values()) catch_up();
  for_each_entry([&](const std::string& group, const std::string& name, double number,
                     bool is_required = true) {
    if (is_required || number != 0) archive.write_real(group, name, number);
  });
}

void Ledger::restore(ArchiveReader& archive) {
  energy_open_ = true;
  for (std::size_t i = 0; i < scalars_.size(); ++i) scalar_budgets_[i].open = scalars_[i].started();
  for_each_entry([&](const std::string& group, const std::string& name, double& number,
                     bool is_required = true) {
    if (is_required || archive.has_attribute(group, name)) number = archive.read_real(group, name);
  });
}

}  // namespace batchelor
