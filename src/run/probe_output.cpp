#include "batchelor/run/probe_output.hpp"

#include <fmt/format.h>

#include "batchelor/io/series_survey.hpp"

namespace batchelor {

ProbeOutput::ProbeOutput(const World& world, const Deck& deck, Simulation& simulation,
                         Progress& progress)
    : world_(world),
      clock_(simulation.clock()),
      progress_(progress),
      path_(OutputDirectory(deck.output.directory).probes()) {
  if (!deck.output.probes.empty()) probes_.emplace(simulation, deck.output.probes);
}

void ProbeOutput::open() {
  if (any() || std::filesystem::exists(path_)) reopen(clock_.step());
}

// A file that is not as a run left it is set aside whole, so that none of it is lost.
void ProbeOutput::reopen(Index keep_through) {
  const std::string fault =
      std::filesystem::exists(path_)
          ? survey_series(path_, SeriesMark{clock_.step(), clock_.time()}).fault
          : "";
  if (!fault.empty()) {
    if (!any()) return;
    progress_.warn(fmt::format("{} cannot be carried on, because {}. It is set aside as {}",
                               path_.string(), fault,
                               OutputDirectory::set_aside_file(path_).string()));
  }
  file_.emplace(path_, std::vector<Column>{}, keep_through);
}

void ProbeOutput::write_row() {
  if (!probes_) return;
  const SeriesRow row{clock_.step(), clock_.time(), clock_.dt(), probes_->measure()};
  if (file_ && file_->was_disturbed()) {
    progress_.warn(
        fmt::format("something else has changed {}, which may now lack rows", path_.string()));
    reopen(row.step - 1);
  }
  if (file_) file_->append(row);
  world_.barrier();  // without a time limit, since the root may have waited for the file
}

}  // namespace batchelor
