#include "batchelor/io/series_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <system_error>

#include "batchelor/core/error.hpp"
#include "batchelor/io/files.hpp"

namespace batchelor {
namespace {

std::string header_of(const std::vector<Column>& columns) {
  std::string header = "step,time,dt";
  for (const Column& column : columns) header += "," + column.name;
  return header;
}

// The step of a line that has all the columns of `header`.
std::optional<Index> step_of(const std::string& line, const std::string& header) {
  Index step = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), step);
  const bool whole = std::ranges::count(line, ',') == std::ranges::count(header, ',');
  if (error != std::errc() || *end != ',' || !whole) return {};
  return step;
}

}  // namespace

SeriesFile::SeriesFile(std::filesystem::path path, const std::vector<Column>& columns,
                       Index keep_through)
    : path_(std::move(path)) {
  const std::string header = header_of(columns);
  if (std::filesystem::exists(path_)) {
    cut_back(header, keep_through);
  } else {
    write_text(path_, header + "\n");
  }
  file_.open(path_, std::ios::app);
  if (!file_) throw std::system_error(errno, std::generic_category(), path_.string());
}

void SeriesFile::cut_back(const std::string& header, Index keep_through) {
  std::ifstream file(path_);
  if (!file) throw std::system_error(errno, std::generic_category(), path_.string());
  std::string line;
  // A line that ends the file with no newline was being written when the run was killed.
  const auto next_line = [&] { return std::getline(file, line).good(); };
  if (!next_line() || line != header) {
    throw InputError(fmt::format("{} does not have this run's columns ({}); move it away to resume",
                                 path_.string(), header));
  }
  std::streamoff kept = file.tellg();
  while (next_line()) {
    const std::optional<Index> step = step_of(line, header);
    if (!step) continue;
    if (*step > keep_through) break;
    kept = file.tellg();
    last_step_ = step;
  }
  if (file.bad()) throw Error("cannot read " + path_.string());
  std::filesystem::resize_file(path_, kept);
}

void SeriesFile::append(const SeriesRow& row) {
  if (row.step == last_step_) return;
  std::string line = fmt::format("{},{:.16e},{:.16e}", row.step, row.time, row.dt);
  for (const Column& column : row.columns) line += fmt::format(",{:.16e}", column.value);
  if (!(file_ << line << '\n' << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  }
  last_step_ = row.step;
}

void SeriesFile::sync() const { sync_to_disk(path_); }

}  // namespace batchelor
