#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <vector>

#include "batchelor/diagnostics/series.hpp"

namespace batchelor {

struct SeriesRow {
  Index step = 0;
  double time = 0;
  double dt = 0;
  std::vector<Column> columns;
};

// series.csv, written by one rank. Steps rise from row to row.
class SeriesFile {
 public:
  // Keeps the whole rows up to step `keep_through` and cuts off the rest, or starts the file if
  // there is none. One with other columns raises an InputError and is left as it is.
  SeriesFile(std::filesystem::path path, const std::vector<Column>& columns, Index keep_through);

  // The row outlives a kill of the process. One for a step that the file has already is skipped.
  void append(const SeriesRow& row);
  // The rows so far outlive a failure of the machine.
  void sync() const;

 private:
  void cut_back(const std::string& header, Index keep_through);

  std::filesystem::path path_;
  std::ofstream file_;
  std::optional<Index> last_step_;
};

}  // namespace batchelor
