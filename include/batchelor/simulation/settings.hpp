#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "batchelor/comm/settings.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/couplings/settings.hpp"
#include "batchelor/flow/settings.hpp"
#include "batchelor/numerics/step_survey.hpp"
#include "batchelor/scalar/settings.hpp"

namespace batchelor {

// A kind of output that falls due at every multiple of an interval, from a time on.
struct Schedule {
  std::string key;  // in the deck
  double interval = 0;
  double first_time = 0;
};

struct SimulationSettings {
  Grid grid;  // the flow's
  FlowSettings flow;
  std::vector<ScalarSettings> scalars;
  StepControl stepping;
  ParallelSettings parallel;
  bool budgets = true;
  CouplingSettings couplings;
  bool spares_memory = false;  // whether the library's transforms were chosen because only they fit

  bool takes_long_steps() const {
    return std::ranges::any_of(scalars, &ScalarSettings::takes_long_steps);
  }

  bool any_adapts() const {
    return std::ranges::any_of(scalars,
                               [](const ScalarSettings& s) { return s.adaptation.has_value(); });
  }

  bool has_tiles() const {
    return std::ranges::any_of(scalars,
                               [](const ScalarSettings& s) { return s.tiling.has_value(); });
  }

  // Whether a run may come to need more memory than it starts with.
  bool may_grow() const {
    return any_adapts() || has_tiles() ||
           std::ranges::count(scalars, Precision::fp32, &ScalarSettings::precision) > 0;
  }

  // With every grid that adapts at its highest.
  SimulationSettings at_finest() const {
    SimulationSettings finest = *this;
    for (ScalarSettings& scalar : finest.scalars) {
      if (scalar.adaptation) scalar.refine = scalar.adaptation->highest;
    }
    return finest;
  }
};

}  // namespace batchelor
