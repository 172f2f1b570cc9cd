#include "batchelor/planning/time_model.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {
namespace {

// In forced turbulence a long step's CFL number on the flow's grid is about this many times its
// deformation.
constexpr double cfl_per_deformation = 4.2;

// One stage of one particle, with its share of the sorting, takes as long as copying so many bytes.
constexpr double bytes_like_a_tracer = 200;
constexpr double bytes_like_an_inertial_particle = 320;
// A formula's arithmetic makes its reading and writing slower by this factor.
constexpr double formula_slowing = 1.15;
// The kept modes of a vector field take as many bytes as one component's points. A force reads them
// and writes them, and the flow reads them again.
constexpr double copies_of_force = 1.5;

// A flow in single precision moves this share of the bytes, since its modes are still doubles.
constexpr double share_in_single = 0.59;

// A scalar's offset and precision are looked at in this share of the steps, which waits for its
// passes.
constexpr double interrupted_share = 1.0 / 16;

// The work of a stage's transforms, as a multiple of the flow's stage with two-thirds dealiasing.
// The phase-shift rule evaluates the advection twice, and keeps 3.4 times as many modes.
double flow_stages(const Cost& cost) {
  const double of_transform = cost.is_fused ? 0.155 : 0.125;
  return (cost.is_phase_shifted ? 3 : 1) * (1 + of_transform * cost.advecting_transforms) +
         of_transform * cost.flow_transforms;
}

double link_seconds(const Machine& machine, const Load& load) {
  return Link{machine.link_bandwidth, machine.link_latency}.seconds(load);
}

// Work on the flow's stream. What it sends is also packed and unpacked.
double flow_seconds(const Machine& machine, const Plan& plan, double copies, const Load& sent) {
  if (plan.cost.is_single) copies *= share_in_single;
  return copy_seconds(machine,
                      copies * double(plan.flow_points) * sizeof(double) + 2 * double(sent.bytes));
}

double stage_seconds(const ParallelSettings& parallel, const Plan& plan, const Machine& machine) {
  const Cost& cost = plan.cost;
  const double sweeps = copy_seconds(
      machine, machine.double_copies * cost.double_sweep_bytes +
                   machine.single_copies * cost.single_sweep_bytes + cost.copied_bytes +
                   formula_slowing * cost.formula_bytes + bytes_like_a_tracer * cost.tracers +
                   bytes_like_an_inertial_particle * cost.inertial_particles +
                   (machine.is_gpu ? cost.gpu_copied_bytes : 0) + double(cost.faces.bytes));
  const double flow = flow_seconds(
      machine, plan,
      machine.flow_copies * (cost.is_fused ? machine.fused_share : 1) * flow_stages(cost) +
          copies_of_force * cost.forces + machine.hand_over_copies * cost.hand_overs +
          cost.flow_copies,
      cost.flow);
  const double flow_link = link_seconds(machine, cost.flow);
  const double face_link = link_seconds(machine, cost.faces);

  // The flow waits for its own messages. A GPU can sweep meanwhile, and the CPU cannot.
  const double flow_chain = flow + flow_link;
  const double scalar_chain = parallel.overlap ? std::max(sweeps, face_link) : sweeps + face_link;
  if (parallel.flow_ranks > 0) return std::max(flow_chain, scalar_chain);
  if (parallel.overlap && machine.is_gpu) {
    return std::max({flow + sweeps, flow_chain, flow_link + face_link});
  }
  return flow_chain + scalar_chain;
}

double pass_seconds(const LongStepCost& cost, const Machine& machine) {
  return copy_seconds(machine, machine.double_pass_copies * cost.double_pass_bytes +
                                   machine.single_pass_copies * cost.single_pass_bytes +
                                   cost.copied_bytes + formula_slowing * cost.formula_bytes +
                                   double(cost.ghosts.bytes));
}

// The work that follows the substeps of a long step. The ghosts' messages are hidden behind the
// passes that they serve.
double long_step_seconds(const ParallelSettings& parallel, const Plan& plan,
                         const Machine& machine) {
  const LongStepCost& cost = plan.cost.long_step;
  const double passes = pass_seconds(cost, machine);
  const double ghost_link = link_seconds(machine, cost.ghosts);
  return flow_seconds(machine, plan, machine.hand_over_copies * cost.hand_overs, cost.flow) +
         link_seconds(machine, cost.flow) +
         copy_seconds(machine, machine.trajectory_copies * cost.trajectory_bytes) +
         (parallel.overlap ? std::max(passes, ghost_link) : passes + ghost_link) +
         stage_count * machine.stage_latency;
}

// Whether the passes are sure to run beside the next step's flow. They do not if anything reads a
// scalar between steps, or if the stages have work of their own to queue behind the passes.
bool passes_hide_flow(const SimulationSettings& settings, const Cost& cost,
                      const Machine& machine) {
  const auto is_in_the_way = [](const ScalarSettings& scalar) {
    return !scalar.takes_long_steps() || scalar.is_buoyant() || scalar.adaptation;
  };
  return machine.is_gpu && settings.parallel.overlap && settings.parallel.flow_ranks == 0 &&
         !cost.long_step.holds_up_flow && !cost.reads_spline &&
         std::ranges::none_of(settings.scalars, is_in_the_way);
}

}  // namespace

double copy_seconds(const Machine& machine, double bytes) {
  return 2 * bytes / machine.memory_bandwidth;
}

Index expected_substeps(const SimulationSettings& settings) {
  if (!settings.takes_long_steps()) return 1;
  if (settings.stepping.dt) return settings.stepping.substeps;
  Index finest = 1;
  for (const ScalarSettings& scalar : settings.scalars) {
    if (!scalar.takes_long_steps()) finest = std::max(finest, scalar.refine);
  }
  const double cfl = cfl_per_deformation * settings.stepping.deformation * double(finest);
  return 2 * Index(std::ceil(std::min(64.0, cfl / (2 * settings.stepping.cfl))));
}

// The ghosts take their share of the link first.
double hidden_seconds(const SimulationSettings& settings, const Plan& plan, const Machine& machine,
                      Index substeps) {
  if (!passes_hide_flow(settings, plan.cost, machine)) return 0;
  const LongStepCost& cost = plan.cost.long_step;
  const double flow_link = double(substeps * stage_count) * link_seconds(machine, plan.cost.flow) +
                           link_seconds(machine, cost.flow);
  return std::clamp(pass_seconds(cost, machine) - link_seconds(machine, cost.ghosts), 0.0,
                    flow_link);
}

double expected_step_seconds(const SimulationSettings& settings, const Plan& plan,
                             const Machine& machine, std::optional<Index> given_substeps) {
  const Index substeps = given_substeps.value_or(expected_substeps(settings));
  // The run loop makes one more reduction, to agree on whether to stop or to write a checkpoint.
  // The budgets make one in every substep.
  const Index reductions = plan.cost.collectives + substeps;
  return double(substeps * stage_count) *
             (machine.stage_latency + stage_seconds(settings.parallel, plan, machine)) +
         (settings.takes_long_steps() ? long_step_seconds(settings.parallel, plan, machine) : 0) +
         double(reductions) * std::log2(plan.ranks) * machine.link_latency -
         (1 - interrupted_share) * hidden_seconds(settings, plan, machine, substeps);
}

}  // namespace batchelor
