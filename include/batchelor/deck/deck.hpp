#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "batchelor/core/error.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

struct TimeSettings {
  double end{};
  std::optional<Index> max_steps;
  std::optional<double> wall_limit;    // seconds from the start of the process
  std::optional<double> wall_reserve;  // the least that is kept of them for the checkpoint
};

struct OutputSettings {
  std::filesystem::path directory;
  Index series_every = 10;
  std::optional<double> statistics_interval;  // simulated time
  std::vector<std::string> statistics;        // groups, in the order in which they are computed
  std::optional<double> snapshot_interval;    // simulated time
  Index snapshot_stride = 1;
  bool single_precision_snapshots = false;
  std::optional<double> tracer_interval;  // simulated time
};

enum class HostCopyChoice : std::uint8_t { automatic, always, never };

struct CheckpointSettings {
  bool enabled = true;
  std::optional<double> interval;  // simulated time
  double wall_interval = 3600;     // seconds
  Index keep = 2;
  std::map<std::string, std::string> mpi_hints;
  HostCopyChoice host_copy = HostCopyChoice::automatic;
};

// A validated deck. Paths inside it are absolute, apart from the output directory.
struct Deck {
  SimulationSettings simulation;
  TimeSettings time;
  OutputSettings output;
  CheckpointSettings checkpoint;

  std::string text;  // as TOML, with every default and override filled in; it runs as it stands
  std::filesystem::path path;
  std::map<std::string, std::string> origins;  // dotted key to "file:line" or "--set"
  std::vector<std::string> warnings;           // of keys that have no effect

  // Every dotted key that this deck could hold, with the valid words of those that are choices.
  std::map<std::string, std::vector<std::string>> vocabulary;

  // The same error as one line with file, line, key and cause. A key that the deck leaves out
  // takes the line of its table. An error with no key, as every located one is, stays as it is.
  InputError locate(const InputError& error) const;
};

// `overrides` are the KEY=VALUE of --set. Errors are InputErrors that are already located.
Deck read_deck(const std::filesystem::path& path, const std::vector<std::string>& overrides = {});

// A filled-in deck (Deck::text), such as a checkpoint holds. `label` stands for it in messages.
Deck parse_deck(const std::string& text, const std::string& label);

// The groups of statistics that `names` asks for, once each and in the order in which they are
// computed. Raises an InputError with `key` if there is none, or with the nearest to an unknown
// one.
std::vector<std::string> choose_statistics(const std::vector<std::string>& names,
                                           const std::string& key);

struct DeckChange {
  std::string key;     // dotted
  std::string before;  // as TOML, or "absent"
  std::string after;
  bool allowed_in_place = false;  // by a run that resumes in its own directory
};

// The keys in which two filled-in decks (Deck::text) differ. Both are filled in again first, so a
// key that is newer than one of them counts as its default. If the scalars' names or their order
// differ, the key `scalars` lists them. An input file may move in place if it keeps its name.
std::vector<DeckChange> deck_changes(const std::string& before, const std::string& after);

}  // namespace batchelor
