#include "batchelor/simulation/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "batchelor/numerics/ccd.hpp"
#include "batchelor/numerics/lines.hpp"
#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {
namespace {

// Copies of one of its fields that a scalar adds to its sweeps: each velocity component's knots are
// written and read, and each cut axis reads the points within reach of its two faces.
double extra_copies(const ScalarSettings& scalar, const Plan& plan) {
  double copies = 3 / double(scalar.refine * std::gcd(scalar.refine, segment_points));
  for (int axis = 0; axis < 3; ++axis) {
    const auto length = double(plan.cells.at(axis) * scalar.refine);
    if (plan.layout.at(axis) > 1) copies += std::min(0.5, ccd::slow_reach / length);
  }
  return copies;
}

}  // namespace

double expected_step_seconds(const SimulationSettings& settings, const Plan& plan,
                             const Machine& machine) {
  const auto copy = [&](Index bytes) { return 2 * double(bytes) / machine.memory_bandwidth; };
  const auto link = [&](const Load& load) {
    return double(load.bytes) / machine.link_bandwidth +
           double(load.exchanges) * machine.link_latency;
  };

  double sweeps = copy(plan.faces.bytes);
  bool refined = false;
  for (const ScalarSettings& scalar : settings.scalars) {
    const bool single = scalar.precision == Precision::fp32;
    const Index points =
        Box{{}, plan.cells}.scaled({scalar.refine, scalar.refine, scalar.refine}).volume();
    sweeps +=
        ((single ? machine.single_copies : machine.double_copies) + extra_copies(scalar, plan)) *
        copy(points * word_bytes(scalar.precision));
    refined = refined || scalar.refine > 1;
  }
  // The phase-shift rule evaluates twice, and on 3.4 times the modes. Without a spline the
  // hand-over is two copies of each component. What travels is packed and unpacked.
  constexpr double phase_shift_factor = 3;
  const double hand_over = settings.scalars.empty() ? 0 : refined ? machine.hand_over_copies : 6;
  const double flow_copies =
      machine.flow_copies *
      (settings.flow.dealias == Dealias::phase_shift ? phase_shift_factor : 1);
  const double flow = (flow_copies + hand_over) * copy(plan.flow_points * Index{sizeof(double)}) +
                      2 * copy(plan.flow.bytes);

  // The flow waits for its own messages. A GPU can sweep meanwhile, and the CPU cannot.
  const bool overlap = settings.parallel.overlap;
  const double flow_chain = flow + link(plan.flow);
  const double scalar_chain =
      overlap ? std::max(sweeps, link(plan.faces)) : sweeps + link(plan.faces);
  double stage = flow_chain + scalar_chain;
  if (settings.parallel.flow_ranks > 0) {
    stage = std::max(flow_chain, scalar_chain);
  } else if (overlap && machine.is_gpu) {
    stage = std::max({flow + sweeps, flow_chain, link(plan.flow) + link(plan.faces)});
  }
  constexpr double reductions = 3;  // that choose the step
  return carpenter_kennedy.size() * (machine.stage_latency + stage) +
         reductions * std::log2(plan.ranks) * machine.link_latency;
}

}  // namespace batchelor
