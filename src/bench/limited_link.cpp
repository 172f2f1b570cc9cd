#include "batchelor/bench/limited_link.hpp"

#include <memory>
#include <utility>

#include "batchelor/device/delay.hpp"
#include "batchelor/simulation/simulation.hpp"
#include "cases.hpp"

namespace batchelor {
namespace {

// A lap has this many steps, one of which looks at the scalar's offset, as in a run.
constexpr int steps_in_a_cycle = 16;

// Delays each exchange by its bytes over the rate. The real transport's own time then stands for
// the latency.
class LimitedTransport final : public Transport {
 public:
  LimitedTransport(std::unique_ptr<Transport> inner, const double& rate)
      : inner_(std::move(inner)), rate_(rate) {}

  void prepare(const Messages& messages) override { inner_->prepare(messages); }
  void exchange(const Messages& messages, Stream& stream) override {
    if (rate_ < endless) delay(stream, double(messages.load().bytes) / rate_);
    inner_->exchange(messages, stream);
  }

 private:
  std::unique_ptr<Transport> inner_;
  const double& rate_;  // which may change while no exchange is in flight
};

// Nothing waits for the passes between the laps, so each lap finishes as many as it leaves.
LimitedLinkTimes::Step time_laps(Simulation& simulation, int repeats) {
  const Clock& clock = simulation.clock();
  const Index first_step = clock.step();
  simulation.runtime().timers().collect();
  simulation.step(endless);
  simulation.step(endless);
  Index substeps = 0;
  std::vector<double> seconds(repeats);
  for (double& lap : seconds) {
    lap = seconds_of([&] {
      for (int n = 0; n < steps_in_a_cycle; ++n) {
        simulation.step(endless);
        substeps += clock.substeps();
      }
    });
  }
  simulation.synchronise();
  StageTimes times{median(seconds) / steps_in_a_cycle, simulation.runtime().timers().collect()};
  for (double& phase : times.phases) phase /= double(clock.step() - first_step);
  return {times, double(substeps) / (double(repeats) * steps_in_a_cycle)};
}

}  // namespace

LimitedLinkTimes time_limited_link(const World& world, const BenchCase& request, double rate) {
  SimulationSettings settings = with_scheme(request, SchemeKind::semi_lagrangian, spin_up_time);
  settings.parallel = request.parallel;
  const Plan plan = plan_simulation(settings, 1);
  Machine machine = request.machine;
  machine.link_bandwidth = rate;
  LimitedLinkTimes times;
  for (const bool overlap : {true, false}) {
    settings.parallel.overlap = overlap;
    double present_rate = endless;  // the flow spins up at full speed
    Runtime runtime(world, request.device, settings.parallel,
                    [&](std::unique_ptr<Transport> inner) {
                      return std::make_unique<LimitedTransport>(std::move(inner), present_rate);
                    });
    require_room(runtime, request, plan.bytes);
    Simulation simulation(runtime, settings);
    simulation.initialise({});
    while (!simulation.scalars().front().started()) simulation.step(endless);
    simulation.synchronise();
    present_rate = rate;
    LimitedLinkTimes::Step& step = overlap ? times.overlapped : times.in_line;
    step = time_laps(simulation, request.repeats);
    if (machine.is_gpu == runtime.device().is_gpu())
      step.modelled = expected_step_seconds(settings, plan, machine);
    if (overlap) times.transport = runtime.transport_report();
  }
  return times;
}

}  // namespace batchelor
