#include "batchelor/bench/measurements.hpp"
#include "batchelor/scalar/runge_kutta/scheme.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "batchelor/bench/long_steps.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/registry.hpp"
#include "batchelor/diagnostics/series.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/planning/time_model.hpp"
#include "batchelor/scalar/initial.hpp"
#include "batchelor/simulation/simulation.hpp"
#include "cases.hpp"

namespace batchelor {
namespace {

constexpr double stages = stage_count;

// `work` waits for what it queues. Its first call warms up.
template <class Work>
double median_seconds(int repeats, const Work& work) {
  work();
  std::vector<double> seconds(repeats);
  for (double& lap : seconds) lap = seconds_of(work);
  return median(seconds);
}

// Steps are timed in pairs, so that one is queued behind another as in a run.
void two_steps(Simulation& simulation) {
  simulation.step(endless);
  simulation.step(endless);
  simulation.synchronise();
}

StageTimes time_steps(Simulation& simulation, int repeats) {
  two_steps(simulation);
  simulation.runtime().timers().collect();
  const Index first_step = simulation.clock().step();
  StageTimes times{median_seconds(repeats, [&] { two_steps(simulation); }) / (2 * stages),
                   simulation.runtime().timers().collect()};
  for (double& seconds : times.phases) {
    seconds /= stages * double(simulation.clock().step() - first_step);
  }
  return times;
}

// Runs the five stages of a step, since the first and the last move less memory than the others.
template <class Advance>
double time_stages(Stream& stream, int repeats, const Advance& advance) {
  return median_seconds(repeats,
                        [&] {
                          for (const Stage& stage : carpenter_kennedy) advance(stage);
                          stream.synchronise();
                        }) /
         stages;
}

// The flow by itself, with the sums of its budget.
double time_flow(Simulation& simulation, int repeats) {
  Flow& flow = simulation.flow();
  const Buffer<double> sums(simulation.runtime().device(), flow.budget_sum_count(), Memory::host);
  const Substep substep{.dt = simulation.clock().dt()};
  return time_stages(flow.site().stream, repeats,
                     [&](const Stage& stage) { flow.advance(stage, substep, sums.data()); });
}

// Three forward transforms on the grid `refine` times the flow's, and some inverse ones, which feed
// on what those made of the solver's own initial field.
std::optional<double> time_transforms(Runtime& runtime, const SimulationSettings& settings,
                                      Index refine, int inverses, int repeats) {
  Device& device = runtime.device();
  ScalarSettings scalar = settings.scalars.front();
  scalar.refine = refine;
  scalar.precision = Precision::fp64;
  const Index3 n = settings.grid.refined(refine).points;
  const Index mode_count = (n[0] / 2 + 1) * n[1] * n[2];
  constexpr Index arrays = 4;  // two of points, the modes, and the library's work area
  if (arrays * mode_count * Index{sizeof(Complex)} > device.free_bytes()) return std::nullopt;

  const auto stream = device.make_stream(Priority::normal);
  const Decomposition whole(settings.grid.points, 1, {});
  Scalar field({runtime, whole, *stream}, settings.grid, 0, scalar);
  set_initial(field, {});
  const Buffer<double> points(device, field.grid().size());
  const auto fft = device.make_volume_fft(n, *stream);
  const Buffer<Complex> modes(device, mode_count);
  return median_seconds(repeats, [&] {
    for (int i = 0; i < 3; ++i) fft->forward(field.theta().data, modes.data());
    for (int i = 0; i < inverses; ++i) fft->inverse(modes.data(), points.data());
    stream->synchronise();
  });
}

// A GPU's clock drifts under load by more than the budgets cost, so two solvers take turns.
double budgets_over_none(Runtime& runtime, SimulationSettings settings, int repeats) {
  Simulation with(runtime, settings);
  settings.budgets = false;
  Simulation without(runtime, settings);
  for (Simulation* simulation : {&with, &without}) {
    simulation->initialise({});
    two_steps(*simulation);
  }
  std::vector<double> ratios(repeats);
  for (double& ratio : ratios) {
    const double first = seconds_of([&] { two_steps(with); });
    ratio = first / seconds_of([&] { two_steps(without); });
  }
  return median(ratios);
}

DiagnosticsTimes time_diagnostics(Runtime& runtime, SimulationSettings settings, int repeats) {
  DiagnosticsTimes times{.budgets_over_none = budgets_over_none(runtime, settings, repeats)};
  // A rough field, since a histogram's speed depends on its data.
  settings.scalars.front().initial =
      scalar_initial::Random{.peak_wavenumber = double(settings.grid.points[0]) / 4};
  Simulation simulation(runtime, settings);
  simulation.initialise({});
  simulation.step(endless);
  times.series_row = median_seconds(repeats, [&] { measure_series(simulation); });
  const auto time_sample = [&](const std::string& name, const std::vector<std::string>& groups,
                               int max_order = usual_max_order) {
    const Index bytes_before = runtime.device().bytes_in_use();
    Statistics statistics(simulation, groups, {.max_order = max_order});
    times.bytes = runtime.device().bytes_in_use() - bytes_before;
    times.samples.emplace_back(name, median_seconds(repeats, [&] { statistics.sample(); }));
  };
  for (const std::string& group : statistics_groups()) time_sample(group, {group});
  time_sample("spectra+moments+pdfs", {"spectra", "moments", "pdfs"});
  time_sample("moments to order 16", {"moments"}, highest_max_order);
  time_sample("structure_functions to order 16", {"structure_functions"}, highest_max_order);
  time_sample("default", default_statistics_groups());
  time_sample("all", statistics_groups());
  return times;
}

// Two solvers may not fit at once, so the one without is timed before and after, against drift.
std::vector<CouplingTimes> time_couplings(Runtime& runtime, const SimulationSettings& plain,
                                          const BenchCase& request) {
  const auto time = [&](const SimulationSettings& settings) {
    Simulation simulation(runtime, settings);
    simulation.initialise({});
    two_steps(simulation);  // the first are short
    return time_steps(simulation, request.repeats).whole;
  };
  const auto model = [&](const SimulationSettings& settings) {
    return expected_step_seconds(settings, plan_simulation(settings, 1), request.machine);
  };
  std::vector<CouplingTimes> times;
  for (const auto& [name, with, without] : coupled_cases(plain)) {
    if (plan_simulation(with, 1).bytes > runtime.available_bytes()) continue;
    const double before = time(without);
    const double coupled = time(with);
    times.push_back({name, coupled, (before + time(without)) / 2, model(with) / model(without)});
  }
  return times;
}

LoopbackTimes time_loopback(const World& world, const BenchCase& request) {
  LoopbackTimes times;
  SimulationSettings settings = settings_of(request);
  for (const bool overlap : {false, true}) {
    settings.parallel.overlap = overlap;
    Runtime runtime(world, request.device, settings.parallel);
    Simulation simulation(runtime, settings);
    simulation.initialise({});
    (overlap ? times.overlapped : times.in_line) = time_steps(simulation, request.repeats);
    const auto [x, y, z] = settings.parallel.loopback;
    if (overlap && (y || z) && simulation.flow().transforms().is_fused)
      times.flow = time_flow(simulation, request.repeats);
    times.transport = runtime.transport_report();
  }
  return times;
}

}  // namespace

void require_room(const Runtime& runtime, const BenchCase& request, Index needed) {
  if (needed > runtime.available_bytes()) {
    throw InputError(fmt::format(
        "--points {} needs {:.1f} GB with refine {}, and {:.1f} GB are free", request.points,
        1e-9 * double(needed), request.refine, 1e-9 * double(runtime.available_bytes())));
  }
}

BenchResult time_solver(Runtime& runtime, const BenchCase& request) {
  SimulationSettings settings = settings_of(request);
  settings.parallel = {.transforms = request.parallel.transforms};
  const Index needed = plan_simulation(settings, 1).bytes * (request.diagnostics ? 2 : 1);
  require_room(runtime, request, needed);
  const int repeats = request.repeats;
  BenchResult result{.device = runtime.device_report()};
  const Index free_before = runtime.device().free_bytes();
  Simulation simulation(runtime, settings);
  simulation.initialise({});
  result.stage = time_steps(simulation, repeats);
  result.bytes = runtime.device().is_gpu() ? free_before - runtime.device().free_bytes()
                                           : runtime.device().peak_bytes();

  if (runtime.device().is_gpu()) {
    std::vector<double> seconds(repeats);
    for (double& lap : seconds) {
      lap = seconds_of([&] { simulation.step(endless); }) / stages;
      simulation.synchronise();
    }
    result.queueing = median(seconds);
  }

  // The parts are timed alone, with the velocity that the last step left to the scheme.
  const Substep substep{.dt = simulation.clock().dt()};
  const Scalar& scalar = simulation.scalars().front();
  auto& scheme = dynamic_cast<RungeKuttaScheme&>(simulation.scheme_of(scalar));
  Stream& stream = simulation.stream();
  const Buffer<double> sums(runtime.device(), scheme.budget_sum_count(), Memory::host);
  result.scalar = time_stages(stream, repeats, [&](const Stage& stage) {
    scheme.advect_and_diffuse(stage, substep, sums.data());
  });
  const VectorView spline = simulation.velocity_on_blocks();
  const VelocityForm form = scheme.velocity_form();
  result.interpolation = time_stages(
      stream, repeats, [&](const Stage& /*stage*/) { scheme.take_velocity(spline, form); });
  result.flow = time_flow(simulation, repeats);
  result.is_fused = simulation.flow().transforms().is_fused;
  const auto workspace = scheme.lend_workspace(scalar, "the copy that is timed");
  result.copy = time_stages(stream, repeats, [&](const Stage& /*stage*/) {
    stream.copy(workspace->array.data, scalar.theta().data, scalar.theta().bytes());
  });
  return result;
}

BenchResult run_benchmark(const World& world, const BenchCase& request) {
  BenchResult result;
  {
    SimulationSettings settings = settings_of(request);
    settings.parallel = {.transforms = request.parallel.transforms};
    Runtime runtime(world, request.device, settings.parallel);
    result = time_solver(runtime, request);
    const Plan plan = plan_simulation(settings, 1);
    result.planned_bytes = plan.bytes;
    if (request.machine.is_gpu == runtime.device().is_gpu()) {
      result.modelled = expected_step_seconds(settings, plan, request.machine) / stages;
    }
    if (request.diagnostics) {
      result.diagnostics = time_diagnostics(runtime, settings, request.repeats);
    }
    if (request.couplings) result.couplings = time_couplings(runtime, settings, request);
    // The least that a pseudo-spectral scalar, or flow, pays per stage before any pointwise work.
    if (request.precision == Precision::fp64) {
      result.fft = time_transforms(runtime, settings, request.refine, 1, request.repeats);
    }
    result.flow_fft = time_transforms(runtime, settings, 1, 6, request.repeats);
  }
  if (std::ranges::count(request.parallel.loopback, true) > 0) {
    result.loopback = time_loopback(world, request);
  }
  if (request.long_steps) result.long_steps = time_long_steps(world, request);
  return result;
}

}  // namespace batchelor
