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
};

struct OutputSettings {
  std::filesystem::path directory;
  Index series_every = 10;
};

struct CheckpointSettings {
  bool enabled = true;
  std::optional<double> interval;  // simulated time
  double wall_interval = 3600;     // seconds
  Index keep = 2;
  std::map<std::string, std::string> mpi_hints;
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

  // The same error as one line with file, line, key and cause.
  InputError locate(const InputError& error) const;
};

// `overrides` are the KEY=VALUE of --set. Errors are InputErrors that are already located.
Deck read_deck(const std::filesystem::path& path, const std::vector<std::string>& overrides = {});

struct DeckChange {
  std::string key;     // dotted
  std::string before;  // as TOML, or "absent"
  std::string after;
  bool allowed_in_place = false;  // by a run that resumes in its own directory
};

// The keys in which two filled-in decks (Deck::text) differ.
std::vector<DeckChange> deck_changes(const std::string& before, const std::string& after);

}  // namespace batchelor
