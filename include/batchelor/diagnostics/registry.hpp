// The list of the groups of statistics. A group NAME is the file src/diagnostics/NAME.cu, which
// defines make_NAME. The build and the deck read this list too.
#pragma once

#include <string>
#include <vector>

// A deck that names no groups gets the first list. Add to the second, so that such a deck does not
// grow dearer.
// clang-format off
#define BATCHELOR_DEFAULT_GROUPS(GROUP)    \
  GROUP(spectra)                           \
  GROUP(moments)                           \
  GROUP(pdfs)                              \
  GROUP(conditional)                       \
  GROUP(structure_functions)               \
  GROUP(alignment)                         \
  GROUP(cuts)                              \
  GROUP(resolution)                        \
  GROUP(pairs)

#define BATCHELOR_STATISTICS_GROUPS(GROUP) \
  BATCHELOR_DEFAULT_GROUPS(GROUP)          \
  GROUP(transfer)                          \
  GROUP(line_spectra)                      \
  GROUP(axisymmetric_spectra)              \
  GROUP(profiles)                          \
  GROUP(velocity_structure_functions)      \
  GROUP(increment_pdfs)                    \
  GROUP(yaglom)                            \
  GROUP(joint_pdfs)                        \
  GROUP(conditional_diffusion)             \
  GROUP(velocity_cuts)                     \
  GROUP(pairs_across_grids)
// clang-format on

namespace batchelor {

// The names of the groups, in the order in which they are computed.
#define BATCHELOR_NAME(name) #name,
inline std::vector<std::string> statistics_groups() {
  return {BATCHELOR_STATISTICS_GROUPS(BATCHELOR_NAME)};
}
inline std::vector<std::string> default_statistics_groups() {
  return {BATCHELOR_DEFAULT_GROUPS(BATCHELOR_NAME)};
}
#undef BATCHELOR_NAME

}  // namespace batchelor
