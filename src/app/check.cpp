#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "batchelor/app/commands.hpp"
#include "batchelor/app/forecast.hpp"
#include "batchelor/app/log.hpp"
#include "batchelor/app/preflight.hpp"
#include "batchelor/app/sampling.hpp"
#include "batchelor/io/machine_file.hpp"

namespace batchelor {
namespace {

using Json = nlohmann::ordered_json;

Machine choose_machine(const CheckOptions& options) {
  Machine machine = options.machine ? read_machine(*options.machine) : Machine{};
  constexpr double reserve = 2;  // GiB, for the driver, the CUDA context and NCCL
  if (options.gpu_memory) machine.memory_bytes = (*options.gpu_memory - reserve) * (1 << 30);
  if (std::isnan(machine.memory_bytes)) throw InputError("--gpu-memory is not a number");
  return machine;
}

Json or_null(const std::optional<int>& count) { return count ? Json(*count) : Json(); }

Json as_json(const SimulationSettings& settings, const Forecast& forecast, const Machine& machine,
             const std::vector<SizeRow>& table) {
  const Plan& plan = forecast.plan;
  Json scalars = Json::object();
  for (const ScalarSettings& scalar : settings.scalars) {
    scalars[scalar.name] = settings.grid.refined(scalar.refine).points;
  }
  Json report{
      {"ranks", plan.ranks},
      {"layout", plan.layout},
      {"flow_ranks", settings.parallel.flow_ranks},
      {"points", {{"flow", settings.grid.points}, {"scalars", scalars}}},
      {"device_bytes", plan.bytes},
      {"fits", forecast.fits},
      {"host_bytes", forecast.host_bytes},
      {"checkpoint_bytes", forecast.checkpoint_bytes},
      {"disk_bytes", forecast.disk_bytes},
      {"fewest_ranks", or_null(forecast.fewest_ranks)},
      {"sent_bytes_per_stage", {{"faces", plan.faces.bytes}, {"flow", plan.flow.bytes}}},
      {"seconds_per_step", forecast.seconds_per_step},
      {"machine", Json::parse(machine_as_json(machine))},
  };
  for (const SizeRow& row : table) {
    report["table"].push_back({{"points", row.points},
                               {"double", or_null(row.fewest_double)},
                               {"single", or_null(row.fewest_single)}});
  }
  return report;
}

std::string or_none(const std::optional<int>& count) {
  return count ? std::to_string(*count) : "none found";
}

void print_forecast(const Forecast& forecast, const Machine& machine) {
  const Plan& plan = forecast.plan;
  fmt::print("host       {} a rank, to write fields in the background\n",
             describe_bytes(forecast.host_bytes));
  fmt::print("disk       {} of checkpoints, snapshots and tracers at most; {} a checkpoint\n",
             describe_bytes(forecast.disk_bytes), describe_bytes(forecast.checkpoint_bytes));
  fmt::print("sent       {} of faces and {} of flow, by a rank in a stage\n",
             describe_bytes(plan.faces.bytes), describe_bytes(plan.flow.bytes));
  fmt::print("machine    {}, with {} free and {} link of {:.3g} GB/s\n", machine.name,
             describe_bytes(Index(machine.memory_bytes)),
             machine.link_measured ? "a measured" : "an assumed", 1e-9 * machine.link_bandwidth);
  fmt::print("fewest     {}, of the rank counts that fit{}\n", or_none(forecast.fewest_ranks),
             forecast.fits ? "" : "; the one planned does not");
  fmt::print("step       {:.3g} s, by the model\n", forecast.seconds_per_step);
}

void print_table(const std::vector<SizeRow>& table) {
  if (table.empty()) return;
  constexpr auto row_format = "{:<24}{:>12}{:>12}\n";
  fmt::print("\n");
  fmt::print(row_format, "fewest ranks for", "double", "single");
  for (const SizeRow& row : table) {
    fmt::print(row_format, fmt::format("{}", fmt::join(row.points, " x ")),
               or_none(row.fewest_double), or_none(row.fewest_single));
  }
}

}  // namespace

void check_command(const World& world, const CheckOptions& options) {
  const Deck deck = read_deck(options.deck, options.overrides);
  Deck finest = deck;  // which is what a job must be sized for
  finest.simulation = deck.simulation.at_finest();
  const Machine machine = choose_machine(options);
  Forecast forecast;
  std::optional<Forecast> at_start;
  std::vector<SizeRow> table;
  try {
    if (deck.simulation.any_adapts()) {
      at_start = Forecast{plan_run(deck, options.ranks)};
      at_start->seconds_per_step = expected_step_seconds(deck.simulation, at_start->plan, machine);
    }
    forecast = forecast_run(finest, options.ranks, machine);
    check_input_files(world, deck.simulation);
    if (options.table) table = tabulate_sizes(finest, machine);
  } catch (const InputError& error) {
    throw deck.locate(error);
  }
  for (const std::string& warning : deck.warnings) warn(world, warning);
  if (!world.is_root()) return;
  if (options.json) {
    Json report = as_json(finest.simulation, forecast, machine, table);
    if (at_start) {
      report["at_start"] = {{"device_bytes", at_start->plan.bytes},
                            {"seconds_per_step", at_start->seconds_per_step}};
    }
    fmt::print("{}\n", report.dump(2));
    return;
  }
  fmt::print("{} is valid\n{}output     {}\n", options.deck,
             describe_plan(finest.simulation, forecast.plan, options.ranks),
             deck.output.directory.string());
  print_forecast(forecast, machine);
  if (at_start) {
    fmt::print("at first   {} and {:.3g} s a step; the figures above are for the finest grids\n",
               describe_bytes(at_start->plan.bytes), at_start->seconds_per_step);
  }
  print_table(table);
}

}  // namespace batchelor
