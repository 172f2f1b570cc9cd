#include "batchelor/io/text/series_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "batchelor/io/files.hpp"

namespace batchelor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view first_columns = "step,time,dt";
constexpr const char* no_value = ",nan";

std::array<Index, 2> inode_and_size(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {Index(status.st_ino), Index(status.st_size)};
}

struct Moment {
  Index step = 0;
  double time = 0;
};

// Returns the step and time of a line, if it is a step and `reals` numbers as `append` writes them.
std::optional<Moment> parse_row(const std::string& line, std::size_t reals) {
  constexpr std::string_view mantissa = "1.2345678901234567";
  const char* end = line.data() + line.size();
  Moment row;
  auto [next, error] = std::from_chars(line.data(), end, row.step);
  for (std::size_t n = 0; n < reals; ++n) {
    if (error != std::errc() || *next != ',') return {};
    const char* digits = next + (next[1] == '-' ? 2 : 1);
    double value = 0;
    next = std::from_chars(next + 1, end, value).ptr;
    const bool has_all_digits =
        next - digits > std::ssize(mantissa) && digits[mantissa.size()] == 'e';
    if (std::isfinite(value) && !has_all_digits) return {};
    if (n == 0) row.time = value;
  }
  return next == end ? std::optional(row) : std::nullopt;
}

bool agrees_with(const Moment& row, const SeriesMark& mark) {
  if (row.step == mark.step) return std::abs(row.time - mark.time) <= 1e-12 * std::abs(mark.time);
  return row.step < mark.step ? row.time <= mark.time : row.time > mark.time;
}

// Whether a last line with no newline can be a row that was being written when a job was killed.
// The rows up to a checkpoint are on disk before it is. A power cut can leave zeros after them.
bool is_torn_row(const std::string& line, const SeriesMark& mark) {
  using namespace std::string_view_literals;
  Index step = 0;
  const bool has_step = *std::from_chars(line.data(), line.data() + line.size(), step).ptr == ',';
  return line.find_first_not_of("0123456789+-.,einaf\0"sv) == std::string::npos &&
         (!has_step || step >= mark.step);
}

// The part of a file that a series goes on from.
struct StoredRows {
  std::string fault;  // how the file differs from what was left, if it does
  std::streamoff bytes = 0;
  std::map<std::string, std::size_t> places;
  std::optional<Index> last_step;
};

StoredRows read_rows(const fs::path& path, const SeriesMark& mark) {
  if (!fs::is_regular_file(path)) return {.fault = "it is not a regular file"};
  std::ifstream file(path, std::ios::binary);
  std::string line;
  if (!std::getline(file, line).good() || line.ends_with('\r') ||
      !(line + ",").starts_with(fmt::format("{},", first_columns))) {
    return {.fault = "its first line is not a header that a run writes"};
  }
  StoredRows rows{.bytes = file.tellg()};
  std::istringstream header(line.substr(std::min(line.size(), first_columns.size() + 1)));
  for (std::string name; std::getline(header, name, ',');) {
    if (!rows.places.emplace(name, rows.places.size()).second)
      return {.fault = "it has two columns named " + name};
  }
  std::optional<Index> reached;
  for (Index number = 2; std::getline(file, line); ++number) {
    if (file.eof() && is_torn_row(line, mark)) break;
    const std::optional<Moment> row = parse_row(line, 2 + rows.places.size());
    if (file.eof() || !row || row->step <= reached || !agrees_with(*row, mark))
      return {.fault = fmt::format("line {} is not a row that this run wrote", number)};
    if (row->step < mark.step || (row->step == mark.step && (mark.keeps_row || !reached))) {
      rows.bytes += std::ssize(line) + 1;
      rows.last_step = row->step;
    }
    reached = row->step;
  }
  if (file.bad()) fail_to("read", path);
  if (reached < mark.due) rows.fault = fmt::format("its rows end before step {}", *mark.due);
  if (reached > mark.step && !mark.may_cut)
    rows.fault = fmt::format("it has rows beyond step {}", mark.step);
  return rows;
}

// Renames NAME.csv as the first NAME-N.csv that is free, and returns that name.
fs::path set_aside(const fs::path& path) {
  for (int number = 1;; ++number) {
    fs::path aside = path.parent_path() / fmt::format("{}-{}.csv", path.stem().string(), number);
    if (fs::exists(aside)) continue;
    fs::rename(path, aside);
    return aside;
  }
}

}  // namespace

SeriesFile::SeriesFile(fs::path path, const std::vector<Column>& columns, const SeriesMark& mark,
                       Warn warn)
    : path_(std::move(path)), warn_(std::move(warn)) {
  cut_back(mark);
  add_columns(columns);
}

void SeriesFile::cut_back(const SeriesMark& mark) {
  file_.close();
  StoredRows rows;
  if (fs::exists(path_)) {
    rows = read_rows(path_, mark);
  } else if (mark.due) {
    warn_(fmt::format("{} is missing, so a new one begins at step {}", path_.string(), mark.step));
  }
  if (!rows.fault.empty()) {
    const fs::path copy = set_aside(path_);
    if (rows.bytes > 0) write_text(path_, read_text(copy));
    warn_(fmt::format("{} is not as the run left it: {}. It is kept whole as {}, and {} at step {}",
                      path_.string(), rows.fault, copy.string(),
                      rows.bytes > 0 ? "the series goes on" : "a new one begins", mark.step));
  }
  if (rows.bytes > 0) {
    fs::resize_file(path_, rows.bytes);
  } else {
    write_text(path_, fmt::format("{}\n", first_columns));
  }
  places_ = std::move(rows.places);
  last_step_ = rows.last_step;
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
  if (inode_and_size(path_) != identity_)
    cut_back({.step = row.step, .time = row.time, .due = last_step_, .may_cut = false});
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

}  // namespace batchelor
