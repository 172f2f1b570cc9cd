// A deck as the user wrote it, parsed as TOML and with the overrides applied, but not yet
// validated.
#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "batchelor/core/archive.hpp"

namespace batchelor::deck {

inline constexpr const char* command_line = "--set";
// This limit prevents a stack overflow, because std::regex recurses once for each character.
inline constexpr size_t max_line_bytes = 8192;

struct Source {
  toml::table root;
  std::filesystem::path folder;  // absolute; input paths are relative to it
  // Dotted key to "file:line" or `command_line`. The empty key has the file alone.
  std::map<std::string, std::string> origins;
  std::set<std::string> changed_kinds;  // tables to which an override gave another kind
  ListReader read_list;                 // for the files that hold part of the deck
  bool is_stored = false;  // whether a run filled it in, and perhaps under other defaults

  bool overridden(const std::string& key) const;
};

// Errors from these three already say where the fault is. `label` names the file in messages.
Source parse_source(const std::string& text, const std::string& label);
Source load_source(const std::filesystem::path& path);
void apply_override(Source& source, const std::string& assignment);

// The origin of `key` or of the nearest table around it; empty if there is none.
std::string origin_of(const std::map<std::string, std::string>& origins, std::string key);

// Returns the table's keys in the order in which they were written, which toml++ does not keep.
std::vector<std::string> names_in_order(const toml::table& table);

}  // namespace batchelor::deck
