#include "batchelor/bench/long_steps.hpp"

#include <cmath>

#include "batchelor/simulation/simulation.hpp"
#include "cases.hpp"

namespace batchelor {
namespace {

// Steps are timed in runs of this many, so that one is queued behind another.
constexpr int steps_in_a_lap = 4;

struct Pace {
  StageTimes step;
  double dt = 0;  // these two are means
  double substeps = 0;
  Index bytes = 0;
};

Pace measure_pace(Runtime& runtime, const SimulationSettings& settings, int repeats) {
  Device& device = runtime.device();
  const Index free_before = device.free_bytes();
  Simulation simulation(runtime, settings);
  const Clock& clock = simulation.clock();
  simulation.initialise({});
  while (!simulation.scalars().front().started()) simulation.step(endless);
  Index substeps = 0;
  const auto lap = [&] {
    for (int n = 0; n < steps_in_a_lap; ++n) {
      simulation.step(endless);
      substeps += clock.substeps();
    }
    simulation.synchronise();
  };
  lap();

  runtime.timers().collect();
  substeps = 0;
  const double start = clock.time();
  std::vector<double> seconds(repeats);
  for (double& one : seconds) one = seconds_of(lap);
  const double steps = double(repeats) * steps_in_a_lap;
  Pace pace{.step = {median(seconds) / steps_in_a_lap, runtime.timers().collect()},
            .dt = (clock.time() - start) / steps,
            .substeps = double(substeps) / steps,
            .bytes = device.is_gpu() ? free_before - device.free_bytes() : device.peak_bytes()};
  for (double& phase : pace.step.phases) phase /= steps;
  return pace;
}

}  // namespace

SimulationSettings with_scheme(const BenchCase& request, SchemeKind scheme, double start_time) {
  SimulationSettings settings = settings_of(request);
  settings.parallel = {};
  // The length of a long step depends on how well the flow is resolved. This gives kmax eta = 1.3.
  const double eta = 3.9 * double(request.refine) / double(request.points);
  settings.flow.viscosity = std::cbrt(forcing_power * std::pow(eta, 4));
  settings.scalars.front().scheme = scheme;
  settings.scalars.front().start_time = start_time;
  settings.stepping.cfl = default_substep_cfl;
  return settings;
}

StageTimes time_one_long_step(Runtime& runtime, const BenchCase& request) {
  return measure_pace(runtime, with_scheme(request, SchemeKind::semi_lagrangian, 0),
                      request.repeats)
      .step;
}

LongStepTimes time_long_steps(const World& world, const BenchCase& request) {
  const auto measure = [&](const SimulationSettings& settings) {
    Runtime runtime(world, request.device, settings.parallel);
    return measure_pace(runtime, settings, request.repeats);
  };
  SimulationSettings settings = with_scheme(request, SchemeKind::semi_lagrangian, spin_up_time);
  const Pace long_steps = measure(settings);
  const auto against_runge_kutta = [&](SimulationSettings other, const Pace& pace) {
    other.scalars.front().scheme = SchemeKind::runge_kutta;
    const Pace short_steps = measure(other);
    return Paces{pace.step.whole / pace.dt, short_steps.step.whole / short_steps.dt};
  };
  SimulationSettings stratified = settings;
  stratified.scalars.front().buoyancy = {0, 0, 1};
  const Pace buoyant = measure(stratified);
  const Plan plan = plan_simulation(settings, 1);
  LongStepTimes times{.step = long_steps.step,
                      .substeps = long_steps.substeps,
                      .bytes = long_steps.bytes,
                      .planned_bytes = plan.bytes,
                      .modelled = expected_step_seconds(settings, plan, request.machine),
                      .paces = against_runge_kutta(settings, long_steps),
                      .buoyant_step = buoyant.step,
                      .buoyant_substeps = buoyant.substeps,
                      .modelled_buoyant = expected_step_seconds(
                          stratified, plan_simulation(stratified, 1), request.machine),
                      .buoyant_paces = against_runge_kutta(stratified, buoyant)};
  if (std::ranges::count(request.parallel.loopback, true) > 0) {
    settings.parallel = request.parallel;
    times.loopback = measure(settings).step;
  }
  return times;
}

}  // namespace batchelor
