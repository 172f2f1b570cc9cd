#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <functional>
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

// The state from which a series is to go on, and what is known of the rows that were written.
struct SeriesMark {
  Index step = 0;
  double time = 0;
  bool keeps_row = true;     // whether a row of that very step stays. The file's first always does
  std::optional<Index> due;  // a step that the rows had reached
  bool may_cut = true;       // whether any rows of later steps are known to be a killed job's
};

// Writes series.csv or probes.csv, on one rank. The step increases from row to row. The file has
// every column that any job of the run has written, and a row has `nan` where it has no value.
//
// A file that is not as it was left is kept whole, as series-N.csv or probes-N.csv, with a warning.
// The series then goes on from that file's rows if a run could have written them all, and otherwise
// begins again.
class SeriesFile {
 public:
  using Warn = std::function<void(const std::string&)>;

  // Opens the file, or creates it, and cuts it back to the mark.
  SeriesFile(std::filesystem::path path, const std::vector<Column>& columns, const SeriesMark& mark,
             Warn warn);

  // Appends a row and flushes it, so that it survives if the process is killed. A row with the same
  // step as the file's last is skipped.
  void append(const SeriesRow& row);

 private:
  void cut_back(const SeriesMark& mark);
  void add_columns(const std::vector<Column>& columns);

  std::filesystem::path path_;
  Warn warn_;
  std::map<std::string, std::size_t> places_;  // of the columns after step, time and dt
  std::ofstream file_;
  std::optional<Index> last_step_;
  std::array<Index, 2> identity_{};  // the inode and the size that the file should have
};

}  // namespace batchelor
