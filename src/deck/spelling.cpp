#include "batchelor/deck/spelling.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <regex>
#include <sstream>

namespace batchelor::deck {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// Counts the fewest insertions, deletions, replacements and swaps of neighbouring letters that turn
// `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = old[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string without_strings_and_comment(const std::string& line) {
  static const std::regex strings_and_comment(R"("[^"]*"|'[^']*'|#.*)");
  return std::regex_replace(line, strings_and_comment, "''");
}

}  // namespace

bool is_bare(std::string_view name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos;
}

std::string in_quotes(std::string_view text) {
  const toml::value<std::string> value(text);
  std::ostringstream stream;
  stream << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return stream.str();
}

std::string dotted(const std::string& table, std::string_view name) {
  return (table.empty() ? "" : table + ".") + (is_bare(name) ? std::string(name) : in_quotes(name));
}

std::optional<double> parse_duration(const std::string& text) {
  static const std::regex pattern(R"((?:(\d{1,6})-)?(\d{1,6}):([0-5]\d):([0-5]\d))");
  std::smatch parts;
  if (!std::regex_match(text, parts, pattern)) return std::nullopt;
  const auto part = [&](int index) { return parts[index].matched ? std::stod(parts[index]) : 0; };
  return ((part(1) * 24 + part(2)) * 60 + part(3)) * 60 + part(4);
}

std::string nearest(std::string_view word, const std::vector<std::string>& words) {
  // An abbreviation, such as `peak` for `peak_wavenumber`, counts as at most two edits. Otherwise
  // an unrelated short key would often be nearer.
  return *std::ranges::min_element(words, {}, [&](const std::string& candidate) {
    const size_t distance = edit_distance(word, candidate);
    const bool abbreviates = word.size() > 1 && distance + word.size() == candidate.size();
    return abbreviates ? std::min<size_t>(distance, 2) : distance;
  });
}

bool is_misspelling(std::string_view word, std::string_view of) {
  return edit_distance(word, of) <= of.size() / 3;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, same_letter);
}

std::optional<std::string> foreign_notation(const std::string& line) {
  static const std::vector<std::pair<std::regex, std::string>> habits{
      {std::regex(R"([=,[]\s*[+-]?[\d.]+[dD][+-]?\d)"),
       "a Fortran exponent is not TOML: write 1e-3, not 1d-3"},
      {std::regex(R"(=\s*[+-]?\d+,\d)"), "a decimal comma is not TOML: write 0.5, not 0,5"},
      {std::regex(R"([=,[]\s*[+-]?(\.\d|\d+\.(?!\d)))"),
       "a decimal point needs a digit on each side: write 0.5 and 1.0, not .5 and 1."},
      {std::regex(R"(=\s*(?!(true|false|inf|nan)\b)[A-Za-z])"),
       R"(a word needs "quotes", unless it is true or false)"}};
  const std::string code = without_strings_and_comment(line);
  for (const auto& [pattern, cause] : habits) {
    if (std::regex_search(code, pattern)) return cause;
  }
  return std::nullopt;
}

// TOML reads a duration of under a day as a time of day, so that one is no fault.
std::optional<std::string> unquoted_duration(const std::string& line) {
  static const std::regex duration(
      R"(=\s*(?!([01]\d|2[0-3]):[0-5]\d:[0-5]\d)((\d{1,6}-)?\d{1,6}(:\d{1,6}){1,2}))");
  const std::string code = without_strings_and_comment(line);
  std::smatch found;
  if (!std::regex_search(code, found, duration)) return std::nullopt;
  return "a duration needs quotes: write " +
         (parse_duration(found[2]) ? in_quotes(found.str(2)) : R"("HH:MM:SS" or "D-HH:MM:SS")");
}

}  // namespace batchelor::deck
