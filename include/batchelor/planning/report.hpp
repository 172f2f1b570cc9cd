// What `batchelor check` finds and prints.
#pragma once

#include "batchelor/planning/requirements.hpp"

namespace batchelor {

struct PlanReport {
  Machine machine;
  Requirements needs;  // of the grids that the run is expected to reach, which a job must fit
  std::optional<Requirements> at_start;  // only the plan and its time, if a grid will grow
  std::vector<SizeRow> table;
};

PlanReport make_plan_report(const Deck& deck, int ranks, const Machine& machine, bool with_table);

void print_as_json(const PlanReport& report);
void print_as_text(const PlanReport& report, const Deck& deck);

}  // namespace batchelor
