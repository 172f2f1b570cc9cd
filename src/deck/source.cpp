#include "batchelor/deck/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <regex>
#include <sstream>
#include <system_error>
#include <tuple>

#include "batchelor/core/error.hpp"
#include "batchelor/deck/spelling.hpp"

namespace batchelor::deck {
namespace {

constexpr size_t max_deck_bytes = 1 << 20;
constexpr size_t max_key_bytes = 512;
constexpr const char* too_many_parts = "a dotted key may have at most 16 parts";

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::string trimmed(const std::string& text) {
  constexpr const char* blanks = " \t\r";
  const size_t first = text.find_first_not_of(blanks);
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

bool is_dotted_key(const std::string& key) { return std::ranges::all_of(split(key, '.'), is_bare); }

// toml++ limits how deeply values are nested, but not the parts of a dotted key, and a deck of very
// long keys would overflow its stack. A key never spans lines.
bool has_too_many_parts(const std::string& line) {
  static const std::regex later_parts(R"((\.\s*([\w-]+|'[^']*'|"(\\.|[^"\\])*")\s*){16})");
  return std::regex_search(line, later_parts);
}

// The key that a line which did not parse appears to set, as "table.key: ", or nothing.
std::string apparent_key(const std::vector<std::string>& lines, size_t index) {
  const size_t equals = lines[index].find('=');
  const std::string key = trimmed(lines[index].substr(0, equals));
  if (equals == std::string::npos || !is_dotted_key(key)) return "";
  while (index-- > 0) {
    const size_t open = lines[index].find_first_of("[=#");
    if (open == std::string::npos || lines[index][open] != '[') continue;
    const std::string table = trimmed(split(lines[index].substr(open + 1), ']').front());
    return is_dotted_key(table) ? fmt::format("{}.{}: ", table, key) : key + ": ";
  }
  return key + ": ";
}

std::string syntax_cause(const toml::parse_error& error, const std::string& line) {
  if (const auto cause = unquoted_duration(line)) return *cause;
  return foreign_notation(line).value_or(std::string(error.description()));
}

void note_origins(Source& source, const toml::table& table, const std::string& key) {
  for (const auto& [name, node] : table) {
    const std::string inner = dotted(key, name.str());
    source.origins[inner] = fmt::format("{}:{}", source.origins[""], name.source().begin.line);
    if (inner.size() > max_key_bytes) {
      throw InputError(fmt::format("{}: a key, with its tables' names, may have at most {} bytes",
                                   source.origins[inner], max_key_bytes));
    }
    if (node.is_table()) note_origins(source, *node.as_table(), inner);
  }
}

[[noreturn]] void refuse_override(const std::string& key, const std::string& cause) {
  throw InputError(fmt::format("{}: {}: {}", command_line, key, cause));
}

// Parses the value of an override into a table with the single key `value`. Text that is not valid
// TOML is taken as a string without quotes.
toml::table parse_override(const std::string& key, const std::string& text) {
  if (text.empty()) refuse_override(key, "no value follows the =");
  if (text.size() > max_line_bytes || text.find('\n') != std::string::npos) {
    refuse_override(key, fmt::format("a value is one line of at most {} bytes", max_line_bytes));
  }
  const bool may_be_word = text.find_first_of("[{\"'") != 0;
  // TOML would drop the rest of a word like 1#2 as a comment.
  if (may_be_word && text.find('#') != std::string::npos) return toml::table{{"value", text}};
  if (!may_be_word && has_too_many_parts(text)) refuse_override(key, too_many_parts);
  const std::string line = "value = " + text;
  try {
    return toml::parse(line, std::string_view(command_line));
  } catch (const toml::parse_error& error) {
    if (!may_be_word) refuse_override(key, syntax_cause(error, line));
    return toml::table{{"value", text}};
  }
}

// Makes a key with a line number after all the others in its table, so that names_in_order lists it
// last.
toml::key last_key(const toml::table& table, const std::string& name) {
  toml::source_region region{};
  for (const auto& [key, node] : table) {
    region.begin.line = std::max(region.begin.line, key.source().begin.line + 1);
  }
  return toml::key(name, region);
}

// The table that holds the last of `names`, made if need be.
toml::table& open_tables(Source& source, const std::vector<std::string>& names) {
  toml::table* table = &source.root;
  std::string key;
  for (size_t part = 0; part + 1 < names.size(); ++part) {
    key = dotted(key, names[part]);
    source.origins.try_emplace(key, command_line);
    table = table->insert(last_key(*table, names[part]), toml::table{}).first->second.as_table();
    if (table == nullptr) refuse_override(dotted(key, names[part + 1]), key + " is not a table");
  }
  return *table;
}

void forget_origins(Source& source, const std::string& key) {
  source.origins.erase(key);
  // The keys within this one sort together, because '/' is the character after '.'.
  source.origins.erase(source.origins.lower_bound(key + "."),
                       source.origins.lower_bound(key + "/"));
}

}  // namespace

bool Source::overridden(const std::string& key) const {
  return origin_of(origins, key) == command_line;
}

Source parse_source(const std::string& text, const std::string& label) {
  const std::vector<std::string> lines = split(text, '\n');
  for (size_t index = 0; index < lines.size(); ++index) {
    const auto refusal = [&](const std::string& cause) {
      return InputError(fmt::format("{}:{}: {}", label, index + 1, cause));
    };
    if (lines[index].size() > max_line_bytes) {
      throw refusal(fmt::format("a line may have at most {} bytes", max_line_bytes));
    }
    if (has_too_many_parts(lines[index])) throw refusal(too_many_parts);
  }
  Source source;
  try {
    source.root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const size_t line = std::clamp<size_t>(error.source().begin.line, 1, lines.size());
    throw InputError(fmt::format("{}:{}: {}{}", label, line, apparent_key(lines, line - 1),
                                 syntax_cause(error, lines[line - 1])));
  }
  source.origins[""] = label;
  note_origins(source, source.root, "");
  return source;
}

Source load_source(const std::filesystem::path& path) {
  const auto unreadable = [&](const std::string& cause) {
    return InputError(fmt::format("{}: cannot read the deck: {}", path.string(), cause));
  };
  std::error_code error;
  const auto bytes = std::filesystem::file_size(path, error);
  if (error) throw unreadable(error.message());
  if (bytes > max_deck_bytes) {
    throw unreadable(fmt::format("it has {} bytes, and the limit is {}", bytes, max_deck_bytes));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw unreadable(std::generic_category().message(errno));
  Source source = parse_source({std::istreambuf_iterator<char>(file), {}}, path.string());
  source.folder = std::filesystem::canonical(std::filesystem::absolute(path).parent_path());
  return source;
}

void apply_override(Source& source, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  const std::string key = trimmed(assignment.substr(0, equals));
  const std::vector<std::string> names = split(key, '.');
  if (equals == std::string::npos || !is_dotted_key(key)) {
    refuse_override(in_quotes(assignment),
                    "expected KEY=VALUE with a dotted key, as in time.end=5");
  }
  if (key.size() > max_key_bytes) {
    refuse_override(key.substr(0, 64),
                    fmt::format("a key may have at most {} bytes", max_key_bytes));
  }
  toml::table parsed = parse_override(key, trimmed(assignment.substr(equals + 1)));
  toml::table& table = open_tables(source, names);

  if (key == "time.dt" || key == "time.cfl") {
    const std::string other = key == "time.dt" ? "cfl" : "dt";
    table.erase(other);
    forget_origins(source, dotted("time", other));
  }
  if (names.back() == "kind" &&
      table["kind"].value<std::string>() != parsed["value"].value<std::string>()) {
    source.changed_kinds.insert(key.substr(0, key.rfind('.')));
  }
  // Moved, because a copy would lose the positions that order the keys of an inline table.
  table.insert_or_assign(last_key(table, names.back()), std::move(*parsed.get("value")));
  forget_origins(source, key);
  source.origins[key] = command_line;
}

std::string origin_of(const std::map<std::string, std::string>& origins, std::string key) {
  while (!key.empty() && !origins.contains(key)) {
    const size_t dot = key.rfind('.');
    key.resize(dot == std::string::npos ? 0 : dot);
  }
  return origins.contains(key) ? origins.at(key) : "";
}

std::vector<std::string> names_in_order(const toml::table& table) {
  std::vector<std::tuple<toml::source_index, toml::source_index, std::string>> keys;
  for (const auto& [key, node] : table) {
    keys.emplace_back(key.source().begin.line, key.source().begin.column, key.str());
  }
  std::ranges::sort(keys);
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const auto& [line, column, name] : keys) names.push_back(name);
  return names;
}

}  // namespace batchelor::deck
