#include "batchelor/diagnostics/budgets.hpp"

#include <algorithm>
#include <limits>

namespace batchelor {
namespace {

void add_budget(const std::string& content, const Budget& budget, std::vector<Column>& row) {
  for (std::size_t t = 0; t < budget.terms.size(); ++t) {
    row.push_back({content + "_by_" + budget.names[t], budget.terms[t]});
  }
  row.push_back({content + "_residual", budget.residual(value_of(row, content))});
}

}  // namespace

void add_budget_columns(Simulation& simulation, std::span<const double> sinks,
                        std::vector<Column>& row) {
  const Ledger* ledger = simulation.current_ledger();
  if (ledger == nullptr) return;
  add_budget("energy", ledger->energy(), row);
  for (std::size_t i = 0; i < simulation.scalars().size(); ++i) {
    const Scalar& scalar = simulation.scalars()[i];
    const std::string& name = scalar.settings().name;
    add_budget(name + ".mean", ledger->scalar(i).mean, row);
    add_budget(name + ".variance", ledger->scalar(i).variance, row);
    const double chi = value_of(row, name + ".dissipation");
    const double otherwise = scalar.started() ? std::numeric_limits<double>::quiet_NaN() : 0;
    const std::optional<double> from_losses = ledger->scalar(i).recent_loss_over_dissipation();
    row.push_back({name + ".sink_over_dissipation",
                   chi > 0 ? from_losses.value_or(sinks[i] / chi) : otherwise});
  }
}

}  // namespace batchelor
