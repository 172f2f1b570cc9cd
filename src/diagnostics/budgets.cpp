#include "batchelor/diagnostics/budgets.hpp"

#include <algorithm>
#include <limits>

namespace batchelor {
namespace {

double value_of(const std::vector<Column>& row, const std::string& name) {
  return std::ranges::find(row, name, &Column::name)->value;
}

template <std::size_t Terms>
void add_budget(const std::string& content, const Budget<Terms>& budget,
                const std::array<const char*, Terms>& terms, std::vector<Column>& row) {
  for (std::size_t t = 0; t < Terms; ++t) {
    if (!budget.unused.at(t)) row.push_back({content + "_by_" + terms.at(t), budget.terms.at(t)});
  }
  row.push_back({content + "_residual", budget.residual(value_of(row, content))});
}

}  // namespace

void add_budget_columns(Simulation& simulation, std::vector<Column>& row) {
  const Ledger* ledger = simulation.settled_ledger();
  if (ledger == nullptr) return;
  add_budget("energy", ledger->energy(), energy_terms, row);
  for (std::size_t i = 0; i < simulation.scalars().size(); ++i) {
    Scalar& scalar = simulation.scalars()[i];
    const std::string& name = scalar.settings().name;
    add_budget(name + ".mean", ledger->scalar(i).mean, mean_terms, row);
    add_budget(name + ".variance", ledger->scalar(i).variance, variance_terms, row);
    const double chi = value_of(row, name + ".dissipation");
    const double otherwise = scalar.started() ? std::numeric_limits<double>::quiet_NaN() : 0;
    const double sink = chi > 0 ? scalar.variance_sink() : 0;
    row.push_back({name + ".sink_over_dissipation", chi > 0 ? sink / chi : otherwise});
    if (!scalar.settings().adaptation) continue;
    const double mean = value_of(row, name + ".mean");
    const double variance = value_of(row, name + ".variance");
    row.push_back(
        {name + ".grid_error", chi > 0 ? scalar.grid_error(sink, chi, mean, variance) : otherwise});
  }
}

}  // namespace batchelor
