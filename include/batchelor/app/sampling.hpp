// What `run`, `check` and `analyze` share of the statistics.
#pragma once

#include <string>
#include <vector>

#include "batchelor/deck/deck.hpp"
#include "batchelor/io/statistics_file.hpp"
#include "batchelor/simulation/plan.hpp"

namespace batchelor {

// Makes the statistics that the deck asks for; empty if there are none.
MakeCompanion statistics_of(const Deck& deck);

// With the memory of these groups of statistics.
Plan plan_with_statistics(const SimulationSettings& settings,
                          const std::vector<std::string>& groups, int ranks);
// With the memory of the statistics that the deck asks for, if any.
Plan plan_run(const Deck& deck, int ranks);

// Collective; between steps.
Sample make_sample(Simulation& simulation, std::vector<Dataset> datasets);

}  // namespace batchelor
