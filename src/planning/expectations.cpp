#include "batchelor/planning/expectations.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/planning/file_model.hpp"
#include "batchelor/planning/turbulence_model.hpp"

namespace batchelor {
namespace {

constexpr double seconds_to_start = 1;
// A row of the series costs these copies of each scalar and of the flow's grid. It and each group
// of a sample also wait for the device many times, which takes about this many least stages.
constexpr double row_copies = 4.5;
constexpr double row_flow_copies = 16;
constexpr double row_latencies = 3;
constexpr double group_latencies = 12;

// A stretch of the run in which the same fields advance.
struct Stretch {
  double duration = 0;
  Step step;
  double steps = 0;
  double automatic_samples = 0;
};

// The stretch before the first scalar starts, and the rest, in which all are taken to have started.
std::optional<std::array<Stretch, 2>> divide_run(const Deck& deck, int ranks) {
  const SimulationSettings& settings = deck.simulation;
  double first_start = deck.time.end;
  for (const ScalarSettings& scalar : settings.scalars)
    first_start = std::min(first_start, scalar.start_time);
  std::array<Stretch, 2> stretches{{{first_start}, {deck.time.end - first_start}}};
  if (const std::optional<double> dt = settings.stepping.dt) {
    for (Stretch& stretch : stretches)
      stretch.step = {.dt = *dt, .substeps = expected_substeps(settings)};
  } else if (const std::optional<Motion> motion = expected_motion(settings)) {
    const Grid& grid = settings.grid;
    const double dissipation = expected_dissipation(settings).value_or(0);
    StepSurvey flow{.speed = motion->largest_speed *
                             (1 / grid.spacing(0) + 1 / grid.spacing(1) + 1 / grid.spacing(2)) / 3,
                    .gradient = motion->largest_gradient,
                    .rms_gradient = std::sqrt(dissipation / settings.flow.viscosity)};
    flow.frequency.least = motion->frequency;
    flow.of_step.push_back({"viscosity", motion->energy / (4 * dissipation)});
    if (const auto* random = std::get_if<forcing::Stochastic>(&settings.flow.forcing)) {
      flow.of_step.push_back({"the forcing", random->correlation_time / 2});
    }
    Runtime runtime(0, ranks);
    const Simulation simulation(runtime, settings);
    stretches[0].step = simulation.expected_step(flow, 0);
    stretches[1].step = simulation.expected_step(flow, deck.time.end);
  } else {
    return std::nullopt;
  }
  double left = deck.time.max_steps ? double(*deck.time.max_steps) : 0x1p62;
  for (Stretch& stretch : stretches) {
    stretch.steps = std::min(left, stretch.duration / stretch.step.dt);
    stretch.duration = stretch.steps * stretch.step.dt;
    left -= stretch.steps;
  }
  auto& [before, after] = stretches;
  before.automatic_samples = before.steps > 0 ? automatic_samples(before.steps) : 0;
  after.automatic_samples =
      automatic_samples(before.steps + after.steps) - before.automatic_samples;
  return stretches;
}

double output_seconds(const Deck& deck, const Plan& plan, const Machine& machine,
                      const Stretch& stretch) {
  const double flow_bytes = double(plan.flow_points) * sizeof(double);
  double seconds = stretch.steps / double(deck.output.series_every) *
                   (copy_seconds(machine, row_copies * double(plan.scalar_points) * sizeof(double) +
                                              row_flow_copies * flow_bytes) +
                    row_latencies * machine.stage_latency +
                    hidden_seconds(deck.simulation, plan, machine, stretch.step.substeps));
  const auto sample_seconds = [&](const std::string& group) {
    return copy_seconds(machine, plan.samples.at(group).copied_bytes) +
           group_latencies * machine.stage_latency;
  };
  for (const auto& [group, interval] : deck.output.group_intervals())
    seconds += std::min(stretch.steps, stretch.duration / interval) * sample_seconds(group);
  for (const std::string& group : deck.output.automatic_groups())
    seconds += stretch.automatic_samples * sample_seconds(group);
  return seconds;
}

// Until a scalar starts, a long step is only its substeps, and one hand-over to find its length.
void add_flow_alone(Deck deck, const Machine& machine, const Stretch& stretch, RunCost& cost) {
  const double hand_overs = deck.simulation.takes_long_steps() ? 1 : 0;
  deck.simulation.scalars.clear();
  deck.simulation.couplings.reactions.clear();
  const Plan plan = plan_simulation(deck.simulation, cost.ranks, deck.output);
  const double step =
      double(stretch.step.substeps) * expected_step_seconds(deck.simulation, plan, machine) +
      copy_seconds(machine, hand_overs * machine.hand_over_copies * double(plan.flow_points) *
                                sizeof(double));
  cost.step_seconds += stretch.steps * step;
  cost.statistics_seconds += output_seconds(deck, plan, machine, stretch);
}

}  // namespace

Expectations find_expectations(const Deck& deck, const Plan& plan, const Machine& machine) {
  const SimulationSettings& settings = deck.simulation;
  Expectations expected;
  for (const ScalarSettings& scalar : settings.scalars) expected.kmax_eta_b[scalar.name];
  if (const std::optional<double> dissipation = expected_dissipation(settings)) {
    const double eta = Turbulence{settings.flow.viscosity, *dissipation}.kolmogorov_scale();
    expected.kmax_eta = largest_wavenumber(settings.grid, settings.flow.dealias) * eta;
    for (const ScalarSettings& scalar : settings.scalars) {
      expected.kmax_eta_b[scalar.name] =
          largest_wavenumber(settings, scalar) * eta / std::sqrt(scalar.schmidt);
    }
  }
  if (const auto turbulence = expected_turbulence(settings))
    expected.taylor_reynolds = turbulence->taylor_reynolds();
  const auto stretches = divide_run(deck, plan.ranks);
  if (!stretches) return expected;

  const auto& [before, after] = *stretches;
  expected.dt = (after.steps > 0 ? after : before).step.dt;
  expected.steps = std::ceil((before.steps + after.steps) * (1 - 1e-12));
  RunCost cost{.ranks = plan.ranks,
               .write_bandwidth = write_bandwidth(machine, plan.ranks),
               .step_seconds =
                   seconds_to_start + after.steps * expected_step_seconds(settings, plan, machine,
                                                                          after.step.substeps),
               .statistics_seconds = output_seconds(deck, plan, machine, after)};
  for (const ScalarSettings& scalar : settings.scalars) {
    if (!scalar.tiling) continue;
    const double age = std::max(0.0, before.duration + after.duration - scalar.start_time);
    const TileEstimate& tiles = expected.tiles[scalar.name] =
        expect_of_tiles(settings, scalar, age, machine);
    cost.step_seconds += age / after.step.dt * tiles.seconds / plan.ranks;
  }
  if (before.steps > 0) add_flow_alone(deck, machine, before, cost);
  cost.file_seconds = file_seconds(deck, plan, machine, *expected.steps, cost.seconds());
  expected.cost = cost;
  return expected;
}

}  // namespace batchelor
