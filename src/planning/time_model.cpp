#include "batchelor/planning/time_model.hpp"

#include <algorithm>
#include <cmath>

#include "batchelor/numerics/runge_kutta.hpp"

namespace batchelor {

double expected_step_seconds(const SimulationSettings& settings, const Plan& plan,
                             const Machine& machine) {
  const auto copy = [&](double bytes) { return 2 * bytes / machine.memory_bandwidth; };
  const auto link = [&](const Load& load) {
    return double(load.bytes) / machine.link_bandwidth +
           double(load.exchanges) * machine.link_latency;
  };
  const Cost& cost = plan.cost;

  const double sweeps =
      copy(machine.double_copies * cost.double_sweep_bytes +
           machine.single_copies * cost.single_sweep_bytes + cost.copied_bytes +
           (machine.is_gpu ? cost.gpu_copied_bytes : 0) + double(cost.faces.bytes));
  // What the flow sends is also packed and unpacked.
  const double flow_copies = machine.flow_copies * cost.flow_stages +
                             machine.hand_over_copies * cost.hand_overs + cost.flow_copies;
  const double flow =
      copy(flow_copies * double(plan.flow_points) * sizeof(double) + 2 * double(cost.flow.bytes));

  // The flow waits for its own messages. A GPU can sweep meanwhile, and the CPU cannot.
  const bool overlap = settings.parallel.overlap;
  const double flow_chain = flow + link(cost.flow);
  const double scalar_chain =
      overlap ? std::max(sweeps, link(cost.faces)) : sweeps + link(cost.faces);
  double stage = flow_chain + scalar_chain;
  if (settings.parallel.flow_ranks > 0) {
    stage = std::max(flow_chain, scalar_chain);
  } else if (overlap && machine.is_gpu) {
    stage = std::max({flow + sweeps, flow_chain, link(cost.flow) + link(cost.faces)});
  }
  // The run loop makes one more reduction, to agree on whether to stop or to write a checkpoint.
  return stage_count * (machine.stage_latency + stage) +
         double(cost.collectives + 1) * std::log2(plan.ranks) * machine.link_latency;
}

}  // namespace batchelor
