// Tells whether series.csv is still as a run leaves it. Only then is it safe to cut rows from it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "batchelor/core/box.hpp"

namespace batchelor {

// The state from which a series is to go on.
struct SeriesMark {
  Index step = 0;
  double time = 0;
};

struct SeriesSurvey {
  // The first thing in the file that no run writes, or an empty string. The other members are
  // complete only if there is none.
  std::string fault;
  std::optional<Index> first_step;
  std::optional<Index> last_step_before_mark;
  Index spacing = 0;  // the steps from the row before that one, or 0 if there is no such row
  bool passes_mark = false;
};

// Reads the whole file. A run writes a header, rows in its own notation whose steps increase and
// whose times agree with the mark, and at most the beginning of one more row, if it is killed.
SeriesSurvey survey_series(const std::filesystem::path& path,
                           const std::optional<SeriesMark>& mark);

}  // namespace batchelor
