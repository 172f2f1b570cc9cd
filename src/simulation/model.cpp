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
// written and read, and each cut axis reads the points within reach of its two faces. A GPU
// also spends that many points' time on starting a line, which its figures hold for lines of 512.
double extra_copies(const ScalarSettings& scalar, const Plan& plan, const Machine& machine) {
  double copies = 3 / double(scalar.refine * std::gcd(scalar.refine, segment_points));
  for (int axis = 0; axis < 3; ++axis) {
    const auto length = double(plan.cells.at(axis) * scalar.refine);
    const double within_reach = std::min(0.5, ccd::slow_reach / length);
    if (plan.layout.at(axis) > 1) copies += within_reach;
    if (machine.is_gpu) copies += within_reach - ccd::slow_reach / 512.0;
  }
  return copies;
}

// What its couplings read. The adjoint reads theta and passes a field `refine` times smaller on,
// and a reactant or a product reads the reactants other than itself. A range is found once a step.
double coupling_copies(const ScalarSettings& scalar, const SimulationSettings& settings) {
  double words = scalar.is_buoyant() ? 1 + 2 / double(scalar.refine) : 0;
  bool ranged = scalar.is_buoyant();
  for (const Reaction& reaction : settings.reactions) {
    const bool reactant = std::ranges::count(reaction.reactants, scalar.name) > 0;
    if (reaction.kind == ReactionKind::binary)
      words += reactant ? 1 : reaction.product == scalar.name ? 2 : 0;
    ranged = ranged || (reactant && reaction.kind != ReactionKind::decay);
  }
  return (words + (ranged && !settings.stepping.dt ? 1.0 / carpenter_kennedy.size() : 0)) / 2;
}

// A tracer's stage and its share of the sorting take as long as a copy of this many bytes.
constexpr Index bytes_like_a_tracer = 200;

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
    sweeps += ((single ? machine.single_copies : machine.double_copies) +
               extra_copies(scalar, plan, machine) + coupling_copies(scalar, settings)) *
              copy(points * word_bytes(scalar.precision));
    refined = refined || scalar.refine > 1;
  }
  if (settings.tracers) {
    const double share = double(Box{{}, plan.cells}.volume()) / double(settings.grid.size());
    sweeps += share * copy(settings.tracers->count * bytes_like_a_tracer);
    refined = true;
  }
  // The phase-shift rule evaluates twice, and on 3.4 times the modes. Without a spline the
  // hand-over is two copies of each component. What travels is packed and unpacked.
  constexpr double phase_shift_factor = 3;
  double hand_over = refined ? machine.hand_over_copies : settings.scalars.empty() ? 0 : 6;
  if (std::ranges::any_of(settings.scalars, &ScalarSettings::is_buoyant))
    hand_over += machine.hand_over_copies;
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
