#include "batchelor/diagnostics/statistics.hpp"

namespace batchelor {

std::vector<Dataset> sample_tracers(Simulation& simulation) {
  simulation.synchronise();
  Tracers& tracers = *simulation.tracers();
  const Index count = tracers.settings().count;
  const Box rows = tracers.rows(3);
  std::vector<Dataset> datasets;
  datasets.push_back({tracer_position_path, 2, {3, count, 1}, rows, tracers.positions()});
  datasets.push_back({"/tracers/velocity",
                      2,
                      {3, count, 1},
                      rows,
                      tracers.velocities(simulation.flow().spline_coefficients())});
  for (const Scalar& scalar : simulation.scalars()) {
    if (!scalar.started()) continue;
    datasets.push_back({"/tracers/scalars/" + scalar.settings().name,
                        1,
                        {count, 1, 1},
                        {{rows.first[1], 0, 0}, {rows.count[1], 1, 1}},
                        tracers.values(scalar.theta(), scalar.settings().refine)});
  }
  return datasets;
}

}  // namespace batchelor
