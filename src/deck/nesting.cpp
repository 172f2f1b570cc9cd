#include "batchelor/deck/nesting.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace batchelor::deck {
namespace {

constexpr std::size_t max_brackets = 8;
constexpr int max_keys = 50'000;

// Returns the position of the last quote of the string that begins at `start`. If the string has no
// end, the parser will stop there, so the rest of the text does not matter.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const bool multiline = text.substr(start).starts_with(triple);
  for (std::size_t at = start + (multiline ? 3 : 1); at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (!multiline && text[at] == quote) {
      return at;
    } else if (text.substr(at).starts_with(triple)) {
      // Such a string may end in quotes of its own.
      return std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    }
  }
  return text.size();
}

// Follows the punctuation that lies outside strings and comments.
struct Nesting {
  std::string open;  // the brackets that have yet to close
  bool in_key = true;
  int parts = 1;
  int keys = 0;

  void take(char letter) {
    if (letter == '.' && in_key) ++parts;
    if (letter == '=' || (letter == '[' && in_key)) ++keys;
    if (letter == '[' || letter == '{') open.push_back(letter);
    if ((letter == ']' || letter == '}') && !open.empty()) open.pop_back();
    if (letter == '=' || letter == '}') in_key = false;
    if (letter == '{' || (letter == ',' && open.ends_with('{')) ||
        (letter == '\n' && open.empty())) {
      in_key = true;
      parts = 1;
    }
  }

  std::string excess() const {
    if (open.size() > max_brackets) {
      return fmt::format("lists and inline tables may be nested at most {} deep", max_brackets);
    }
    if (parts > max_key_parts) {
      return fmt::format("a dotted key may be nested at most {} deep", max_key_parts);
    }
    return keys > max_keys ? fmt::format("a deck may have at most {} keys", max_keys) : "";
  }
};

}  // namespace

std::optional<Excess> find_excess(std::string_view text) {
  Nesting nesting;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"' || text[at] == '\'') {
      at = end_of_string(text, at);
    } else if (text[at] == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else {
      nesting.take(text[at]);
      const std::string cause = nesting.excess();
      if (cause.empty()) continue;
      return Excess{std::size_t(1 + std::ranges::count(text.substr(0, at), '\n')), cause};
    }
  }
  return std::nullopt;
}

}  // namespace batchelor::deck
