#include "batchelor/bench/calibration.hpp"

#include <algorithm>

#include "batchelor/bench/long_steps.hpp"
#include "batchelor/core/stopwatch.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {
namespace {

// All ranks send at once, half-way round the job, so that several nodes use their network.
double exchange_seconds(const World& world, Runtime& runtime, Index bytes, int rounds) {
  const auto stream = runtime.device().make_stream(Priority::normal);
  const Buffer<char> out(runtime.device(), bytes);
  const Buffer<char> in(runtime.device(), bytes);
  stream->zero(out.data(), bytes);
  const int far = world.size() / 2;
  Exchange exchange = runtime.comm().prepare(
      Traffic::other,
      {{{world.rank_after(far), out.data(), bytes}}, {{world.rank_after(-far), in.data(), bytes}}});
  const auto time = [&](int times) {
    const Stopwatch watch;
    for (int i = 0; i < times; ++i) {
      runtime.comm().post(exchange, *stream);
      runtime.comm().wait(exchange, *stream);
    }
    stream->synchronise();
    return watch.seconds() / times;
  };
  time(2);
  return world.combined(time(rounds), Combine::maximum);
}

// Refine 8 shows the sweeps, refine 2 the flow, and a tiny grid what does not depend on the size.
void measure_device(Runtime& runtime, BenchCase request, Machine& machine) {
  const Index side = request.points;
  const auto time = [&](Index points, Index refine, Precision precision) {
    request.points = points;
    request.refine = refine;
    request.precision = precision;
    return time_solver(runtime, request);
  };
  const BenchResult fine = time(side, 8, Precision::fp64);
  machine.memory_bandwidth = 2 * double(side * side * side) * sizeof(double) / fine.copy;
  machine.double_copies = fine.scalar / fine.copy;
  machine.single_copies = time(side, 8, Precision::fp32).scalar / (fine.copy / 2);

  request.parallel.transforms = TransformChoice::library;
  const double library_flow = time(side, 2, Precision::fp64).flow;
  request.parallel.transforms = TransformChoice::automatic;
  const BenchResult coarse = time(side, 2, Precision::fp64);
  const double flow_copy = fine.copy / 8;
  machine.flow_copies = library_flow / flow_copy;
  machine.fused_share = coarse.flow / library_flow;
  constexpr double least_hand_over = 6;  // two copies of each component
  machine.hand_over_copies =
      std::max(least_hand_over, (coarse.stage.whole - coarse.scalar - coarse.flow) / flow_copy);

  const auto time_long_step = [&](Index refine, Precision precision) {
    request.refine = refine;
    request.precision = precision;
    return time_one_long_step(runtime, request);
  };
  machine.double_pass_copies = time_long_step(8, Precision::fp64).phase(Phase::passes) / fine.copy;
  machine.single_pass_copies =
      time_long_step(8, Precision::fp32).phase(Phase::passes) / (fine.copy / 2);
  machine.trajectory_copies =
      time_long_step(2, Precision::fp64).phase(Phase::trajectories) / flow_copy;

  constexpr Index tiny = 16;
  machine.stage_latency = time(machine.is_gpu ? 4 * tiny : tiny, 4, Precision::fp64).stage.whole;
}

}  // namespace

Machine calibrate(const World& world, const BenchCase& request) {
  Machine machine;
  {
    Runtime runtime(world, request.device, request.parallel);
    machine.name = runtime.device().description();
    machine.is_gpu = runtime.device().is_gpu();
    machine.memory_bytes = double(runtime.available_bytes());
    machine.link_measured = world.size() > 1;
    if (machine.link_measured) {
      const Index large = request.points * request.points * 128;  // about a stage's faces
      machine.link_latency = exchange_seconds(world, runtime, 8, 10 * request.repeats);
      machine.link_bandwidth =
          double(large) / exchange_seconds(world, runtime, large, request.repeats);
    }
  }
  // Ranks on a CPU share its memory's bandwidth, so they all work at once.
  if (world.is_root() || !machine.is_gpu) {
    const World alone(MPI_COMM_SELF);
    Runtime runtime(alone, machine.is_gpu ? DeviceChoice::gpu : DeviceChoice::cpu, {});
    if (!machine.is_gpu) open_cpu(world.node_size());  // a lone rank took every core
    measure_device(runtime, request, machine);
  }
  world.barrier();
  return machine;
}

}  // namespace batchelor
