// A job cuts or removes series.csv only if that is as a run left it. Any other is first kept whole,
// as series-N.csv. These functions run on one rank, and return a warning or an empty string.
#pragma once

#include <string>

#include "batchelor/io/output_directory.hpp"
#include "batchelor/io/series_survey.hpp"

namespace batchelor {

// For a run that was killed before its first checkpoint, and starts again.
std::string rescue_series_before_restart(const OutputDirectory& directory);

struct SeriesRescue {
  std::string warning;
  std::optional<Index> first_step;  // of the rows that series.csv is left with
};

// For a run that resumes from `checkpoint`, whose job wrote a row every `series_every` steps. Call
// it while timing.json is still the earlier job's.
SeriesRescue rescue_series_before_resuming(const OutputDirectory& directory,
                                           const SeriesMark& checkpoint, Index series_every);

// For a job that finds, when it is about to write the row of `next`, that something else has
// changed the file. `last_step` is that of the row which the file should end with.
std::string rescue_disturbed_series(const OutputDirectory& directory, const SeriesMark& next,
                                    std::optional<Index> last_step);

}  // namespace batchelor
