#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <map>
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

// Writes series.csv or probes.csv, on one rank. The step increases from row to row. The file has
// every column that any job of the run has written, and a row has `nan` where it has no value.
class SeriesFile {
 public:
  // Opens the file, or creates it. It keeps the complete rows up to step `keep_through`, and cuts
  // off the rest, so the caller must first see with survey_series that the file is a run's own. A
  // file without a run's header raises an InputError and is left as it is.
  SeriesFile(std::filesystem::path path, const std::vector<Column>& columns, Index keep_through);

  // Appends a row and flushes it, so that it survives if the process is killed. A row with the same
  // step as the file's last is skipped.
  void append(const SeriesRow& row);
  // Forces the rows onto the disk, so that they survive a failure of the machine.
  void sync() const;
  // Whether something else has removed, replaced or resized the file since the last row.
  bool was_disturbed() const;
  std::optional<Index> last_step() const { return last_step_; }

 private:
  void cut_back(Index keep_through);
  void add_columns(const std::vector<Column>& columns);

  std::filesystem::path path_;
  std::map<std::string, std::size_t> places_;  // of the columns after step, time and dt
  std::ofstream file_;
  std::optional<Index> last_step_;
  std::array<Index, 2> identity_{};  // the inode and the size that the file should have
};

}  // namespace batchelor
