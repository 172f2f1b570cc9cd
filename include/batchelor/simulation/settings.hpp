#pragma once

#include <optional>
#include <vector>

#include "batchelor/comm/settings.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/flow/settings.hpp"
#include "batchelor/scalar/settings.hpp"

namespace batchelor {

struct StepControl {
  std::optional<double> dt;  // fixed; if absent, `cfl` governs
  double cfl = 0.8;
};

struct SimulationSettings {
  Grid grid;  // the flow's
  FlowSettings flow;
  std::vector<ScalarSettings> scalars;
  StepControl stepping;
  ParallelSettings parallel;
  bool budgets = true;
};

}  // namespace batchelor
