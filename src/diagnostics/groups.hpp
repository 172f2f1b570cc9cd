// The register of the groups of statistics. A group NAME is the file NAME.cu, which defines
// make_NAME. The build reads this list too.
#pragma once

#include "diagnostic.hpp"

// clang-format off
#define BATCHELOR_STATISTICS_GROUPS(GROUP) \
  GROUP(spectra)                           \
  GROUP(moments)                           \
  GROUP(pdfs)                              \
  GROUP(conditional)                       \
  GROUP(structure_functions)               \
  GROUP(alignment)                         \
  GROUP(cuts)                              \
  GROUP(resolution)                        \
  GROUP(pairs)
// clang-format on

namespace batchelor {

#define BATCHELOR_DECLARE(name) std::unique_ptr<Diagnostic> make_##name(Workshop& workshop);
BATCHELOR_STATISTICS_GROUPS(BATCHELOR_DECLARE)
#undef BATCHELOR_DECLARE

}  // namespace batchelor
