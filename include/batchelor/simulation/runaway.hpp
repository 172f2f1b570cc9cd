// Watches for unstable stratification that runs away. In a periodic box, columns of fluid that rise
// and sink without end are exact solutions of the whole equations. These elevator modes grow
// exponentially until something breaks them up, and no grid or step can follow them for ever.
#pragma once

#include <span>
#include <string>

#include "batchelor/simulation/ledger.hpp"

namespace batchelor {

class RunawayWatch {
 public:
  // Whether the mean gradient of some buoyant scalar that has started is top-heavy.
  static bool is_needed(std::span<const Scalar> scalars);

  // Judges the state after a step, unless the flow is no longer finite. Collective.
  void look(const Flow& flow, const FlowSummary& summary, std::span<const Scalar> scalars,
            const Ledger& ledger, double time);

  // While elevator modes rule the flow, and just after they burst, they are the cause of whatever
  // else goes wrong. This then says so, with what to do about it, and is otherwise empty.
  const std::string& cause() const { return cause_; }
  // Whether they are so fast that the run must end.
  bool has_run_away() const;

 private:
  std::string cause_;
  double speed_ = 0;  // the greatest r.m.s. speed of this burst, over the free-fall speed
  double end_of_burst_ = 0;
};

}  // namespace batchelor
