#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/core/results.hpp"

namespace batchelor {

struct SeriesRow {
  Index step = 0;
  double time = 0;
  double dt = 0;
  std::vector<Column> columns;
};

// series.csv, written by one rank. Steps rise from row to row. Its columns are all that any job has
// given it, and a row has `nan` in those for which it has no value.
class SeriesFile {
 public:
  // Keeps the whole rows up to step `keep_through` and cuts off the rest, or starts the file if
  // there is none. One that no run wrote raises an InputError and is left as it is.
  SeriesFile(std::filesystem::path path, const std::vector<Column>& columns, Index keep_through);

  // The row outlives a kill of the process. One for a step that the file has already is skipped.
  void append(const SeriesRow& row);
  // The rows so far outlive a failure of the machine.
  void sync() const;

 private:
  void cut_back(Index keep_through);
  void add_columns(const std::vector<Column>& columns);

  std::filesystem::path path_;
  std::vector<std::string> names_;  // of the columns after step, time and dt
  std::ofstream file_;
  std::optional<Index> last_step_;
};

}  // namespace batchelor
