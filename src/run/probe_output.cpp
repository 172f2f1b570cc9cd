#include "batchelor/run/probe_output.hpp"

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
  if (!any() && !std::filesystem::exists(path_)) return;
  file_.emplace(path_, std::vector<Column>{}, SeriesMark{clock_.step(), clock_.time()},
                [this](const std::string& text) { progress_.warn(text); });
}

void ProbeOutput::write_row() {
  if (!probes_) return;
  const SeriesRow row{clock_.step(), clock_.time(), clock_.dt(), probes_->measure()};
  if (file_) file_->append(row);
  world_.barrier();  // without a time limit, since the root may have waited for the file
}

}  // namespace batchelor
