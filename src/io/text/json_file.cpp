#include "batchelor/io/text/json_file.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// The library copies a value by recursion, so deep nesting would overflow the stack.
constexpr int most_json_levels = 16;

void check_json_levels(const std::string& text) {
  int levels = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == ']' || letter == '}') {
      --levels;
    } else if ((letter == '[' || letter == '{') && ++levels > most_json_levels) {
      throw Error(fmt::format("it is nested beyond the limit of {} levels", most_json_levels));
    }
  }
}

}  // namespace

nlohmann::ordered_json read_json(const std::filesystem::path& path, std::size_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> piece{}; file && text.size() <= most_bytes;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), file.gcount());
  }
  if (text.size() > most_bytes) {
    throw Error(fmt::format("it is longer than the limit of {} bytes", most_bytes));
  }
  if (!file.eof()) throw Error("cannot read it: " + std::generic_category().message(errno));
  check_json_levels(text);
  try {
    return nlohmann::ordered_json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    throw Error(fmt::format("it is not valid JSON: there is a parse error at byte {}", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    throw Error("it holds a number that is too large");
  }
}

}  // namespace batchelor
