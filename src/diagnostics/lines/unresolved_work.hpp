#pragma once

#include <map>

#include "batchelor/comm/redistribution.hpp"
#include "derived_fields.hpp"

namespace batchelor {

// Estimates the work that buoyancy would do on the modes that the flow does not keep. There its
// solenoidal part f would balance viscosity, and so do the work |f|^2 / (nu k^2).
class UnresolvedWork {
 public:
  explicit UnresolvedWork(StatisticsContext& context);

  // Collective. It overwrites the scalars' coefficients.
  double measure(const std::vector<DerivedFields*>& scalars);

 private:
  double along(int axis, const std::vector<DerivedFields*>& scalars);

  StatisticsContext& context_;
  // These add a scalar's coefficients to those of one that is no coarser, by their two refines.
  std::map<std::pair<Index, Index>, Redistribution> to_finer_;
};

}  // namespace batchelor
