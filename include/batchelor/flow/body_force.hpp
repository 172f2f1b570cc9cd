// The interface by which couplings apply body forces to the flow. The forces add up, and each has
// its own term in the budget of the energy.
#pragma once

#include <string>

#include "batchelor/flow/modes.hpp"

namespace batchelor {

// The sum of the forces at one stage, on this rank's modes.
struct ForceSum {
  const FlowSite& site;
  View<const Mode> velocity;
  View<Mode> total;
  bool is_empty = true;     // nothing has been added yet, and `total` holds no values
  double* power = nullptr;  // where the present force's power is to go, if budgets are kept
};

class Force {
 public:
  virtual ~Force() = default;

  // The budget's column is energy_by_NAME.
  virtual std::string name() const = 0;
  // Calls add_force(sum, kernel) once, or not at all if the force does not act yet. It may borrow
  // the flow's workspace and use its transform. Collective, on the flow's stream.
  virtual void add_to(ForceSum& sum, double time) = 0;
};

}  // namespace batchelor
