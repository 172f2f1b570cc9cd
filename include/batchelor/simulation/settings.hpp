#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/comm/settings.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/flow/settings.hpp"
#include "batchelor/scalar/settings.hpp"
#include "batchelor/tracers/settings.hpp"

namespace batchelor {

struct StepControl {
  std::optional<double> dt;  // fixed; if absent, `cfl` governs
  double cfl = 0.8;
};

enum class ReactionKind : std::uint8_t {
  decay,       // of one scalar, at rate theta
  fisher_kpp,  // growth of one, at rate max(theta, 0) (1 - theta)
  binary,      // A + B -> P, at rate A B
};

struct Reaction {
  std::string name;
  ReactionKind kind{};
  double rate{};
  std::vector<std::string> reactants;
  std::optional<std::string> product;
};

struct SimulationSettings {
  Grid grid;  // the flow's
  FlowSettings flow;
  std::vector<ScalarSettings> scalars;
  StepControl stepping;
  ParallelSettings parallel;
  bool budgets = true;
  std::vector<Reaction> reactions;
  std::optional<TracerSettings> tracers;

  bool any_adapts() const {
    return std::ranges::any_of(scalars,
                               [](const ScalarSettings& s) { return s.adaptation.has_value(); });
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
