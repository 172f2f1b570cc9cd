// The list of the groups of statistics. A group NAME is the file src/diagnostics/NAME.cu, which
// defines make_NAME. The build and the deck read this list too.
#pragma once

#include <string>
#include <vector>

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

// The names of the groups, in the order in which they are computed.
inline std::vector<std::string> statistics_groups() {
#define BATCHELOR_NAME(name) #name,
  return {BATCHELOR_STATISTICS_GROUPS(BATCHELOR_NAME)};
#undef BATCHELOR_NAME
}

}  // namespace batchelor
