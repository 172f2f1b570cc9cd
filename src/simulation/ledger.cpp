#include "batchelor/simulation/ledger.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace batchelor {
namespace {

constexpr std::size_t stages = carpenter_kennedy.size();

FlowTally* flow_tallies(const Buffer<double>& sums) {
  return reinterpret_cast<FlowTally*>(sums.data());
}

ScalarTally* scalar_tallies(const Buffer<double>& sums, std::size_t scalar) {
  return reinterpret_cast<ScalarTally*>(flow_tallies(sums) + stages) + scalar * stages;
}

// Takes a budget's terms through a step, as two more registers of the Runge-Kutta scheme.
template <std::size_t Terms>
class StepIntegral {
 public:
  explicit StepIntegral(Budget<Terms>& budget) : budget_(budget) {}

  // `increments` are dt times the terms' rates.
  void advance(const Stage& stage, const std::array<double, Terms>& increments) {
    for (std::size_t i = 0; i < Terms; ++i) {
      q_[i] = stage.a * q_[i] + increments[i];
      budget_.terms[i] += stage.b * q_[i];
    }
  }

 private:
  Budget<Terms>& budget_;
  std::array<double, Terms> q_{};
};

// The sweeps tally phi = theta - theta_0, whose mean m is all that separates <phi^2> from the
// variance: d variance = 2 <phi d phi> - 2 m dm. Advection and diffusion leave <phi^2> and m
// alone, respectively. The spline's mean is the flow's.
void enter_scalar(const Scalar& scalar, const ScalarTally* tallies, const double* offsets,
                  const FlowTally* flow, double dt, ScalarBudgets& budgets) {
  StepIntegral mean(budgets.mean);
  StepIntegral variance(budgets.variance);
  const auto points = double(scalar.grid().size());
  for (std::size_t s = 0; s < stages; ++s) {
    const auto [diffusion, advection, production] = tallies[s].transport.value;
    const auto [reaction, phi_reaction] = tallies[s].reaction.value;
    const auto [power, dissipation, buoyancy, u, v, w] = flow[s].value;
    const Real3& gradient = scalar.settings().mean_gradient;
    const double source = -dt * (gradient[0] * u + gradient[1] * v + gradient[2] * w);
    const double m = -budgets.mean.residual(offsets[s]);
    mean.advance(carpenter_kennedy.at(s), {source, advection / points, reaction / points});
    variance.advance(carpenter_kennedy.at(s),
                     {2 * (production / points - m * source), -2 * m * advection / points,
                      2 * diffusion / points, 2 * (phi_reaction - m * reaction) / points, 0});
  }
}

}  // namespace

Ledger::Ledger(Runtime& runtime, Flow& flow, std::span<Scalar> scalars, const Reactions& reactions,
               Stream& scalar_stream)
    : courier_(runtime.courier()),
      flow_(flow),
      scalars_(scalars),
      scalar_stream_(scalar_stream),
      scalar_budgets_(scalars.size()) {
  bool passive = true;
  for (std::size_t i = 0; i < scalars.size(); ++i) {
    const bool inert = !reactions.involve(i);
    scalar_budgets_[i].mean.unused = {false, false, inert};
    scalar_budgets_[i].variance.unused = {false, false, false, inert,
                                          !scalars[i].settings().adaptation};
    passive = passive && !scalars[i].settings().is_buoyant();
  }
  energy_.unused = {false, false, passive};
  Device& device = runtime.device();
  const auto size =
      Index(stages * (sizeof(FlowTally) + scalars.size() * sizeof(ScalarTally)) / sizeof(double));
  for (Page* page : {&present_, &previous_}) {
    *page = {{device, size, Memory::host},
             device.make_event(),
             device.make_event(),
             std::vector<double>(scalars.size() * stages)};
    scalar_stream.zero(page->sums.data(), page->sums.bytes());
  }
  scalar_stream.synchronise();
}

void Ledger::open_budgets() {
  if (!std::exchange(energy_open_, true)) energy_.opening = flow_.energy();
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    if (scalar_budgets_[i].open || !scalars_[i].started()) continue;
    settle();
    scalar_budgets_[i].open = true;
    scalar_budgets_[i].mean.opening = scalars_[i].mean();
    scalar_budgets_[i].variance.opening = scalars_[i].variance();
  }
}

FlowTally* Ledger::flow_tally(std::size_t stage) const {
  return flow_tallies(present_.sums) + stage;
}

ScalarTally* Ledger::scalar_tally(std::size_t scalar, std::size_t stage) {
  present_.offsets.at(scalar * stages + stage) = scalars_[scalar].swept_offset();
  return scalar_tallies(present_.sums, scalar) + stage;
}

void Ledger::finish_step(double dt) {
  present_.dt = dt;
  flow_.site().stream.record(*present_.flow_done);
  scalar_stream_.record(*present_.scalars_done);
  enter(previous_);
  std::swap(present_, previous_);
}

void Ledger::book_regridding(std::size_t scalar, double variance_gained) {
  ScalarBudgets& budgets = scalar_budgets_.at(scalar);
  if (budgets.open) budgets.variance.terms.back() += variance_gained;
}

void Ledger::settle() { enter(previous_); }

void Ledger::enter(Page& page) {
  const double dt = std::exchange(page.dt, 0);
  if (dt == 0) return;
  page.flow_done->synchronise();
  page.scalars_done->synchronise();
  courier_.all_reduce({page.sums.data(), std::size_t(page.sums.size())}, Combine::sum);

  const FlowTally* flow = flow_tallies(page.sums);
  StepIntegral energy(energy_);
  for (std::size_t s = 0; s < stages; ++s) {
    energy.advance(carpenter_kennedy.at(s),
                   {dt * flow[s].value[0], -dt * flow[s].value[1], dt * flow[s].value[2]});
  }
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    if (!scalar_budgets_[i].open) continue;
    enter_scalar(scalars_[i], scalar_tallies(page.sums, i), &page.offsets[i * stages], flow, dt,
                 scalar_budgets_[i]);
  }
}

// Calls visit(group, name, number) for every number in the books of the flow and started scalars.
template <class Visit>
void Ledger::for_each_entry(const Visit& visit) {
  const auto visit_budget = [&](const std::string& group, const std::string& name, auto& budget,
                                const auto& terms) {
    visit(group, name + "_opening", budget.opening);
    for (std::size_t t = 0; t < terms.size(); ++t) {
      if (!budget.unused.at(t)) visit(group, name + "_by_" + terms.at(t), budget.terms.at(t));
    }
  };
  visit_budget("/restart", "energy", energy_, energy_terms);
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    if (!scalar_budgets_[i].open) continue;
    const std::string group = "/restart/scalars/" + scalars_[i].settings().name;
    visit_budget(group, "mean", scalar_budgets_[i].mean, mean_terms);
    visit_budget(group, "variance", scalar_budgets_[i].variance, variance_terms);
  }
}

void Ledger::save(ArchiveWriter& archive) {
  settle();
  for_each_entry([&](const std::string& group, const std::string& name, double number) {
    archive.write_real(group, name, number);
  });
}

void Ledger::restore(ArchiveReader& archive) {
  energy_open_ = true;
  for (std::size_t i = 0; i < scalars_.size(); ++i) scalar_budgets_[i].open = scalars_[i].started();
  for_each_entry([&](const std::string& group, const std::string& name, double& number) {
    number = archive.read_real(group, name);
  });
}

}  // namespace batchelor
