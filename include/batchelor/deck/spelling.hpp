// How keys, words and numbers are written, and what a user who wrote them wrongly may have meant.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace batchelor::deck {

// Whether TOML takes `name` as a key without quotes.
bool is_bare(std::string_view name);
std::string in_quotes(std::string_view text);  // as a TOML string on one line
std::string dotted(const std::string& table, std::string_view name);

std::optional<double> parse_duration(const std::string& text);  // [D-]HH:MM:SS into seconds

// `nearest` returns the one of `words` that is most like `word`, and `words` must not be empty. All
// three functions ignore case.
std::string nearest(std::string_view word, const std::vector<std::string>& words);
bool is_misspelling(std::string_view word, std::string_view of);
bool same_but_for_case(std::string_view a, std::string_view b);

// If a `key = value` line uses a notation that TOML lacks, such as Fortran's 1d-3 or a decimal
// comma, returns a message that says how to write it.
std::optional<std::string> foreign_notation(const std::string& line);
// Does the same for a duration that lacks its quotes.
std::optional<std::string> unquoted_duration(const std::string& line);

}  // namespace batchelor::deck
