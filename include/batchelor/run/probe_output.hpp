#pragma once

#include <optional>

#include "batchelor/deck/deck.hpp"
#include "batchelor/diagnostics/probes.hpp"
#include "batchelor/io/output_directory.hpp"
#include "batchelor/io/text/series_file.hpp"
#include "batchelor/run/progress.hpp"

namespace batchelor {

// Writes probes.csv, which has the form of series.csv and a row for every step.
class ProbeOutput {
 public:
  ProbeOutput(const World& world, const Deck& deck, Simulation& simulation, Progress& progress);

  // Cuts off the rows beyond the present step, even if the deck no longer has probes. The root
  // calls this when it takes over the directory.
  void open();
  bool any() const { return probes_.has_value(); }
  void write_row();  // collective

 private:
  const World& world_;
  const Clock& clock_;
  Progress& progress_;
  std::filesystem::path path_;
  std::optional<Probes> probes_;
  std::optional<SeriesFile> file_;  // on the root
};

}  // namespace batchelor
