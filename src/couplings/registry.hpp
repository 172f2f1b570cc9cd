// The list of the couplings. A coupling NAME is the file NAME.cu, which defines make_NAME. The
// build reads this list too. Its order is that of the terms in the budgets.
#pragma once

#include "batchelor/couplings/coupling.hpp"

// clang-format off
#define BATCHELOR_COUPLINGS(COUPLING) \
  COUPLING(buoyancy)                  \
  COUPLING(predicted_buoyancy)        \
  COUPLING(rotation)                  \
  COUPLING(body_force)                \
  COUPLING(drag)                      \
  COUPLING(reactions)                 \
  COUPLING(sources)                   \
  COUPLING(scalar_forcing)            \
  COUPLING(offsets)                   \
  COUPLING(rate_limits)
// clang-format on

namespace batchelor {

#define BATCHELOR_DECLARE(name) \
  std::unique_ptr<Coupling> make_##name(const CouplingContext& context);
BATCHELOR_COUPLINGS(BATCHELOR_DECLARE)
#undef BATCHELOR_DECLARE

}  // namespace batchelor
