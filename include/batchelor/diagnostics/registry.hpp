// The list of the groups of statistics. GROUP(NAME, KIND) stands for the file
// src/diagnostics/groups/KIND/NAME.cu, which defines make_NAME. The build and the deck read this
// list too. The kind says what a group needs of a scalar:
//   local        its pieces, and those of its derivatives
//   whole_lines  one dense array, from which whole lines are gathered
//   velocity     nothing
#pragma once

#include <string>
#include <vector>

// A deck that names no groups gets the first list, and potential_energy if it has a buoyant scalar.
// Add to the second, so that such a deck does not grow dearer.
// clang-format off
#define BATCHELOR_DEFAULT_GROUPS(GROUP)         \
  GROUP(spectra, whole_lines)                   \
  GROUP(moments, local)                         \
  GROUP(pdfs, local)                            \
  GROUP(conditional, local)                     \
  GROUP(structure_functions, whole_lines)       \
  GROUP(alignment, local)                       \
  GROUP(cuts, local)                            \
  GROUP(resolution, whole_lines)                \
  GROUP(pairs, whole_lines)

#define BATCHELOR_STATISTICS_GROUPS(GROUP)      \
  BATCHELOR_DEFAULT_GROUPS(GROUP)               \
  GROUP(transfer, whole_lines)                  \
  GROUP(line_spectra, whole_lines)              \
  GROUP(axisymmetric_spectra, whole_lines)      \
  GROUP(profiles, local)                        \
  GROUP(velocity_structure_functions, velocity) \
  GROUP(increment_pdfs, whole_lines)            \
  GROUP(yaglom, whole_lines)                    \
  GROUP(joint_pdfs, local)                      \
  GROUP(conditional_diffusion, local)           \
  GROUP(velocity_cuts, velocity)                \
  GROUP(pairs_across_grids, whole_lines)        \
  GROUP(potential_energy, whole_lines)          \
  GROUP(concentration, local)
// clang-format on

namespace batchelor {

// The names of the groups, in the order in which they are computed.
#define BATCHELOR_NAME(name, kind) #name,
inline std::vector<std::string> statistics_groups() {
  return {BATCHELOR_STATISTICS_GROUPS(BATCHELOR_NAME)};
}

// Such a group cannot serve a scalar in tiles.
inline bool needs_whole_lines(const std::string& group) {
  std::string kind_of_group;
#define BATCHELOR_MATCH(name, kind) \
  if (group == #name) kind_of_group = #kind;
  BATCHELOR_STATISTICS_GROUPS(BATCHELOR_MATCH)
#undef BATCHELOR_MATCH
  return kind_of_group == "whole_lines";
}

inline std::vector<std::string> default_statistics_groups(bool has_tiles = false) {
  std::vector<std::string> groups{BATCHELOR_DEFAULT_GROUPS(BATCHELOR_NAME)};
  if (has_tiles) std::erase_if(groups, needs_whole_lines);
  return groups;
}
#undef BATCHELOR_NAME

}  // namespace batchelor
