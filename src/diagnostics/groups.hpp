// Declares the function make_NAME, which the file of each group of statistics defines.
#pragma once

#include "batchelor/diagnostics/registry.hpp"
#include "diagnostic.hpp"

namespace batchelor {

#define BATCHELOR_DECLARE(name, kind) \
  std::unique_ptr<Diagnostic> make_##name(StatisticsContext& context);
BATCHELOR_STATISTICS_GROUPS(BATCHELOR_DECLARE)
#undef BATCHELOR_DECLARE

}  // namespace batchelor
