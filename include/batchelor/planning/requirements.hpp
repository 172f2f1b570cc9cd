// What a deck will need of a machine, without running it.
#pragma once

#include <optional>
#include <vector>

#include "batchelor/deck/deck.hpp"
#include "batchelor/planning/expectations.hpp"

namespace batchelor {

struct Requirements {
  SimulationSettings settings;  // with the transforms that fit
  Plan plan;
  bool fits = false;
  Index host_bytes = 0;        // on the fullest rank
  Index disk_bytes = 0;        // of all the files, when there are most
  Index statistics_bytes = 0;  // an estimate of the part that samples and probes take
  std::optional<int> fewest_ranks;
  double seconds_per_step = 0;
  Expectations expected;
};

Requirements find_requirements(const Deck& deck, int ranks, const Machine& machine);

// Economises a job's deck for the rank that has the least memory, and plans it again. Collective.
void fit_in_memory(const World& world, Deck& deck, Plan& plan, Index available_bytes);

// Refuses a plan that needs more than any rank has, by the key of the largest grid. Collective.
void check_memory(const World& world, const SimulationSettings& settings, const Plan& plan,
                  Index available_bytes);

struct SizeRow {
  Index3 points{};  // of the finest grid
  std::optional<int> fewest_double;
  std::optional<int> fewest_single;
};

// The same deck on cubes of 1024 to 16384 points a side, or the next that its `refine` allows.
std::vector<SizeRow> tabulate_sizes(const Deck& deck, const Machine& machine);

}  // namespace batchelor
