// `batchelor check` validates a deck and prints its plan, without running it.
#include <cmath>

#include "batchelor/app/commands.hpp"
#include "batchelor/comm/log.hpp"
#include "batchelor/io/arrays/list_file.hpp"
#include "batchelor/planning/deck_checks.hpp"
#include "batchelor/planning/given_fields.hpp"
#include "batchelor/planning/input_files.hpp"
#include "batchelor/planning/machine_file.hpp"
#include "batchelor/planning/report.hpp"
#include "batchelor/planning/scheme_choice.hpp"

namespace batchelor {
namespace {

Machine choose_machine(const CheckOptions& options, const Link& link) {
  Machine machine = options.machine
                        ? read_machine(*options.machine)
                        : Machine{.link_bandwidth = link.bandwidth, .link_latency = link.latency};
  constexpr double reserve = 2;  // GiB, for the driver, the CUDA context and NCCL
  if (options.gpu_memory) machine.memory_bytes = (*options.gpu_memory - reserve) * (1 << 30);
  if (std::isnan(machine.memory_bytes)) throw InputError("--gpu-memory is not a number");
  return machine;
}

// A grid that adapts is planned from the rung that holds its source and its first field.
void start_on(const std::vector<GridNeeds>& needs, std::vector<ScalarSettings>& scalars) {
  for (std::size_t i = 0; i < scalars.size(); ++i)
    scalars[i].refine = std::max(scalars[i].refine, needs[i].first_refine);
}

}  // namespace

void check_command(const World& world, const CheckOptions& options) {
  Deck deck = with_chosen_schemes(read_deck(options.deck, options.overrides, read_list));
  const Machine machine = choose_machine(options, deck.simulation.parallel.link);
  PlanReport report;
  try {
    check_constants(world, deck);
    warn_of_late_starts(world, deck);
    start_on(check_given_fields(world, deck), deck.simulation.scalars);
    report = make_plan_report(deck, options.ranks, machine, options.table);
    check_input_files(world, deck, report.needs.plan);
    check_fixed_step(deck, options.ranks);
  } catch (const InputError& error) {
    throw deck.locate(error);
  }
  for (const auto& warnings : {deck.warnings, foresee_resolution(deck)}) {
    for (const std::string& warning : warnings) warn(world, warning);
  }
  if (!world.is_root()) return;
  if (options.json) {
    print_as_json(report);
  } else {
    fmt::print("{} is valid\n", options.deck);
    print_as_text(report, deck);
  }
}

}  // namespace batchelor
