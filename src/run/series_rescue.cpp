#include "batchelor/run/series_rescue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "batchelor/io/files.hpp"
#include "batchelor/run/job_records.hpp"

namespace batchelor {
namespace {

std::string begin_new_series(const OutputDirectory& directory, const std::string& fault) {
  return fmt::format(
      "{} is not as the run left it: {}. It is kept whole as {}, and a new one begins",
      directory.series().string(), fault, directory.set_aside_series().string());
}

std::string keep_a_copy(const OutputDirectory& directory, const std::string& reason) {
  const std::filesystem::path aside = directory.set_aside_series();
  write_text(directory.series(), read_text(aside));
  return fmt::format("{} {}. It is kept whole as {}", directory.series().string(), reason,
                     aside.string());
}

std::string report_missing(const OutputDirectory& directory, Index step) {
  return fmt::format("{} is missing, so a new one begins at step {}", directory.series().string(),
                     step);
}

std::string report_gap(const OutputDirectory& directory, const SeriesSurvey& survey, Index due) {
  const std::optional<Index> last = survey.last_step_before_mark;
  return keep_a_copy(
      directory, fmt::format("has lost its rows {}up to step {}, and goes on with that gap",
                             last ? fmt::format("after step {} and ", *last) : std::string(), due));
}

// A job begins at a checkpoint, which is still there unless it was a rolling one.
bool job_may_have_begun(const OutputDirectory& directory, Index after, Index before) {
  const std::optional<EarlierJob> job = read_timing(directory.timing());
  if (job && job->first_step > after && job->first_step < before) return true;
  const auto in_order = [](const std::filesystem::path& path) {
    return std::pair(path.native().size(), path);
  };
  return std::ranges::any_of(directory.checkpoints(), [&](const std::filesystem::path& path) {
    return in_order(path) > in_order(directory.checkpoint(after)) &&
           in_order(path) < in_order(directory.checkpoint(before));
  });
}

// Whether the row of step `due` was written and is gone. It was never written if the run began
// after it, or if a job that began after it changed output.series_every. In the second case, the
// spacing of the last rows explains where they end.
bool has_lost_rows(const OutputDirectory& directory, const SeriesSurvey& survey, Index due,
                   Index checkpoint_step) {
  const std::optional<Index> last = survey.last_step_before_mark;
  if (last >= due) return false;
  if (!last) return survey.first_step != checkpoint_step;
  const bool falls_short_of_own_spacing = survey.spacing > 0 && *last + survey.spacing <= due &&
                                          *last - survey.spacing != origin_step(directory.origin());
  return falls_short_of_own_spacing || !job_may_have_begun(directory, due, checkpoint_step);
}

}  // namespace

std::string rescue_series_before_restart(const OutputDirectory& directory) {
  if (!std::filesystem::exists(directory.series())) return "";
  const std::string fault = survey_series(directory.series(), {}).fault;
  return fault.empty() ? "" : begin_new_series(directory, fault);
}

SeriesRescue rescue_series_before_resuming(const OutputDirectory& directory,
                                           const SeriesMark& checkpoint, Index series_every) {
  namespace fs = std::filesystem;
  if (!fs::exists(directory.series())) {
    // A directory to which only a checkpoint was copied has never had a series.
    const bool had_one = fs::exists(directory.deck()) || fs::exists(directory.checkpointed());
    return {.warning = had_one ? report_missing(directory, checkpoint.step) : ""};
  }
  const SeriesSurvey survey = survey_series(directory.series(), checkpoint);
  if (!survey.fault.empty()) return {.warning = begin_new_series(directory, survey.fault)};

  SeriesRescue rescue{.first_step = survey.first_step};
  // The checkpoint's own row is not looked for, because it is computed again.
  const Index due = (checkpoint.step - 1) / series_every * series_every;
  if (checkpoint.step > 0 && has_lost_rows(directory, survey, due, checkpoint.step)) {
    rescue.warning = report_gap(directory, survey, due);
  } else if (survey.passes_mark && fs::exists(directory.timing()) &&
             !read_timing(directory.timing())) {
    // Only timing.json could tell whether those rows are a killed job's or a finished one's.
    rescue.warning = keep_a_copy(
        directory, fmt::format("is cut back to the checkpoint at step {}", checkpoint.step));
  }
  return rescue;
}

std::string rescue_disturbed_series(const OutputDirectory& directory, const SeriesMark& next,
                                    std::optional<Index> last_step) {
  if (!std::filesystem::exists(directory.series())) return report_missing(directory, next.step);
  const SeriesSurvey survey = survey_series(directory.series(), next);
  if (!survey.fault.empty()) return begin_new_series(directory, survey.fault);
  if (survey.last_step_before_mark < last_step) return report_gap(directory, survey, *last_step);
  return survey.passes_mark ? begin_new_series(directory, "it has rows of later steps") : "";
}

}  // namespace batchelor
