#include "batchelor/io/series_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <sstream>
#include <system_error>

#include "batchelor/core/error.hpp"
#include "batchelor/io/files.hpp"

namespace batchelor {
namespace {

constexpr std::string_view first_columns = "step,time,dt";
constexpr const char* no_value = ",nan";

[[noreturn]] void fail_to(const std::string& action, const std::filesystem::path& path) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action + " " + path.string());
}

// Returns the step of a row, or nothing if the line is not a row with `commas` commas.
std::optional<Index> step_of(const std::string& line, Index commas) {
  Index step = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), step);
  if (error != std::errc() || *end != ',' || std::ranges::count(line, ',') != commas) return {};
  return step;
}

std::array<Index, 2> inode_and_size(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {Index(status.st_ino), Index(status.st_size)};
}

}  // namespace

SeriesFile::SeriesFile(std::filesystem::path path, const std::vector<Column>& columns,
                       Index keep_through)
    : path_(std::move(path)) {
  if (!std::filesystem::exists(path_)) write_text(path_, fmt::format("{}\n", first_columns));
  cut_back(keep_through);
  add_columns(columns);
}

void SeriesFile::cut_back(Index keep_through) {
  std::ifstream file(path_);
  if (!file) fail_to("read", path_);
  std::string line;
  // A line that ends the file with no newline was being written when the run was killed.
  const auto next_line = [&] { return std::getline(file, line).good(); };
  if (!next_line() || !(line + ",").starts_with(fmt::format("{},", first_columns)) ||
      line.ends_with('\r')) {
    throw InputError(
        fmt::format("{} does not begin with the header that a run writes; move it "
                    "away to resume",
                    path_.string()));
  }
  const Index commas = std::ranges::count(line, ',');
  std::istringstream header(line.substr(std::min(line.size(), first_columns.size() + 1)));
  for (std::string name; std::getline(header, name, ',');) places_.emplace(name, places_.size());

  std::streamoff kept = file.tellg();
  while (next_line()) {
    const std::optional<Index> step = step_of(line, commas);
    if (!step) continue;
    if (*step > keep_through) break;
    kept = file.tellg();
    last_step_ = step;
  }
  if (file.bad()) fail_to("read", path_);
  std::filesystem::resize_file(path_, kept);
}

// New columns go last, so that the old ones keep their places.
void SeriesFile::add_columns(const std::vector<Column>& columns) {
  std::string new_names;
  std::string padding;
  for (const Column& column : columns) {
    if (!places_.try_emplace(column.name, places_.size()).second) continue;
    new_names += "," + column.name;
    padding += no_value;
  }
  if (new_names.empty() && file_.is_open()) return;
  if (!new_names.empty()) {
    std::istringstream lines(read_text(path_));
    std::string text;
    for (std::string line; std::getline(lines, line);) {
      text += line.append(text.empty() ? new_names : padding).append("\n");
    }
    write_text(path_, text);
  }
  file_ = std::ofstream(path_, std::ios::app);
  if (!file_) fail_to("write", path_);
  identity_ = inode_and_size(path_);
}

void SeriesFile::append(const SeriesRow& row) {
  if (row.step == last_step_) return;
  add_columns(row.columns);
  std::vector<double> values(places_.size(), NAN);
  for (const Column& column : row.columns) values[places_.at(column.name)] = column.value;
  std::string line = fmt::format("{},{:.16e},{:.16e}", row.step, row.time, row.dt);
  for (const double value : values) {
    line += std::isnan(value) ? no_value : fmt::format(",{:.16e}", value);
  }
  if (!(file_ << line << '\n' << std::flush)) fail_to("write", path_);
  last_step_ = row.step;
  identity_[1] += std::ssize(line) + 1;
}

bool SeriesFile::was_disturbed() const { return inode_and_size(path_) != identity_; }

void SeriesFile::sync() const { sync_to_disk(path_); }

}  // namespace batchelor
