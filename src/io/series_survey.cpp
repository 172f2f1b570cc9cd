#include "batchelor/io/series_survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <set>
#include <string_view>
#include <vector>

namespace batchelor {
namespace {

using Cells = std::vector<std::string_view>;

Cells cells_of(std::string_view line) {
  Cells cells;
  for (std::size_t comma = 0; comma != std::string_view::npos; line.remove_prefix(comma + 1)) {
    comma = line.find(',');
    cells.push_back(line.substr(0, comma));
  }
  return cells;
}

bool has_only(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

bool is_own_header(const Cells& names) {
  const auto is_name = [](std::string_view name) {
    return has_only(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
  };
  return names.size() >= 3 && names[0] == "step" && names[1] == "time" && names[2] == "dt" &&
         std::ranges::all_of(names, is_name) &&
         std::set(names.begin(), names.end()).size() == names.size();
}

// Whether a cell has the form of -1.2345678901234567e+08.
bool is_own_real(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  if (cell == "nan" || cell == "inf") return true;
  return cell.size() >= 22 && is_digits(cell.substr(0, 1)) && cell[1] == '.' &&
         is_digits(cell.substr(2, 16)) && cell[18] == 'e' && (cell[19] == '+' || cell[19] == '-') &&
         is_digits(cell.substr(20));
}

template <class Number>
std::optional<Number> number_in(std::string_view cell) {
  Number number{};
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  if (error != std::errc() || end != cell.data() + cell.size()) return {};
  return number;
}

bool agrees_with(const SeriesMark& row, const SeriesMark& mark) {
  if (row.step == mark.step) return std::abs(row.time - mark.time) <= 1e-12 * std::abs(mark.time);
  return row.step < mark.step ? row.time <= mark.time : row.time > mark.time;
}

// Whether a last line with no newline can be a row that was being written when the run ended. The
// rows up to a checkpoint are on disk before it is. A power cut can leave zero bytes after them.
bool is_torn_row(std::string_view line, const std::optional<SeriesMark>& mark) {
  using namespace std::string_view_literals;
  if (!has_only(line, "0123456789+-.,einaf\0"sv)) return false;
  const std::size_t comma = line.find(',');
  if (!mark || comma == std::string_view::npos) return true;
  return number_in<Index>(line.substr(0, comma)) >= mark->step;
}

// Reads the rows into `survey`, and returns the first fault.
std::string survey_rows(std::istream& file, std::size_t columns,
                        const std::optional<SeriesMark>& mark, SeriesSurvey& survey) {
  std::optional<Index> previous;
  Index number = 1;
  for (std::string line; std::getline(file, line);) {
    ++number;
    if (file.eof()) {
      return is_torn_row(line, mark) ? "" : fmt::format("line {} is not a whole row", number);
    }
    const Cells cells = cells_of(line);
    if (cells.size() != columns) {
      return fmt::format("the header has {} columns, but line {} has {}", columns, number,
                         cells.size());
    }
    const std::optional<Index> step = number_in<Index>(cells[0]);
    if (!step || !std::all_of(cells.begin() + 1, cells.end(), is_own_real)) {
      return fmt::format("line {} is not in the notation that a run writes", number);
    }
    if (step <= previous) {
      return fmt::format("step {} follows step {} in line {}", *step, *previous, number);
    }
    if (mark && !agrees_with({*step, number_in<double>(cells[1]).value_or(NAN)}, *mark)) {
      return fmt::format("the step and time in line {} disagree with step {} at time {}", number,
                         mark->step, mark->time);
    }
    if (!previous) survey.first_step = step;
    if (mark && *step < mark->step) {
      survey.last_step_before_mark = step;
      survey.spacing = *step - previous.value_or(*step);
    }
    survey.passes_mark = mark && *step > mark->step;
    previous = step;
  }
  return file.bad() ? "it cannot be read" : "";
}

}  // namespace

SeriesSurvey survey_series(const std::filesystem::path& path,
                           const std::optional<SeriesMark>& mark) {
  if (!std::filesystem::is_regular_file(path)) return {.fault = "it is not a regular file"};
  std::ifstream file(path, std::ios::binary);
  if (!file) return {.fault = "it cannot be read"};
  std::string header;
  if (!std::getline(file, header)) return {.fault = "it is empty"};
  const Cells names = cells_of(header);
  if (file.eof() || !is_own_header(names)) {
    return {.fault = "its first line is not a header that a run writes"};
  }
  SeriesSurvey survey;
  survey.fault = survey_rows(file, names.size(), mark, survey);
  return survey;
}

}  // namespace batchelor
